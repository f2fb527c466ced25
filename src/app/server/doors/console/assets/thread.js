// One thread: what it is, and its conversation.

import { get, orNothing, path, peek, remove } from "./api.js";
import { destructive } from "./confirm.js";
import { conversation } from "./conversation.js";
import { el } from "./dom.js";
import { count, json, when } from "./format.js";
import { facts, fold, heading, section } from "./parts.js";
import { address, go, link, sessionLink } from "./place.js";
import { threadList, titleOf } from "./threads.js";

/** Only a listing has a `preview`, so one that has no title gets it from its newest turns. */
export async function readThread(id) {
  const thread = await peek(path`threads/${id}`, { limit: 1, max_tokens: 200 });
  if (thread.title?.trim()) return thread;
  const after = Math.max(thread.last_seq - 20, 0);
  const { items } = await get(path`threads/${id}/transcript`, { after_seq: after });
  const asked = items.filter((turn) => turn.role === "user").flatMap((turn) => turn.parts);
  return { ...thread, preview: asked.findLast((part) => part.type === "text")?.text };
}

/** What stands above both views of a thread. */
export function threadHead(thread, view) {
  const route = `threads/${thread.thread_id}`;
  const deletion = destructive({
    verb: "Delete",
    question: "Delete this thread?",
    detail: [el("bdi", `“${titleOf(thread)}”`), " and all its turns go for good. Its forks stay."],
    act: async () => {
      await remove(path`threads/${thread.thread_id}`).catch(orNothing);
      go("threads", {}, "The thread is deleted.");
    },
  });
  const tab = (label, end) =>
    el("a", { href: address(route + end), "aria-current": end === view && "page" }, label);
  return [
    heading(titleOf(thread), deletion),
    el(
      "nav.tabs",
      { "aria-label": "Views" },
      tab("Conversation", ""),
      tab("What a model gets", "/history"),
    ),
  ];
}

async function parentOf(thread) {
  const id = thread.parent_thread_id;
  if (!id) return null;
  const parent = await readThread(id).catch(() => null);
  return link(parent ? el("bdi", titleOf(parent)) : el("code", id), `threads/${id}`);
}

function data(label, value) {
  return value === null ? null : fold(label, () => json(value));
}

export async function threadPage({ id, query }) {
  const thread = await readThread(id);
  const [turns, parent, forks] = await Promise.all([
    conversation(thread, Number.parseInt(query.at, 10) || null),
    parentOf(thread),
    threadList({ parent_thread_id: id }, null),
  ]);
  const through = thread.summary_through_seq;
  const life = thread.archive_for ?? thread.ttl;
  const about = facts({
    Ends:
      life === "forever" ? "Never" : [when(thread.expires_at), `, or ${life} after its next use`],
    "Last used": when(thread.last_activity),
    Started: when(thread.created_at),
    Turns: `${count(thread.last_seq, "turn")}, with a cap of ${thread.max_turns}`,
    Archive: thread.archive_for ? "On: the cap drops no turn" : "Off",
    Summary: through && link(`Of turns 1 to ${through}`, `threads/${id}`, { at: through }),
    [thread.forked_at_seq === undefined ? "Follows" : "Forked from"]: parent,
    Project: thread.project_id,
    Session: sessionLink(thread.session_id),
    Tool: thread.tool_name,
    User: thread.user_id,
    Key: thread.key,
    "Continuation id": el("code", thread.continuation_id),
  });
  const aside = el(
    "aside",
    { "aria-label": "About this thread" },
    about,
    data("Initial context", thread.initial_context),
    data("Metadata", thread.metadata),
    forks && section("Forks", forks),
  );
  return [threadHead(thread, ""), el("div.columns", turns, aside)];
}
