// A chat whose answers outlive a reload, and can be stopped from any tab: node examples/web-chat/server.ts

import { readFile } from "node:fs/promises";
import { streamText, toUIMessageStream } from "ai";
import { build } from "esbuild";
import { isError } from "threadkeep";
import { type Answer, Chat } from "threadkeep/ai";
import { keep, MODEL, models, serve, userOf } from "../setting.ts";

const page = await readFile(`${import.meta.dirname}/index.html`, "utf8");
const entryPoints = [`${import.meta.dirname}/page.ts`];
const [script] = (await build({ entryPoints, bundle: true, format: "esm", write: false }))
  .outputFiles;

const answer: Answer = ({ messages, signal }) => {
  const { stream } = streamText({ model: models(MODEL), messages, abortSignal: signal });
  return toUIMessageStream({ stream });
};

async function route(request: Request): Promise<Response> {
  const { pathname } = new URL(request.url);
  const chat = (id: string): Chat => new Chat(keep.user(userOf(request)), id);
  const [, id, action = ""] = /^\/api\/chat\/([\w-]+)(\/\w+)?$/.exec(pathname) ?? [];
  switch (`${request.method} ${id ? `chat${action}` : pathname}`) {
    case "POST /api/chat": {
      const body = await request.json();
      return chat(body.id).respond(body, answer, { max_tokens: 8000 });
    }
    case "GET chat":
      return Response.json(await chat(id).load());
    case "GET chat/stream":
      return chat(id).resume();
    case "POST chat/stop":
      return Response.json(await chat(id).stop());
    case "GET /page.js":
      return new Response(script.text, { headers: { "Content-Type": "text/javascript" } });
    default:
      return new Response(page, { headers: { "Content-Type": "text/html; charset=utf-8" } });
  }
}

serve((request) =>
  route(request).catch((error) => {
    if (!isError(error, "conflict", "invalid", "too_large")) throw error;
    return new Response(error.message, { status: error.code === "conflict" ? 409 : 400 });
  }),
);
