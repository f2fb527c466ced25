// What the examples share. Set THREADKEEP_URL and PORT, and for a model OPENAI_BASE_URL and OPENAI_API_KEY.

import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import {
  localhostHostValidation,
  localhostOriginValidation,
  toNodeHandler,
} from "@modelcontextprotocol/node";
import { Threadkeep } from "threadkeep";

const { env } = process;

export const keep = new Threadkeep(env.THREADKEEP_URL, { key: env.THREADKEEP_KEY });
export const MODEL = env.MODEL ?? "gpt-5-mini";
export const models = createOpenAICompatible({
  name: "models",
  baseURL: env.OPENAI_BASE_URL ?? "https://api.openai.com/v1",
  apiKey: env.OPENAI_API_KEY,
});

/** This stands for your authentication, such as a gateway that sets the header. */
export function userOf(request?: Request): string {
  return request?.headers.get("X-User") ?? "local";
}

export function serve(fetch: (request: Request) => Promise<Response>): void {
  const [handle, checks] = [
    toNodeHandler({ fetch }),
    [localhostHostValidation(), localhostOriginValidation()],
  ];
  const server = createServer((request, response) => {
    if (checks.every((allows) => allows(request, response))) void handle(request, response);
  });
  server.listen(Number(env.PORT ?? 8000), "127.0.0.1", () => {
    console.log(`Listening on http://127.0.0.1:${(server.address() as AddressInfo).port}`);
  });
}
