// Tasks: their list, and one of them.

import { get, list, path, post } from "./api.js";
import { destructive } from "./confirm.js";
import { el, isPresent } from "./dom.js";
import { filter, filters, userLink } from "./filters.js";
import { json, prose, when, words } from "./format.js";
import {
  badge,
  columns,
  data,
  detailsButton,
  empty,
  facts,
  heading,
  meta,
  paged,
  section,
} from "./parts.js";
import { link } from "./place.js";

const TONES = {
  working: "good",
  input_required: "warn",
  completed: "plain",
  failed: "bad",
  cancelled: "plain",
};

const nameOf = (task) => task.name?.trim() || `Task ${task.task_id}`;
const isOpen = (task) => ["working", "input_required"].includes(task.status);

function statusOf(task) {
  return [
    badge(words(task.status), TONES[task.status]),
    isOpen(task) && task.cancel_requested && badge("asked to stop", "warn"),
  ];
}

function cancelling(task) {
  const request = {
    verb: "Cancel the task",
    question: "Cancel this task?",
    detail: [
      "The worker of ",
      el("bdi", `“${nameOf(task)}”`),
      " is asked to stop. The task goes on until it does.",
    ],
    act: async () => {
      const now = await post(path`tasks/${task.task_id}/cancel`, {});
      return isOpen(now) ? "The task is asked to stop." : "The task had ended already.";
    },
  };
  return isOpen(task) && !task.cancel_requested && destructive(request);
}

export function taskRow(task) {
  const message = task.error?.message ?? task.status_message;
  return el(
    "li",
    el("div.title", link(el("bdi", nameOf(task)), `tasks/${task.task_id}`), statusOf(task)),
    message ? el("p.preview", { dir: "auto" }, message) : null,
    meta(
      when(task.created_at),
      userLink(task.user_id),
      task.continuation_id && link("thread", `threads/${task.continuation_id}`),
      cancelling(task),
    ),
  );
}

export function taskList(wanted, nothing) {
  const read = (cursor) => list("tasks", { ...wanted, limit: 50, cursor });
  return paged("ul.rows.tasks", read, taskRow, nothing);
}

export async function tasksPage({ query: { user, status } }) {
  const nothing = empty(
    user || status
      ? "No task matches."
      : "There are no tasks. A tool call that outlives its request is one.",
  );
  return [
    heading("Tasks"),
    filters(filter("Status", "status", Object.keys(TONES))),
    await taskList({ user_id: user, status }, nothing),
  ];
}

export async function taskPage({ id }) {
  const task = await get(path`tasks/${id}`);
  const part = (title, value) =>
    isPresent(value) &&
    Object.keys(value).length > 0 &&
    section(title, el("div.card", json(value)));
  const content = [
    heading(nameOf(task), detailsButton(), cancelling(task)),
    el(
      "div.card",
      el("div.title", statusOf(task)),
      task.status_message && prose(task.status_message),
    ),
    part("Asks for", task.input_requests),
    part("Answers", task.input_responses),
    part("Result", task.result),
    part("Error", task.error),
  ];
  const about = facts({
    Started: when(task.created_at),
    Changed: when(task.updated_at),
    "Record goes": when(task.expires_at),
    Lease: task.lease,
    Thread:
      task.continuation_id &&
      link(el("code", task.continuation_id), `threads/${task.continuation_id}`),
    User: userLink(task.user_id),
    "Task id": el("code", task.task_id),
  });
  return columns(content, "About this task", about, data("Metadata", task.metadata));
}
