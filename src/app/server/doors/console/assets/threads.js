// The list of threads.

import { credential, list } from "./api.js";
import { el } from "./dom.js";
import { clip, count, when } from "./format.js";
import { badge, empty, heading, meta, paged } from "./parts.js";
import { link } from "./place.js";

export function titleOf(thread) {
  const names = [thread.title, thread.preview, thread.key, "Untitled thread"];
  return clip(
    names.find((name) => name?.trim()),
    160,
  );
}

export function threadRow(thread) {
  return el(
    "li",
    el(
      "div.title",
      link(el("bdi", titleOf(thread)), `threads/${thread.thread_id}`),
      thread.forked_at_seq !== undefined && badge("fork"),
      thread.archive_for && badge("archived"),
    ),
    thread.title && thread.preview ? el("p.preview", { dir: "auto" }, thread.preview) : null,
    meta(
      when(thread.last_activity),
      count(thread.last_seq, "turn"),
      thread.project_id,
      thread.tool_name,
      thread.user_id,
      thread.archive_for !== "forever" && el("span", "ends ", when(thread.expires_at)),
    ),
  );
}

/** Of every project, unless the filter names one. */
export function threadList(filter, nothing) {
  const read = (cursor) => list("threads", { project_id: "*", ...filter, limit: 50, cursor });
  return paged("ul.rows", read, threadRow, nothing);
}

export async function threadsPage({ query }) {
  const header = credential.get() ? ' -H "Authorization: Bearer $KEY"' : "";
  const example = `curl ${new URL("v1/threads", location)}${header} -d '{"turns":[{"role":"user","content":"Hello"}]}'`;
  const nothing = query.project
    ? empty("This project has no threads.")
    : empty("There are no threads yet. Connect an MCP client to /mcp, or start one:", example);
  return [heading("Threads"), await threadList({ project_id: query.project ?? "*" }, nothing)];
}
