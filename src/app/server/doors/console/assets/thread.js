// One thread: what it is, and its conversation.

import { path, remove } from "./api.js";
import { destructive } from "./confirm.js";
import { conversation } from "./conversation.js";
import { el, fill } from "./dom.js";
import { userLink } from "./filters.js";
import { count, when } from "./format.js";
import { live } from "./live.js";
import { columns, data, detailsButton, facts, heading, problem, section } from "./parts.js";
import { address, go, link, sessionLink } from "./place.js";
import { taskList } from "./tasks.js";
import { readThread, threadList, titleOf } from "./threads.js";

/** What stands above both views of a thread. */
export function threadHead(thread, view, status) {
  const route = `threads/${thread.thread_id}`;
  const deletion = destructive({
    verb: "Delete",
    question: "Delete this thread?",
    detail: [el("bdi", `“${titleOf(thread)}”`), " and all its turns go for good. Its forks stay."],
    act: async () => {
      await remove(path`threads/${thread.thread_id}`);
      return "The thread is deleted.";
    },
    after: (notice) => go("threads", {}, notice),
  });
  const tab = (label, end) =>
    el("a", { href: address(route + end), "aria-current": end === view && "page" }, label);
  const tabs = [tab("Conversation", ""), tab("What a model gets", "/history")];
  const top = heading(titleOf(thread), detailsButton(), deletion);
  // On a narrow screen the bar scrolls away, and is far from a conversation's end.
  top.prepend(el("a.up", { href: address("threads"), "aria-label": "All threads" }, "‹"));
  return [top, el("div.tabs", el("nav", { "aria-label": "Views" }, tabs), status)];
}

async function parentOf(thread) {
  const id = thread.parent_thread_id;
  if (!id) return null;
  const parent = await readThread(id).catch(() => null);
  return link(parent ? el("bdi", titleOf(parent)) : el("code", id), `threads/${id}`);
}

function factsOf(thread, parent) {
  const id = thread.thread_id;
  const through = thread.summary_through_seq;
  const life = thread.archive_for ?? thread.ttl;
  return facts({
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
    User: userLink(thread.user_id),
    Key: thread.key,
    "Continuation id": el("code", thread.continuation_id),
  });
}

export async function threadPage({ id, query, signal }) {
  const thread = await readThread(id);
  const [turns, parent, forks, tasks] = await Promise.all([
    conversation(thread, Number.parseInt(query.at, 10) || null, query.q),
    parentOf(thread),
    threadList({ parent_thread_id: id }, null).catch(problem),
    taskList({ continuation_id: id }, null).catch(problem),
  ]);
  const [about, context] = [el("div"), el("div")];
  const show = (now, withHead) => {
    fill(about, factsOf(now, parent));
    if (!withHead) return;
    fill(head, threadHead(now, "", status));
    fill(context, data("Initial context", now.initial_context), data("Metadata", now.metadata));
  };
  const { status, end } = live(thread, turns, { show, signal });
  const head = el("div.head");
  show(thread, true);
  return columns(
    [head, el("div.conversation", turns.view, end)],
    "About this thread",
    about,
    context,
    forks && section("Forks", forks),
    tasks && section("Tasks", tasks),
  );
}
