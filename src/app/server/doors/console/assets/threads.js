// The list of threads, and what a thread is called.

import { credential, get, list, path, peek } from "./api.js";
import { el } from "./dom.js";
import { filters, projectFilter, projects, userLink } from "./filters.js";
import { clip, count, when } from "./format.js";
import { badge, empty, heading, meta, paged } from "./parts.js";
import { link } from "./place.js";
import { textOf } from "./turn.js";

/** The sizes of the pages in which a thread's latest question is looked for. It is mostly near. */
const LOOKS = [10, 100, 1000, 1000];

export const peekThread = (id) => peek(path`threads/${id}`, { limit: 1, max_tokens: 200 });

/** Only a listing has a `preview`, so one that has no title gets it here, by the same rule. */
export async function named(thread) {
  if (thread.title?.trim()) return thread;
  let [before, latest] = [];
  for (const limit of LOOKS) {
    const query = { order: "desc", before_seq: before, limit };
    const page = await get(path`threads/${thread.thread_id}/transcript`, query);
    const said = page.items.filter(textOf);
    const question = said.find((turn) => turn.role === "user");
    latest = question ?? latest ?? said[0];
    if (question || !page.has_more) break;
    before = page.items.at(-1).seq;
  }
  return { ...thread, preview: latest && textOf(latest).replace(/\s+/g, " ") };
}

export const readThread = async (id) => named(await peekThread(id));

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
      thread.run_id && badge("answering", "good"),
      thread.forked_at_seq !== undefined && badge("fork"),
    ),
    thread.title && thread.preview ? el("p.preview", { dir: "auto" }, thread.preview) : null,
    meta(
      when(thread.last_activity),
      count(thread.last_seq, "turn"),
      thread.project_id,
      thread.tool_name,
      userLink(thread.user_id),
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
  const nothing =
    query.project || query.user
      ? empty("No thread matches.")
      : empty("There are no threads yet. Connect an MCP client to /mcp, or start one:", example);
  const filter = { project_id: query.project ?? "*", user_id: query.user };
  const [names, rows] = await Promise.all([projects(), threadList(filter, nothing)]);
  return [heading("Threads"), filters(projectFilter(names)), rows];
}
