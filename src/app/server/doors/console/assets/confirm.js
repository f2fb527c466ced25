// Asks before anything is deleted, closed or cancelled.

import { mayWrite } from "./api.js";
import { el, fill } from "./dom.js";
import { problem } from "./parts.js";
import { notify, refresh } from "./place.js";

/** What a page that is out of date runs into. To try again from it would not help. */
const STALE = {
  not_found: "It was gone already.",
  conflict: "It has changed since the page was read, so it was left as it is.",
};

function ask({ verb, question, detail, act, after = refresh }) {
  const outcome = el("div");
  const confirm = async () => {
    yes.disabled = true;
    try {
      const notice = await act().catch((error) => STALE[error.code] ?? Promise.reject(error));
      // The reader may have gone on meanwhile.
      (dialog.open ? after : notify)(notice);
      dialog.close();
    } catch (error) {
      if (error.code === "unauthorized") return refresh();
      fill(outcome, problem(error));
      yes.disabled = false;
      no.focus();
    }
  };
  const yes = el("button.danger.solid", { type: "button", click: confirm }, verb);
  const no = el(
    "button",
    { type: "button", autofocus: true, click: () => dialog.close() },
    "Keep it",
  );
  const dialog = el(
    "dialog",
    { "aria-labelledby": "question", close: () => dialog.remove() },
    el("h2", { id: "question" }, question),
    el("p", detail),
    outcome,
    el("div.actions", no, yes),
  );
  document.body.append(dialog);
  dialog.showModal();
}

/**
 * A button that runs `act` once that is confirmed, and gives `after` the notice that it returns. A
 * read-only credential gets none.
 */
export function destructive(request) {
  return (
    mayWrite() && el("button.danger", { type: "button", click: () => ask(request) }, request.verb)
  );
}
