// The list of sessions.

import { list } from "./api.js";
import { el } from "./dom.js";
import { filter, filters, projectFilter, projects, userLink } from "./filters.js";
import { clip, count, when } from "./format.js";
import { badge, empty, heading, meta, paged } from "./parts.js";
import { link } from "./place.js";

const TONES = {
  active: "good",
  completed: "plain",
  failed: "bad",
  expired: "plain",
  evicted: "plain",
};

export function nameOf(session) {
  const names = [session.prompt_summary, session.summary?.topics[0], session.repo_name];
  return clip(names.find((name) => name?.trim()) ?? `Session ${session.session_id}`, 160);
}

export function statusOf(session) {
  return badge(session.status, TONES[session.status]);
}

export function sessionRow(session) {
  return el(
    "li",
    el(
      "div.title",
      link(el("bdi", nameOf(session)), `sessions/${session.session_id}`),
      statusOf(session),
    ),
    meta(
      when(session.created_at),
      session.project_id,
      session.agent_type,
      session.model,
      userLink(session.user_id),
      session.tool_calls_count > 0 && count(session.tool_calls_count, "tool call"),
      session.delegations_count > 0 && count(session.delegations_count, "delegation"),
      session.parent_session_id && "delegated",
    ),
  );
}

export async function sessionsPage({ query: { project, user, status } }) {
  const read = (cursor) =>
    list("sessions", { project_id: project ?? "*", user_id: user, status, limit: 50, cursor });
  const nothing = empty(
    project || user || status
      ? "No session matches."
      : "There are no sessions yet. An agent begins one with start_session, and an editor's hooks do so by themselves.",
  );
  const [names, rows] = await Promise.all([
    projects(),
    paged("ul.rows", read, sessionRow, nothing),
  ]);
  const narrowing = filters(projectFilter(names), filter("Status", "status", Object.keys(TONES)));
  return [heading("Sessions"), narrowing, rows];
}
