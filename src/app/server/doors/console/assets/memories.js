// Memories on a timeline: a project's, or those around one.

import { list, path, remove, viewer } from "./api.js";
import { destructive } from "./confirm.js";
import { el } from "./dom.js";
import { filter, filters, projectFilter, projects, userLink } from "./filters.js";
import { clip, clock, day, prose, when, words } from "./format.js";
import { highlight } from "./highlight.js";
import { badge, empty, heading, hint, meta, paged } from "./parts.js";
import { go, here, link, refresh, sessionLink } from "./place.js";

const TYPES = [
  "code",
  "decision",
  "context",
  "error",
  "summary",
  "execution",
  "quality_gate",
  "fact",
  "preference",
];
const TONES = { decision: "good", error: "bad" };

/** The filters that only memories have. They go along to one memory's page and back. */
function narrowed(more) {
  const { type, tag } = here().query;
  return { type, tag, ...more };
}

function deletion(memory, isAnchor) {
  const request = {
    verb: "Delete",
    question: "Delete this memory?",
    detail: [el("bdi", `“${clip(memory.content, 160)}”`), " goes for good."],
    act: async () => {
      await remove(path`memories/${memory.memory_id}`);
      return "The memory is deleted.";
    },
    after: isAnchor ? (notice) => go("memories", narrowed(), notice) : refresh,
  };
  const isReachable = !viewer.user_id || viewer.user_id === memory.user_id;
  return isReachable && destructive(request);
}

/** Makes rows, with a heading before each day's first. */
function rows(anchor, query) {
  let shown;
  return (memory) => {
    const [previous, { origin, project_id: project }] = [shown, memory];
    const isAnchor = memory.memory_id === anchor;
    shown = day(memory.created_at);
    const entry = el(
      isAnchor ? "li.memory.target" : "li.memory",
      el(
        "div.speaker",
        link(clock(memory.created_at), `memories/${memory.memory_id}`, narrowed()),
        badge(words(memory.memory_type), TONES[memory.memory_type]),
        memory.shared && badge("shared"),
        memory.replaced_by && link("replaced", `memories/${memory.replaced_by}`),
        deletion(memory, isAnchor),
      ),
      isAnchor ? highlight(prose(memory.content, true), query) : prose(memory.content),
      meta(
        memory.tags.map((tag) => link(`#${tag}`, "memories", narrowed({ project, tag }))),
        origin.file_path && el("code", origin.file_path),
        userLink(memory.user_id, { project }),
        origin.session_id && el("span", "session ", sessionLink(origin.session_id)),
        memory.expires_at && el("span", "ends ", when(memory.expires_at)),
      ),
    );
    return shown === previous ? [entry] : [el("li.day", el("h2", shown)), entry];
  };
}

export async function memoriesPage({ query: { project: chosen, user, type, tag } }) {
  const names = await projects();
  const project = chosen ?? (names.length === 1 ? names[0] : null);
  const narrowing = filters(projectFilter(names), filter("Type", "type", TYPES));
  if (!project) {
    const row = (name) =>
      el("li", el("div.title", link(el("bdi", name), "memories", narrowed({ project: name }))));
    return [
      heading("Memories"),
      narrowing,
      names.length
        ? [hint("Memories belong to a project. Choose one."), el("ul.rows", names.map(row))]
        : empty("There are no memories yet. An agent keeps one with store_memory."),
    ];
  }
  const wanted = {
    project_id: project,
    user_id: user,
    memory_types: type,
    tags: tag && JSON.stringify([tag]),
  };
  const read = (cursor) => list("memories", { ...wanted, limit: 50, cursor });
  const nothing = empty(
    user || type || tag ? "No memory matches." : "This project has no memories.",
  );
  return [
    heading(`Memories of ${project}`),
    narrowing,
    tag && hint("Tagged ", el("bdi", tag), ". ", link("Show all", "memories", { type })),
    await paged("ol.timeline", read, rows(), nothing),
  ];
}

export async function memoryPage({ id, query }) {
  const depths = { depth_before: 10, depth_after: 10 };
  const { items } = await list(path`memories/${id}/timeline`, depths);
  const project = items[0].project_id;
  return [
    heading("Around one memory", link(["All of ", el("bdi", project)], "memories", { project })),
    el("ol.timeline", items.reverse().map(rows(id, query.q))),
  ];
}
