// Keeps an open thread up to date, and its end in sight for a reader who is there.

import { runningAnswer } from "./answer.js";
import { PAGE, turnsBetween } from "./conversation.js";
import { el, fill, isAtEnd, scrollToEnd } from "./dom.js";
import { follow } from "./follow.js";
import { badge } from "./parts.js";
import { go } from "./place.js";
import { named, peekThread } from "./threads.js";

const STATES = {
  live: ["Live", "good"],
  reconnecting: ["Reconnecting…", "warn"],
  ended: ["Ended", "bad"],
};

/** Gives a `status` for the page's head, and the `end` of the conversation. */
export function live(first, conversation, { show, signal }) {
  const id = first.thread_id;
  const [status, answer, gone] = [
    el("span.status", { "aria-live": "polite" }),
    runningAnswer(id),
    el("div"),
  ];
  const click = () => (conversation.hasLater() ? go(`threads/${id}`) : scrollToEnd());
  const newest = el(
    "button.solid.newest",
    { type: "button", hidden: true, click },
    "Go to the newest",
  );
  const isFollowed = () => isAtEnd() && !conversation.hasLater();
  addEventListener("scroll", () => isFollowed() && newest.toggleAttribute("hidden", true), {
    signal,
  });

  let [thread, isFresh] = [first, true];
  const take = async (events) => {
    const seqs = events.filter((event) => event.type === "turn").map((event) => event.data.seq);
    const isTold = events.some((event) => event.type === "changed");
    const now = isFresh || isTold || seqs.length ? await peekThread(id) : thread;
    // The stream tells of no edit that came between the page's read and its own start.
    const hasChanged = isTold || (isFresh && now.revision !== thread.revision);
    // An event has its turn as it is stored, in any dialect.
    const turns = seqs.length
      ? await turnsBetween(id, Math.min(...seqs) - 1, Math.max(...seqs))
      : [];
    const isRenamed = hasChanged || (!now.title && turns.some((turn) => turn.role === "user"));
    const next = isRenamed ? await named(now) : { ...now, preview: thread.preview };
    const draw = now !== thread && (await conversation.update(next, turns, hasChanged));
    if (signal.aborted) return;

    const wasFollowed = isFollowed();
    if (draw) {
      draw();
      show(next, isRenamed);
    }
    if (isTold) answer.dropUnless(now.run_id);
    if (events.length) answer.take(events, turns);
    if (wasFollowed && events.length) scrollToEnd();
    else if (seqs.at(-1) > first.last_seq || (events.length && !answer.view.hidden))
      newest.hidden = false;
    [thread, isFresh] = [next, false];
  };

  let state;
  const report = (next, error) => {
    status.title = error?.message ?? "";
    if (next === state) return;
    state = next;
    fill(status, badge(...STATES[state]));
    if (state !== "ended") return;
    const wasFollowed = isFollowed();
    answer.dropUnless(null);
    const text = "This thread has expired or been deleted. This is how it stood.";
    fill(gone, el("p.problem", { role: "alert" }, text));
    if (wasFollowed) scrollToEnd();
  };
  // A run's chunks come from its start, and the turns among them say which are stored by now.
  const after = first.run_id ? Math.max(first.last_seq - PAGE, 0) : first.last_seq;
  follow(id, after, { take, report, signal });
  return { status, end: [answer.view, gone, newest] };
}
