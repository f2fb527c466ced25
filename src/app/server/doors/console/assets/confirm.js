// Asks before anything is deleted.

import { mayWrite } from "./api.js";
import { el, fill } from "./dom.js";
import { problem } from "./parts.js";

function ask({ verb, question, detail, act }) {
  const outcome = el("div");
  const confirm = async () => {
    yes.disabled = true;
    try {
      await act();
      dialog.close();
    } catch (error) {
      fill(outcome, problem(error));
      yes.disabled = false;
      no.focus();
    }
  };
  const yes = el("button.danger.solid", { type: "button", click: confirm }, verb);
  const no = el(
    "button",
    { type: "button", autofocus: true, click: () => dialog.close() },
    "Cancel",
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

/** A button that runs `act` once that is confirmed. A read-only credential gets none. */
export function destructive(request) {
  return (
    mayWrite() && el("button.danger", { type: "button", click: () => ask(request) }, request.verb)
  );
}
