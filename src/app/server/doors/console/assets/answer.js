// The answer that a run is giving.

import { path, post } from "./api.js";
import { destructive } from "./confirm.js";
import { el, fill } from "./dom.js";
import { ANSWER_LENGTH, markdown } from "./markdown.js";
import { badge } from "./parts.js";
import { notify } from "./place.js";
import { textOf } from "./turn.js";

function cancelling(threadId, runId) {
  return destructive({
    verb: "Cancel the answer",
    question: "Cancel this answer?",
    detail: "What it has said so far is kept, and its writer can add nothing more.",
    act: async () => {
      const { status } = await post(path`threads/${threadId}/runs/${runId}/cancel`, {});
      return status === "cancelled" ? "The answer is cancelled." : "The answer had ended already.";
    },
    after: notify,
  });
}

/** `take` is given a thread's events, and the transcript's turns that they tell of. */
export function runningAnswer(threadId) {
  const [actions, body] = [el("div.actions"), el("div")];
  const view = el(
    "div.turn.running",
    { hidden: true, role: "group", "aria-label": "Answer in progress" },
    el("div.speaker", el("strong", "assistant"), badge("answering", "good")),
    body,
    actions,
  );
  let [runId, chunks] = [null, []];
  const begin = (id) => {
    if (id === runId) return;
    [runId, chunks] = [id, []];
    fill(actions, id && cancelling(threadId, id));
  };
  const take = (events, turns) => {
    for (const { type, data } of events) {
      if (type === "run") begin(data.status === "running" ? data.run_id : null);
      if (type === "chunk") {
        begin(data.run_id);
        chunks[data.offset] = typeof data.chunk.text === "string" ? data.chunk.text : "";
      }
      // In a tool loop, an assistant's turn stands for the chunks before it.
      const turn = type === "turn" && turns.find((turn) => turn.seq === data.seq);
      if (turn?.role === "assistant" && textOf(turn)) chunks = [];
    }
    const text = chunks.join("");
    view.hidden = !runId;
    // All of it is parsed again for each chunk, which a huge one is spared.
    fill(body, text.length > ANSWER_LENGTH ? el("div.prose", text) : markdown(text));
  };
  /** For a run whose end is not told: it was missed for too long, or its thread is gone. */
  const dropUnless = (id) => {
    if (id === runId) return;
    begin(null);
    view.hidden = true;
  };
  return { view, take, dropUnless };
}
