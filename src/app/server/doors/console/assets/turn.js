// One turn of a transcript.

import { path, peek } from "./api.js";
import { el, fill } from "./dom.js";
import { clip, code, count, json, prose, when } from "./format.js";
import { highlight, mentions } from "./highlight.js";
import { markdown } from "./markdown.js";
import { badge, fold, hint, meta, problem } from "./parts.js";

/** What a turn says, without its tools' work. */
export function textOf(turn) {
  const texts = turn.parts.filter((part) => part.type === "text");
  return texts
    .map((part) => part.text)
    .join(" ")
    .trim();
}

/** `write` lays out a text. A part that has the words of `query` is shown open and whole. */
function partView(part, { tools, query, write }) {
  const text = part.text ?? part.arguments ?? "";
  const isFound = mentions(text, query);
  const folded = (label, build, ...badges) => {
    const summary = [el("bdi.label", label), badges, el("span.gist", clip(text, 200))];
    if (!isFound) return fold(summary, () => build(text));
    return el("details", { open: true }, el("summary", summary), build(text, true));
  };
  switch (part.type) {
    case "text":
      return write(text, isFound);
    case "call":
      return folded(`Call ${part.name}`, code);
    case "result": {
      const label = tools.has(part.call_id) ? `Result of ${tools.get(part.call_id)}` : "Result";
      return folded(label, code, part.is_error && badge("error", "bad"));
    }
    case "reasoning":
      return folded("Reasoning", text ? prose : () => hint("Only its provider can read it."));
    // Loading it would tell its host who reads the thread.
    case "image":
      return hint("Image", part.url ? [": ", el("code", clip(part.url, 300))] : null);
    default:
      return folded("Other content", code);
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

/** Only an assistant's text is taken for Markdown. `query` is the search that has led to the turn. */
export function turnView(turn, { thread, tools, isTarget, query }) {
  const row = el("li.turn", { "data-role": turn.role, "data-seq": turn.seq });
  row.classList.toggle("target", isTarget);
  const body = el("div");
  const show = (write) => {
    const parts = turn.parts.map((part) => partView(part, { tools, query, write }));
    const files = turn.files.length > 0 && meta(turn.files.map((file) => el("code", file)));
    highlight(fill(body, parts, files), query);
  };
  const isAnswer = turn.role === "assistant" && textOf(turn) !== "";
  const click = ({ target: button }) => {
    button.ariaPressed = button.ariaPressed !== "true";
    show(button.ariaPressed === "true" ? prose : markdown);
  };
  const source = {
    type: "button",
    "aria-pressed": "false",
    "aria-label": `Source of turn ${turn.seq}`,
    click,
  };
  const interrupted = turn.metadata?.interrupted;
  const head = el(
    "div.speaker",
    el("strong", turn.role),
    turn.seq < thread.first_seq && badge("pinned"),
    ["cancelled", "lapsed"].includes(interrupted) && badge(interrupted, "warn"),
    meta(turn.name, `#${turn.seq}`, turn.model_name, turn.timestamp && when(turn.timestamp)),
    isAnswer && el("button.quiet", source, "Source"),
    stored(thread.thread_id, turn.seq, row),
  );
  show(isAnswer ? markdown : prose);
  return fill(row, head, body);
}

/** Turns in a row that only call tools and read their results. */
export function toolRun(turns, rows, wasOpen) {
  const parts = turns.flatMap((turn) => turn.parts);
  const names = parts.filter((part) => part.type === "call").map((call) => call.name);
  const errors = parts.filter((part) => part.is_error).length;
  const list = el("ol.turns", rows);
  const summary = el(
    "summary",
    el("span.label", names.length ? count(names.length, "tool call") : count(turns.length, "turn")),
    errors > 0 && badge(count(errors, "error"), "bad"),
    el("span.gist", clip([...new Set(names)].join(", "), 200)),
    meta(`#${turns[0].seq} to #${turns.at(-1).seq}`),
  );
  const open = wasOpen || list.querySelector(".target, [open]") !== null;
  return el("li.run", el("details", { open }, summary, list));
}
