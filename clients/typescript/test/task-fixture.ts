// The tools that the conformance suite's `tasks-*` scenarios call, and a few for the tests beside it.

import { setTimeout } from "node:timers/promises";
import {
  createRequestStateCodec,
  inputRequired,
  McpServer,
  ProtocolError,
} from "@modelcontextprotocol/server";
import { createReplicatedHandler, Tasks } from "threadkeep/mcp";
import { z } from "zod";
import { keep, serve } from "../examples/setting.ts";

const tasks = new Tasks(keep);
const codec = createRequestStateCodec({ key: process.env.STATE_KEY });
const inputSchema = z.object({ name: z.string().optional(), seconds: z.number().default(0) });
const say = (text) => ({ content: [{ type: "text", text }] });
const requestedSchema = { type: "object", properties: { name: { type: "string" } } };
const question = (message) => ({
  method: "elicitation/create",
  params: { mode: "form", message, requestedSchema },
});

function makeServer() {
  const capabilities = { tools: { listChanged: true }, resources: { subscribe: true } };
  const server = new McpServer(
    { name: "fixture", version: "1" },
    { extensions: [tasks], capabilities, requestState: { verify: codec.verify } },
  );
  const tool = (name, work) => server.registerTool(name, { inputSchema }, work);
  const task = (name, options, work) =>
    tool(name, (given, ctx) =>
      tasks.run(ctx, { name, arguments: given, ...options }, (own) => work(own, given)),
    );

  tool("greet", ({ name }) => say(`Hello, ${name}!`));
  task(
    "slow_compute",
    { lease: process.env.LEASE_SECONDS },
    async ({ signal, progress }, given) => {
      console.log(`began ${given.name}`);
      await progress(1, 2, "Computing");
      await setTimeout(given.seconds * 1000, undefined, { signal });
      return say(`Computed in process ${process.pid}.`);
    },
  );
  task("failing_job", { required: true }, async () => {
    await setTimeout(1000);
    throw new Error("The job failed.");
  });
  task("protocol_error_job", {}, async () => {
    throw new ProtocolError(-32603, "As the scenario asks.");
  });
  task("confirm_delete", {}, async (own) =>
    say(JSON.stringify(await own.requireInput({ sure: question("Delete it?") }))),
  );
  task("multi_input", {}, async (own) =>
    say(
      JSON.stringify(
        await own.requireInput({ one: question("First?"), other: question("Second?") }),
      ),
    ),
  );
  tool("test_tool_with_task", (_, ctx) => {
    const given = ctx.mcpReq.inputResponses;
    if (!given) return inputRequired({ inputRequests: { user_name: question("Who?") } });
    return tasks.run(ctx, { name: "test_tool_with_task", required: true }, async () =>
      say(JSON.stringify(given)),
    );
  });
  tool("remember", async (_, ctx) => {
    const state = ctx.mcpReq.requestState();
    return state ? say(state) : inputRequired({ requestState: await codec.mint("kept") });
  });
  tool("touch", ({ name }) => {
    handler.notify.resourceUpdated(name);
    handler.notify.toolsChanged();
    return say("");
  });
  return server;
}

const handler = createReplicatedHandler(keep, makeServer);
serve(handler.fetch);
