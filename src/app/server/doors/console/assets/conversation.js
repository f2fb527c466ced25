// A window on a thread's turns, with marks where the cap, the archive, a fork and the summary begin.

import { get, path } from "./api.js";
import { el } from "./dom.js";
import { count, prose } from "./format.js";
import { empty, more } from "./parts.js";
import { isToolWork, toolRun, turnView } from "./turn.js";

const PAGE = 100;

/** Each stands after the turn whose seq is `after`. */
function marksOf(thread) {
  const { first_seq: first, last_seq: last, max_turns: cap, summary_through_seq: through } = thread;
  const marks = [];
  const mark = (after, kind, text, body) =>
    marks.push({ after, view: el(`li.mark.${kind}`, el("p", text), body) });
  if (first > 1) {
    mark(first - 1, "cap", `The cap has dropped the turns before #${first}, except pinned ones.`);
  }
  if (thread.archive_for && last - cap >= first) {
    mark(
      last - cap,
      "archive",
      `Turns up to #${last - cap} are past the cap, and kept in the archive.`,
    );
  }
  if (thread.forked_at_seq) {
    mark(
      thread.forked_at_seq,
      "fork",
      `The turns up to #${thread.forked_at_seq} were copied from the parent.`,
    );
  }
  if (through) {
    const text = `A model gets this summary in place of turns 1 to ${through}.`;
    mark(through, "summary", text, prose(thread.summary ?? ""));
  }
  return marks;
}

/** The turns after `after`, up to `through`. A reply is bounded in bytes, so this may take several. */
async function read(id, after, through) {
  const turns = [];
  for (let from = after; from < through; from = turns.at(-1).seq) {
    const limit = Math.min(through - from, PAGE);
    const page = await get(path`threads/${id}/transcript`, { after_seq: from, limit });
    turns.push(...page.items);
    if (!page.has_more || !page.items.length) break;
  }
  return turns.filter((turn) => turn.seq <= through);
}

/** Rows in the order of seqs, with each run of tool work folded into one. */
function arrange(turns, marks, view) {
  const entries = [...turns.map((turn) => ({ after: turn.seq - 0.5, turn })), ...marks];
  const rows = [];
  let run = [];
  const endRun = () => {
    rows.push(...(run.length > 1 ? [toolRun(run, view)] : run.map(view)));
    run = [];
  };
  for (const entry of entries.sort((a, b) => a.after - b.after)) {
    if (entry.turn && isToolWork(entry.turn)) {
      run.push(entry.turn);
    } else {
      endRun();
      rows.push(entry.view ?? view(entry.turn));
    }
  }
  endRun();
  return rows;
}

/** The newest turns, or those around the seq `at`. */
export async function conversation(thread, at) {
  const last = thread.last_seq;
  if (!last) return empty("This thread has no turns yet.");
  const [marks, tools] = [marksOf(thread), new Map()];
  const view = (turn) => turnView(turn, { thread, tools, isTarget: turn.seq === at });
  const rows = async (after, through) => {
    const turns = await read(thread.thread_id, after, through);
    for (const part of turns.flatMap((turn) => turn.parts)) {
      if (part.type === "call") tools.set(part.call_id, part.name);
    }
    const within = marks.filter((mark) => mark.after > after && mark.after <= through);
    return arrange(turns, within, view);
  };
  // The oldest page reaches back to the start, where the pinned turns are.
  const pageBefore = (seq) => (seq - PAGE < thread.first_seq ? 0 : seq - PAGE);

  let end = Math.min(at ? Math.max(at, thread.first_seq) + PAGE / 2 : last, last);
  let start = pageBefore(end);
  const list = el("ol.turns", { "aria-label": count(last, "turn") }, await rows(start, end));
  if (!list.childElementCount && start === 0 && end === last) {
    return empty("Its turns have been deleted.");
  }
  const earlier = async () => {
    const added = await rows(pageBefore(start), start);
    start = pageBefore(start);
    list.prepend(...added);
    return { first: added.at(-1), isLast: start === 0 };
  };
  const later = async () => {
    const added = await rows(end, end + PAGE);
    end += PAGE;
    list.append(...added);
    return { first: added[0], isLast: end >= last };
  };
  return el(
    "div",
    start > 0 && more("Show earlier turns", earlier),
    list,
    end < last && more("Show later turns", later),
  );
}
