// One session: its summary, delegations, threads, artifacts and log.

import { path, peek, post } from "./api.js";
import { artifacts } from "./artifacts.js";
import { destructive } from "./confirm.js";
import { delegations } from "./delegations.js";
import { el, isPresent } from "./dom.js";
import { userLink } from "./filters.js";
import { clip, clock, milliseconds, prose, when } from "./format.js";
import { highlight } from "./highlight.js";
import {
  badge,
  columns,
  data,
  detailsButton,
  facts,
  fold,
  heading,
  hint,
  meta,
  paged,
  problem,
  section,
} from "./parts.js";
import { sessionLink } from "./place.js";
import { nameOf, statusOf } from "./sessions.js";
import { state } from "./state.js";
import { threadList } from "./threads.js";

const SUMMARY = {
  topics: "Topics",
  decisions: "Decisions",
  next_steps: "Next steps",
  key_files: "Key files",
};

function summaryOf({ summary, result_summary: result }, query) {
  const list = ([name, title]) => {
    const items = (summary?.[name] ?? []).map((text) => el("li", prose(text, Boolean(query))));
    return items.length ? [el("h3", title), el("ul", items)] : [];
  };
  if (!summary && !result) return hint("No summary has been written.");
  const card = el(
    query ? "div.card.target" : "div.card",
    result ? [el("h3", "Result"), prose(result)] : null,
    Object.entries(SUMMARY).map(list),
  );
  return highlight(card, query);
}

function eventRow(event) {
  const isCall = event.type === "tool_call";
  const detail = isCall ? event.params_summary : event.prompt;
  const head = [
    el("bdi.label", isCall ? event.tool_name : "Delegation"),
    !event.success && badge("failed", "bad"),
    el("span.gist", clip(detail ?? "", 200)),
    meta(isPresent(event.duration_ms) && milliseconds(event.duration_ms), clock(event.timestamp)),
  ];
  const text = (value) => value && prose(value);
  const body = () =>
    facts({
      When: when(event.timestamp),
      To: sessionLink(event.child_session_id),
      [isCall ? "Arguments" : "Prompt"]: text(detail),
      Result: text(event.result),
      Error: text(event.error_message),
    });
  return el("li", fold(head, body));
}

function closing(session) {
  const id = session.session_id;
  const request = {
    verb: "Close",
    question: "Close this session?",
    detail:
      "Its state and artifacts go for good, and whoever works in it loses them. Its summary and log stay.",
    act: async () => {
      await post(path`sessions/${id}/close`, {});
      return "The session is closed.";
    },
  };
  return session.status === "active" && destructive(request);
}

export async function sessionPage({ id, query }) {
  const session = await peek(path`sessions/${id}`);
  const isLive = session.status === "active";
  const readEvents = (cursor) => peek(path`sessions/${id}/events`, { cursor });
  const [tree, threads, values, files, events] = await Promise.all(
    [
      delegations(session),
      threadList({ session_id: id }, null),
      isLive && state(id),
      isLive && artifacts(id),
      paged("ol.events", readEvents, eventRow, hint("Nothing has been logged.")),
    ].map((part) => Promise.resolve(part).catch(problem)),
  );
  const about = facts({
    Status: statusOf(session),
    [isLive ? "Ends" : "Record goes"]: [
      when(session.expires_at),
      isLive && `, or ${session.ttl} after its next use`,
    ],
    Ended: session.ended_at && when(session.ended_at),
    "Last used": when(session.last_accessed),
    Started: when(session.created_at),
    Project: session.project_id,
    Agent: session.agent_type,
    Model: session.model,
    Repository: session.repo_name,
    Branch: session.origin.branch,
    User: userLink(session.user_id),
    Key: session.key,
    "Session id": el("code", id),
  });
  const content = [
    heading(nameOf(session), detailsButton(), closing(session)),
    !isLive &&
      el(
        "p.note",
        `This session has ended: ${session.status}. Its state and artifacts went with it.`,
      ),
    session.prompt_summary?.length > 160 && section("Prompt", prose(session.prompt_summary)),
    section("Summary", summaryOf(session, query.q)),
    values && section("State", values),
    tree && section("Delegations", tree),
    threads && section("Threads", threads),
    files && section("Artifacts", files),
    section("Events", events),
  ];
  return columns(content, "About this session", about, data("Metadata", session.metadata));
}
