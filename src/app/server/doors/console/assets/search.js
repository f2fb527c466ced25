// Search: by an id, by a thread's key, and by the server's search.

import { search } from "./api.js";
import { el, fill } from "./dom.js";
import { filter, filters, projectFilter, projects, userLink } from "./filters.js";
import { clip, number, when, words } from "./format.js";
import { highlight } from "./highlight.js";
import { recordsIn } from "./ids.js";
import { badge, empty, heading, hint, meta, paged, section } from "./parts.js";
import { link, redirect } from "./place.js";
import { threadList } from "./threads.js";

const KINDS = ["turn", "thread", "memory", "summary", "code"];

function hitRow(hit, q) {
  const text = highlight(el("bdi", hit.preview), q);
  const titles = {
    turn: () => link(text, `threads/${hit.continuation_id}`, { at: hit.seq, q }),
    thread: () => link(text, `threads/${hit.continuation_id}`),
    memory: () => link(text, `memories/${hit.id}`, { q }),
    summary: () => link(text, `sessions/${hit.id}`, { q }),
  };
  return el(
    "li",
    el("div.title.hit", badge(hit.kind), titles[hit.kind]?.() ?? text),
    meta(
      when(hit.created_at),
      hit.kind === "turn" && [hit.title && clip(hit.title, 60), `${hit.role} #${hit.seq}`],
      hit.memory_type && words(hit.memory_type),
      hit.kind === "code" && el("code", `${hit.id}, line ${hit.start_line}`),
      hit.project_id,
      userLink(hit.user_id),
    ),
  );
}

async function hits({ q, project, user, kind }) {
  const notes = el("div");
  const wanted = { query: q, project_id: project ?? "*", user_id: user, kinds: kind && [kind] };
  const read = async (cursor) => {
    const found = await search({ ...wanted, limit: 25, cursor });
    fill(
      notes,
      found.mode === "hybrid" && hint("By words and by meaning."),
      found.pending > 0 && hint(`Still to be indexed: ${number(found.pending)}.`),
      found.hint && hint(found.hint),
    );
    return found;
  };
  const nothing = empty(
    project || user || kind ? "No text matches under these filters." : "No text matches.",
  );
  return [notes, await paged("ul.rows.hits", read, (hit) => hitRow(hit, q), nothing)];
}

function ended(id) {
  const why = ". If one had, it has expired or been deleted, or it is someone else's.";
  return el("p.note", "No record has the id ", el("code", id), why);
}

export async function searchPage({ query, signal }) {
  const { q } = query;
  if (!q) return [heading("Search"), empty("Type some words above, or paste an id.")];
  const { records, missing } = await recordsIn(q);
  if (records.length === 1 && !signal.aborted) {
    const notice = missing.length > 0 && `No record has the id ${missing.join(" or ")}.`;
    return redirect(records[0].route, notice);
  }
  const [names, keyed, found] = await Promise.all([
    projects(),
    // Words that are too long for a key are refused.
    threadList({ key: q, user_id: query.user }, null).catch(() => null),
    hits(query),
  ]);
  const rows = records.map((record) => record.row);
  return [
    heading(`Search: ${clip(q, 160)}`),
    filters(projectFilter(names), filter("Kind", "kind", KINDS)),
    missing.map(ended),
    rows.length > 0 && section("With these ids", el("ul.rows", rows)),
    keyed && section("With this key", keyed),
    rows.length || keyed ? section("With these words", found) : found,
  ];
}
