// Finds the records whose ids are in a pasted text, such as a line of a log.

import { get, orNothing, path, peek } from "./api.js";
import { el } from "./dom.js";
import { clip, when } from "./format.js";
import { meta } from "./parts.js";
import { link } from "./place.js";
import { sessionRow } from "./sessions.js";
import { taskRow } from "./tasks.js";
import { readThread, threadRow } from "./threads.js";

const ID =
  /(?<![a-z\d])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{32}|[\da-f]{16}|[\da-f]{12})(?![a-z\d])/g;
/** Each costs a request or two. */
const IDS = 10;

async function thread(id) {
  const found = await readThread(id);
  return { route: `threads/${found.thread_id}`, row: threadRow(found) };
}

async function task(id) {
  return { route: `tasks/${id}`, row: taskRow(await get(path`tasks/${id}`)) };
}

async function session(id) {
  return { route: `sessions/${id}`, row: sessionRow(await peek(path`sessions/${id}`)) };
}

async function memory(id) {
  const [found] = (await get("memories", { ids: id })).items;
  if (!found) return null;
  const route = `memories/${id}`;
  const title = el("div.title", link(el("bdi", clip(found.content, 160)), route));
  return { route, row: el("li", title, meta(when(found.created_at), found.project_id)) };
}

/** By an id's length. What follows `conv_` is a thread's without its hyphens, as long as a task's. */
const KINDS = { 36: [thread], 32: [thread, task], 16: [memory], 12: [session] };

async function find(id) {
  const found = await Promise.all(KINDS[id.length].map((read) => read(id).catch(orNothing)));
  return found.find(Boolean);
}

/** The records, each with its `route` and a `row` for a list, and the ids that have none. */
export async function recordsIn(text) {
  // In a log, an id may follow an escape such as %22 or \n.
  const plain = text.toLowerCase().replace(/%[\da-f]{2}|\\[nt]/g, " ");
  const ids = [...new Set(plain.match(ID))].slice(0, IDS);
  const found = await Promise.all(ids.map(find));
  return {
    records: [...new Map(found.filter(Boolean).map((record) => [record.route, record])).values()],
    missing: ids.filter((_, index) => !found[index]),
  };
}
