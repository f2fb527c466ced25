// Search. The server's works within a project, and reads no titles, so this adds to it.

import { everybody, get, list, orNothing, path, peek, post } from "./api.js";
import { el } from "./dom.js";
import { clip, number, when, words } from "./format.js";
import { badge, empty, heading, meta, problem, section } from "./parts.js";
import { isSessionId, link } from "./place.js";
import { sessionRow } from "./sessions.js";
import { readThread } from "./thread.js";
import { threadRow, titleOf } from "./threads.js";

/** With no project chosen, this many of the most recent are searched. Each needs an index. */
const PROJECTS = 10;
const TITLES = 200;

function hitRow(hit, thread) {
  const text = el("bdi", hit.preview);
  const titles = {
    turn: () => link(text, `threads/${hit.continuation_id}`, { at: hit.seq }),
    thread: () => link(text, `threads/${hit.continuation_id}`),
    memory: () => link(text, `memories/${hit.id}`),
    summary: () => link(text, `sessions/${hit.id}`),
  };
  return el(
    "li",
    el("div.title.hit", badge(hit.kind), titles[hit.kind]?.() ?? text),
    meta(
      when(hit.created_at),
      thread && clip(titleOf(thread), 60),
      hit.seq && `#${hit.seq}`,
      hit.memory_type && words(hit.memory_type),
      hit.kind === "code" && el("code", `${hit.id}, line ${hit.start_line}`),
    ),
  );
}

async function inProject(project, query, limit, recent) {
  const title = ["In ", el("bdi", project)];
  try {
    const found = await post("search", { project_id: project, query, limit, ...everybody() });
    const notes = [
      found.mode === "hybrid" && "By words and by meaning.",
      found.pending > 0 && `Still to be indexed: ${number(found.pending)}.`,
      found.hint,
    ].filter(Boolean);
    if (!found.items.length && !found.pending) return null;
    const note = notes.length > 0 && el("p.hint", notes.join(" "));
    const threadOf = (hit) => recent.items.find((one) => one.thread_id === hit.continuation_id);
    const rows = found.items.map((hit) => hitRow(hit, threadOf(hit)));
    return section(title, note, el("ul.rows", rows));
  } catch (error) {
    return section(title, problem(error));
  }
}

function byTitle(page, query) {
  const wanted = query.toLowerCase().split(/\s+/);
  const matches = page.items.filter((thread) => {
    const text = [thread.title, thread.preview, thread.key].join(" ").toLowerCase();
    return wanted.every((word) => text.includes(word));
  });
  const note = page.next_cursor && el("p.hint", `Among the ${page.items.length} most recent.`);
  if (!matches.length) return null;
  return section("Threads by title or last question", note, el("ul.rows", matches.map(threadRow)));
}

async function byId(id) {
  const find = async () => {
    if (/^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(id))
      return threadRow(await readThread(id));
    if (isSessionId(id)) return sessionRow(await peek(path`sessions/${id}`));
    const [memory] = /^[0-9a-f]{16}$/.test(id) ? (await get("memories", { ids: id })).items : [];
    return memory && hitRow({ ...memory, kind: "memory", id, preview: clip(memory.content, 200) });
  };
  const row = await find().catch(orNothing);
  return row && section("With this id", el("ul.rows", row));
}

export async function searchPage({ query: { q, project }, projects }) {
  if (!q) return [heading("Search"), empty("Type some words above, or paste an id.")];
  const searched = project ? [project] : projects.slice(0, PROJECTS);
  const recent = await list("threads", { project_id: project ?? "*", limit: TITLES });
  const sections = await Promise.all([
    byId(q),
    byTitle(recent, q),
    ...searched.map((name) => inProject(name, q, searched.length > 1 ? 10 : 50, recent)),
  ]);
  const isPartial = !project && projects.length > PROJECTS;
  return [
    heading(`Search: ${q}`),
    isPartial &&
      el("p.hint", `These are the ${PROJECTS} most recent projects. Choose another to search it.`),
    sections.some(Boolean)
      ? sections
      : empty(
          "Nothing matches. A thread with no project is found only by its title or last question.",
        ),
  ];
}
