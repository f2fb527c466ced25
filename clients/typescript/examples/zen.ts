// One conversation across tools and models, on any number of replicas: node examples/zen.ts

import { type CallToolResult, McpServer, type ServerContext } from "@modelcontextprotocol/server";
import { type ModelMessage, streamText } from "ai";
import { createReplicatedHandler, forCall, openSession } from "threadkeep/mcp";
import { z } from "zod";
import { keep, MODEL, models, serve, userOf } from "./setting.ts";

const inputSchema = z.object({
  prompt: z.string(),
  model: z.string().default(MODEL),
  continuation_id: z
    .string()
    .optional()
    .describe("That of an earlier answer, to go on from there."),
});
type Input = z.infer<typeof inputSchema>;

async function* say(
  model: string,
  messages: unknown[],
  abortSignal: AbortSignal,
): AsyncGenerator<string> {
  const { stream } = streamText({
    model: models(model),
    messages: messages as ModelMessage[],
    abortSignal,
  });
  for await (const part of stream) {
    if (part.type === "error") throw part.error;
    if (part.type === "text-delta") yield part.text;
  }
}

async function chat(input: Input, ctx: ServerContext): Promise<CallToolResult> {
  const own = forCall(keep, ctx).user(userOf(ctx.http?.req));
  const options = {
    format: "ai_sdk",
    max_tokens: 8000,
    answer: { model_name: input.model },
  } as const;
  const run = await own.thread(input.continuation_id).run(input.prompt, options, async (run) => {
    for await (const text of say(input.model, run.messages, run.signal)) run.write(text);
  });
  const usage = await openSession(own, ctx, { key: "usage" });
  const answers = await usage.state("answers", z.number(), 0).update((count) => count + 1);
  const answer = { text: run.text, continuation_id: run.continuationId, answers };
  return { content: [{ type: "text", text: JSON.stringify(answer) }], structuredContent: answer };
}

function review(input: Input, ctx: ServerContext): Promise<CallToolResult> {
  return chat({ ...input, prompt: `Review this, and name its faults: ${input.prompt}` }, ctx);
}

function makeServer(): McpServer {
  const server = new McpServer({ name: "zen", version: "1" });
  server.registerTool("chat", { description: "Talk with a model.", inputSchema }, chat);
  server.registerTool(
    "review",
    { description: "Have a model review something.", inputSchema },
    review,
  );
  return server;
}

serve(createReplicatedHandler(keep, makeServer).fetch);
