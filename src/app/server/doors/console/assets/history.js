// The history that a model would get, at a budget and in a format.

import { path, peek } from "./api.js";
import { el, fill } from "./dom.js";
import { count, json, number, prose, words } from "./format.js";
import { choice, columns, empty, facts, field, problem } from "./parts.js";
import { address, link } from "./place.js";
import { threadHead } from "./thread.js";
import { readThread } from "./threads.js";

const FORMATS = [
  ["openai_chat", "OpenAI Chat"],
  ["openai_responses", "OpenAI Responses"],
  ["anthropic", "Anthropic"],
  ["gemini", "Gemini"],
  ["ai_sdk", "Vercel AI SDK"],
  ["text", "Text"],
];

const REPAIRS = {
  synthetic_result: "a call has no result, and gets an error as one",
  moved_result: "a late result is moved next to its call",
  orphaned_result: "a result has no call, and is left out",
  orphaned_reasoning: "reasoning has lost what it belongs to, and is left out",
  dropped_reasoning: "reasoning that this history cannot carry is left out",
  left_out: "something that this format cannot hold is left out",
  renamed_call: "a call gets an id that the provider takes",
  placeholder_user: "a user's message is put first, as the provider needs",
  archive_unavailable: "earlier turns would fit, but the archive does not answer",
  shortened: "it has to stay, and is cut to fit",
};

/** Why the history is not simply the thread's turns. */
function differences(thread, history, budget, turn) {
  const reasons = {
    budget: `no room in the budget of ${number(budget)} tokens`,
    cap: `past the thread's cap of ${count(thread.max_turns, "turn")}`,
    summary: "covered by the summary",
    unconvertible: "not in a form that this format can hold",
  };
  const omitted = Object.entries(history.omitted)
    .filter(([, amount]) => amount > 0)
    .map(([reason, amount]) => el("li", `${count(amount, "turn")}: ${reasons[reason] ?? reason}`));
  const repairs = history.repairs.map(({ seq, kind }) =>
    el("li", turn(seq), `: ${REPAIRS[kind] ?? words(kind)}`),
  );
  return el(
    "div.card.differences",
    omitted.length ? [el("h3", "Left out"), el("ul", omitted)] : "No turn is left out.",
    repairs.length > 0 && [el("h3", "Repaired"), el("ul", repairs)],
  );
}

function lines(items, write) {
  return items.length ? items.map((item) => el("div", write(item))) : null;
}

function view(thread, history, budget) {
  const id = thread.thread_id;
  const turn = (seq) => (seq ? link(`#${seq}`, `threads/${id}`, { at: seq }) : "The summary");
  const about = facts({
    Tokens: [
      `${number(history.tokens)} of ${number(budget)}`,
      el("meter", { value: history.tokens, max: budget, "aria-label": "Share of the budget" }),
    ],
    "Unbroken from": history.from_seq <= history.last_seq && turn(history.from_seq),
    "Calls that wait": lines(history.pending_tool_calls, (call) => el("code", call)),
    Files: lines(history.files, (file) => el("code", file)),
  });
  const row = (role, content) =>
    el("li.turn", { "data-role": role }, el("div.speaker", el("strong", role)), content);
  const rows = (history.messages ?? []).map((message) =>
    row(message.role ?? message.type, json(message)),
  );
  if (history.system) rows.unshift(row("system", prose(history.system)));
  if (history.text) rows.push(row("text", prose(history.text)));
  const messages = rows.length
    ? el("ol.turns", { "aria-label": "Messages" }, rows)
    : empty("This history is empty.");
  return [[differences(thread, history, budget, turn), messages], about];
}

export async function historyPage({ id, query, signal }) {
  const thread = await readThread(id);
  const budget = el("input", {
    type: "number",
    min: 5,
    required: true,
    value: query.max_tokens ?? 4000,
  });
  const format = choice(FORMATS, query.format, {});
  const [result, about] = [el("div"), el("div")];
  let asked = 0;
  const show = async () => {
    const [own, options] = [++asked, { max_tokens: budget.valueAsNumber, format: format.value }];
    const reading = peek(path`threads/${id}/history`, options);
    result.ariaBusy = "true";
    const [content, figures] = await reading.then(
      (found) => view(thread, found, options.max_tokens),
      (error) => [problem(error)],
    );
    if (own !== asked) return;
    fill(result, content).ariaBusy = "false";
    fill(about, figures);
    if (result.isConnected && !signal.aborted)
      history.replaceState(history.state, "", address(`threads/${id}/history`, options));
  };
  const update = (event) => {
    event.preventDefault();
    if (form.reportValidity()) show();
  };
  const form = el(
    "form.filters",
    { submit: update, change: update },
    field("Budget in tokens", budget),
    field("Format", format),
  );
  await show();
  return columns(
    [el("div.head", threadHead(thread, "/history")), form, result],
    "About this history",
    about,
  );
}
