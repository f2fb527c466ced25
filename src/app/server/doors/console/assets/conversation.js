// A window on a thread's turns, with marks where the cap, the archive, a fork and the summary begin.

import { get, path } from "./api.js";
import { arrange, el, fill } from "./dom.js";
import { prose } from "./format.js";
import { empty, more } from "./parts.js";
import { isToolWork, toolRun, turnView } from "./turn.js";

export const PAGE = 100;

/** Each stands after the turn whose seq is `after`. */
function marksOf(thread) {
  const { first_seq: first, last_seq: last, max_turns: cap, summary_through_seq: through } = thread;
  const marks = [];
  const mark = (after, kind, text, body) => marks.push({ after, kind, text, body });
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
    mark(through, "summary", text, thread.summary);
  }
  return marks;
}

const transcript = (id, query) => get(path`threads/${id}/transcript`, { limit: PAGE, ...query });

/** The turns after `after`, up to `through`. A reply is bounded in bytes, so this may take several. */
export async function turnsBetween(id, after, through) {
  const turns = [];
  for (let from = after; from < through; from = turns.at(-1).seq) {
    const page = await transcript(id, { after_seq: from, before_seq: through + 1 });
    turns.push(...page.items);
    if (!page.has_more) break;
  }
  return turns;
}

/** Marks and lists of turns, in the order of seqs. A list is one turn, or a run of tool work. */
function grouped(turns, marks) {
  const entries = [...turns.map((turn) => ({ after: turn.seq - 0.5, turn })), ...marks];
  const groups = [];
  for (const { turn, ...mark } of entries.sort((a, b) => a.after - b.after)) {
    const run = groups.at(-1)?.turns;
    if (turn && run && isToolWork(run[0]) && isToolWork(turn)) run.push(turn);
    else groups.push(turn ? { turns: [turn] } : { mark });
  }
  return groups;
}

/** Gives a function that makes rows. It uses again those that are the same, so what is open stays so. */
function rowMaker(at, query) {
  const tools = new Map();
  let made = new Map();
  return (thread, turns, marks) => {
    const earlier = made;
    made = new Map();
    const row = (key, content, make) => {
      const old = earlier.get(key);
      const isSame =
        old?.content.length === content.length &&
        content.every((one, index) => one === old.content[index]);
      made.set(key, isSame ? old : { content, view: make(old?.view) });
      return made.get(key).view;
    };
    for (const part of turns.flatMap((turn) => turn.parts)) {
      if (part.type === "call") tools.set(part.call_id, part.name);
    }
    const turnRow = (turn) =>
      row(turn.seq, [turn, turn.seq < thread.first_seq], () => {
        const isTarget = turn.seq === at;
        return turnView(turn, { thread, tools, isTarget, query: isTarget ? query : "" });
      });
    const markRow = ({ kind, text, body }) =>
      row(kind, [text, body], () => el(`li.mark.${kind}`, el("p", text), body && prose(body)));
    return grouped(turns, marks).map(({ mark, turns: run }) => {
      if (mark) return markRow(mark);
      const rows = run.map(turnRow);
      if (rows.length === 1) return rows[0];
      return row(`run ${run[0].seq}`, rows, (old) => toolRun(run, rows, old?.firstChild.open));
    });
  };
}

/** The newest turns, or those around the seq `at`, where the words of `query` are marked. */
export async function conversation(first, at, query) {
  const id = first.thread_id;
  const [before, after] = await Promise.all([
    transcript(id, { order: "desc", ...(at && { before_seq: at + 1, limit: PAGE / 2 }) }),
    at ? transcript(id, { after_seq: at, limit: PAGE / 2 }) : { items: [], has_more: false },
  ]);
  let [thread, turns] = [first, [...before.items.toReversed(), ...after.items]];
  // The window is of the turns after `start`, which is 0 once there are none before it.
  const startOf = (page) => (page.has_more ? page.items.at(-1).seq - 1 : 0);
  let [start, hasLater] = [startOf(before), after.has_more];
  const end = () => turns.at(-1)?.seq ?? start;

  const [list, nothing, rows] = [
    el("ol.turns", { "aria-label": "Turns" }),
    el("div"),
    rowMaker(at, query),
  ];
  const draw = () => {
    const isWithin = ({ after }) => after > start && (!hasLater || after <= end());
    arrange(list, rows(thread, turns, marksOf(thread).filter(isWithin)));
    const text = thread.last_seq ? "Its turns have been deleted." : "This thread has no turns yet.";
    fill(nothing, !turns.length && !start && !hasLater && empty(text));
  };
  const rowOf = (turn) => {
    const row = list.querySelector(`[data-seq="${turn?.seq}"]`);
    return row?.closest(".run") ?? row;
  };

  // A click and an event may come together, and each goes on from where the other has left the window.
  let queue = Promise.resolve();
  const inTurn =
    (step) =>
    (...given) => {
      const result = queue.then(() => step(...given));
      queue = result.catch(() => {});
      return result;
    };
  const earlier = inTurn(async () => {
    const page = await transcript(id, { order: "desc", before_seq: start + 1 });
    [turns, start] = [[...page.items.toReversed(), ...turns], startOf(page)];
    draw();
    return { first: rowOf(page.items[0]), isLast: !start };
  });
  const later = inTurn(async () => {
    const page = await transcript(id, { after_seq: end() });
    [turns, hasLater] = [[...turns, ...page.items], page.has_more];
    draw();
    return { first: rowOf(page.items[0]), isLast: !hasLater };
  });
  /** Reads again what an edit or the cap may have touched, takes `added`, and gives what shows it. */
  const update = inTurn(async (now, added, hasChanged) => {
    const capped = now.first_seq > thread.first_seq ? now.first_seq - 1 : 0;
    const stale = Math.min(hasChanged ? now.last_seq : capped, hasLater ? end() : now.last_seq);
    const known = new Map(
      turns.filter((turn) => turn.seq <= stale).map((turn) => [JSON.stringify(turn), turn]),
    );
    const read = await turnsBetween(id, start, stale);
    const kept = hasChanged ? [] : turns.filter((turn) => turn.seq > stale);
    turns = [...read.map((turn) => known.get(JSON.stringify(turn)) ?? turn), ...kept];
    if (!hasLater) turns.push(...added.filter((turn) => turn.seq > Math.max(end(), stale)));
    thread = now;
    return draw;
  });

  draw();
  const view = [
    at &&
      !turns.some((turn) => turn.seq === at) &&
      el("p.note.target", `Turn #${at} is not in this thread any more.`),
    start > 0 && more("Show earlier turns", earlier),
    nothing,
    list,
    hasLater && more("Show later turns", later),
  ];
  return { view, update, hasLater: () => hasLater };
}
