// Memories on a timeline: a project's, or those around one.

import { list, path, remove, viewer } from "./api.js";
import { destructive } from "./confirm.js";
import { el } from "./dom.js";
import { clip, clock, day, prose, when, words } from "./format.js";
import { badge, choice, empty, field, heading, meta, paged } from "./parts.js";
import { go, link, sessionLink } from "./place.js";

const TYPES = ["code", "decision", "context", "error", "summary", "execution", "quality_gate", "fact", "preference"];
const TONES = { decision: "good", error: "bad" };

function deletion(memory) {
  const request = {
    verb: "Delete",
    question: "Delete this memory?",
    detail: [el("bdi", `“${clip(memory.content, 160)}”`), " goes for good."],
    act: async () => {
      await remove(path`memories/${memory.memory_id}`);
      go("memories", { project: memory.project_id }, "The memory is deleted.");
    },
  };
  const isReachable = !viewer.user_id || viewer.user_id === memory.user_id;
  return isReachable && destructive(request);
}

/** Makes rows, with a heading before each day's first. */
function rows(anchor) {
  let shown;
  return (memory) => {
    const [previous, { origin }] = [shown, memory];
    shown = day(memory.created_at);
    const entry = el(
      memory.memory_id === anchor ? "li.memory.target" : "li.memory",
      el(
        "div.speaker",
        link(clock(memory.created_at), `memories/${memory.memory_id}`),
        badge(words(memory.memory_type), TONES[memory.memory_type]),
        memory.shared && badge("shared"),
        deletion(memory),
      ),
      prose(memory.content),
      meta(
        memory.tags.map((tag) => link(`#${tag}`, "memories", { project: memory.project_id, tag })),
        origin.file_path && el("code", origin.file_path),
        memory.user_id,
        origin.session_id && el("span", "session ", sessionLink(origin.session_id)),
        memory.expires_at && el("span", "ends ", when(memory.expires_at)),
      ),
    );
    return shown === previous ? [entry] : [el("li.day", el("h2", shown)), entry];
  };
}

export async function memoriesPage({ query: { project: chosen, type, tag }, projects }) {
  const project = chosen ?? (projects.length === 1 ? projects[0] : null);
  if (!project) {
    const row = (name) =>
      el("li", el("div.title", link(el("bdi", name), "memories", { project: name })));
    return [
      heading("Memories"),
      projects.length
        ? [
            el("p.hint", "Memories belong to a project. Choose one."),
            el("ul.rows", projects.map(row)),
          ]
        : empty("There are no memories yet. An agent keeps one with store_memory."),
    ];
  }
  const options = [["", "Any"], ...TYPES.map((name) => [name, words(name)])];
  const change = (event) => go("memories", { type: event.target.value, tag });
  const filter = { project_id: project, memory_types: type, tags: tag && JSON.stringify([tag]) };
  const read = (cursor) => list("memories", { ...filter, limit: 50, cursor });
  const nothing = empty(type || tag ? "No memory matches." : "This project has no memories.");
  return [
    heading(
      `Memories of ${project}`,
      field("Type", choice(options, type, { id: "filter", change })),
    ),
    tag && el("p.hint", "Tagged ", el("bdi", tag), ". ", link("Show all", "memories", { type })),
    await paged("ol.timeline", read, rows(), nothing),
  ];
}

export async function memoryPage({ id }) {
  const depths = { depth_before: 10, depth_after: 10 };
  const { items } = await list(path`memories/${id}/timeline`, depths);
  const project = items[0].project_id;
  return [
    heading("Around one memory", link(["All of ", el("bdi", project)], "memories", { project })),
    el("ol.timeline", items.reverse().map(rows(id))),
  ];
}
