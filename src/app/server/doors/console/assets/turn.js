// One turn of a transcript.

import { path, peek } from "./api.js";
import { el } from "./dom.js";
import { clip, code, count, json, prose, when } from "./format.js";
import { badge, fold, meta, problem } from "./parts.js";

function folded(label, text, build, ...badges) {
  const gist = el("span.gist", clip(text, 200));
  return fold([el("bdi.label", label), badges, gist], () => build(text));
}

function partView(part, tools) {
  switch (part.type) {
    case "text":
      return prose(part.text);
    case "call":
      return folded(`Call ${part.name}`, part.arguments, code);
    case "result": {
      const label = tools.has(part.call_id) ? `Result of ${tools.get(part.call_id)}` : "Result";
      return folded(label, part.text, code, part.is_error && badge("error", "bad"));
    }
    case "reasoning":
      return folded("Reasoning", part.text || "Only its provider can read it.", prose);
    // Loading it would tell its host who reads the thread.
    case "image":
      return el("p.hint", "Image", part.url ? [": ", el("code", clip(part.url, 300))] : null);
    default:
      return folded("Other content", part.text ?? "", code);
  }
}

export function isToolWork(turn) {
  const isWork = (part) => ["call", "result", "reasoning"].includes(part.type);
  return turn.parts.length > 0 && turn.parts.every(isWork);
}

/** A button that shows the turn as it is stored. */
function stored(threadId, seq, holder) {
  let shown;
  const read = async () => {
    const page = await peek(path`threads/${threadId}`, { after_seq: seq - 1, limit: 1 });
    if (page.turns[0]?.seq !== seq) throw new Error("This turn has left the thread.");
    return json(page.turns[0]);
  };
  const click = async () => {
    const opens = button.ariaExpanded !== "true";
    button.ariaExpanded = opens;
    const view = opens && (await read().catch(problem));
    shown?.remove();
    shown = button.ariaExpanded === "true" && view ? holder.appendChild(view) : null;
  };
  const attributes = {
    type: "button",
    "aria-expanded": "false",
    "aria-label": `JSON of turn ${seq}`,
    click,
  };
  const button = el("button.quiet", attributes, "JSON");
  return button;
}

export function turnView(turn, { thread, tools, isTarget }) {
  const row = el("li.turn", { "data-role": turn.role, "data-seq": turn.seq });
  row.classList.toggle("target", isTarget);
  const head = el(
    "div.speaker",
    el("strong", turn.role),
    turn.seq < thread.first_seq && badge("pinned"),
    meta(turn.name, `#${turn.seq}`, turn.model_name, turn.timestamp && when(turn.timestamp)),
    stored(thread.thread_id, turn.seq, row),
  );
  const files = turn.files.length ? [meta(turn.files.map((file) => el("code", file)))] : [];
  row.append(head, ...turn.parts.map((part) => partView(part, tools)), ...files);
  return row;
}

/** Turns in a row that only call tools and read their results. */
export function toolRun(turns, view) {
  const parts = turns.flatMap((turn) => turn.parts);
  const names = parts.filter((part) => part.type === "call").map((call) => call.name);
  const errors = parts.filter((part) => part.is_error).length;
  const list = el("ol.turns", turns.map(view));
  const summary = el(
    "summary",
    el("span.label", names.length ? count(names.length, "tool call") : count(turns.length, "turn")),
    errors > 0 && badge(count(errors, "error"), "bad"),
    el("span.gist", clip([...new Set(names)].join(", "), 200)),
    meta(`#${turns[0].seq} to #${turns.at(-1).seq}`),
  );
  return el(
    "li.run",
    el("details", { open: list.querySelector(".target") !== null }, summary, list),
  );
}
