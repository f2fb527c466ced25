// The tree of sessions that handed work to each other, around one of them.

import { list, orNothing, path, peek } from "./api.js";
import { el } from "./dom.js";
import { clip } from "./format.js";
import { badge, hint, meta } from "./parts.js";
import { isSessionId, link } from "./place.js";
import { nameOf, statusOf } from "./sessions.js";

/** Each session in the tree costs a request or two, and links may form a circle. */
const [DEPTH, SESSIONS] = [8, 50];

const read = async (id) => (isSessionId(id) ? peek(path`sessions/${id}`).catch(orNothing) : null);

/** Those that name it as their parent, then those that only its log names. */
async function childrenOf({ session_id: id, delegations_count: logged }) {
  const filter = { parent_session_id: id, project_id: "*", limit: SESSIONS };
  const children = (await list("sessions", filter)).items.reverse();
  const events = logged ? (await peek(path`sessions/${id}/events`, { limit: 1000 })).items : [];
  const known = new Set(children.map((child) => child.session_id));
  for (const event of events.filter((event) => event.type === "delegation")) {
    if (known.has(event.child_session_id) || known.size >= SESSIONS) continue;
    known.add(event.child_session_id);
    children.push((await read(event.child_session_id)) ?? { event });
  }
  return children;
}

function loggedRow(event) {
  const title = el("bdi", clip(event.prompt ?? "Delegated work", 160));
  return el(
    "li",
    el("div.title", title, !event.success && badge("failed", "bad")),
    meta(el("code", event.child_session_id), "no session here"),
  );
}

function row(session, isOwn, below) {
  const name = el("bdi", nameOf(session));
  const title = isOwn
    ? el("strong", { "aria-current": "page" }, name)
    : link(name, `sessions/${session.session_id}`);
  return el(
    "li",
    el("div.title", title, statusOf(session)),
    meta(session.agent_type, session.model),
    below.length > 0 && el("ul", below),
  );
}

/** Its ancestors and its descendants, or null if it has neither. */
export async function delegations(own) {
  const seen = new Set([own.session_id]);
  let isCut = false;
  const descend = async (session, depth) => {
    const isWithin = depth < DEPTH && seen.size < SESSIONS;
    isCut ||= !isWithin;
    const children = (isWithin ? await childrenOf(session) : []).filter(
      (child) => !seen.has(child.session_id),
    );
    for (const child of children) if (!child.event) seen.add(child.session_id);
    const rows = [];
    for (const child of children)
      rows.push(child.event ? loggedRow(child.event) : await descend(child, depth + 1));
    return row(session, session === own, rows);
  };
  let tree = await descend(own, 0);
  let parent = await read(own.parent_session_id);
  for (let depth = 0; parent && depth < DEPTH && !seen.has(parent.session_id); depth++) {
    seen.add(parent.session_id);
    tree = row(parent, false, [tree]);
    parent = await read(parent.parent_session_id);
  }
  if (!tree.querySelector("ul")) return null;
  const note = isCut && hint("The tree may go on. Open a session to see what is below it.");
  return el("div.card", el("ul.tree", tree), note);
}
