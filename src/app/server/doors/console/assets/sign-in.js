// The page that asks for a credential.

import { credential } from "./api.js";
import { el } from "./dom.js";
import { field, heading, hint, problem } from "./parts.js";
import { refresh } from "./place.js";

export function signInPage(refusal) {
  const key = el("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    // Anything else cannot go in a header.
    pattern: "\\s*[ -~]+\\s*",
    title: "A key or a token has only ASCII letters, digits and punctuation.",
  });
  const submit = (event) => {
    event.preventDefault();
    credential.set(key.value.trim().replace(/^Bearer\s+/i, ""));
    refresh();
  };
  return el(
    "form.sign-in",
    { submit },
    heading("Sign in"),
    field("API key or access token", key),
    refusal && problem(refusal),
    el("button.solid", "Sign in"),
    hint("It stays in this tab. ", el("code", "threadkeep keys add"), " makes a key."),
  );
}
