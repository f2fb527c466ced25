// A long tool call that any replica can follow or cancel: node examples/report.ts

import { setTimeout } from "node:timers/promises";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { Tasks } from "threadkeep/mcp";
import { z } from "zod";
import { keep, serve, userOf } from "./setting.ts";

const tasks = new Tasks(keep, { user: (ctx) => userOf(ctx.http?.req) });

function makeServer(): McpServer {
  const server = new McpServer({ name: "reports", version: "1" }, { extensions: [tasks] });
  const description = "Write a report, which takes a second for each page.";
  server.registerTool(
    "report",
    { description, inputSchema: z.object({ pages: z.int() }) },
    ({ pages }, ctx) =>
      tasks.run(
        ctx,
        { name: "report", arguments: pages, lease: 10 },
        async ({ progress, signal }) => {
          for (let page = 1; page <= pages; page++) {
            await progress(page, pages, "Writing");
            await setTimeout(1000, undefined, { signal });
          }
          return { content: [{ type: "text", text: `The report has ${pages} pages.` }] };
        },
      ),
  );
  return server;
}

serve(createMcpHandler(makeServer).fetch);
