import {
  type InputResponses,
  isSpecType,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import type {
  CreateTaskParams,
  DetailedTask,
  Task,
  TaskAccess,
  TaskHandle,
  TaskStore,
} from "@modelcontextprotocol/server/ext/tasks";
import type { Threadkeep } from "../client.ts";
import { isError } from "../errors.ts";
import { millis } from "../time.ts";
import type * as t from "../types.ts";
import { Worker } from "./worker.ts";

const POLL_MILLIS = 500;
const ANSWERS: Record<string, (value: unknown) => boolean> = {
  "elicitation/create": isSpecType.ElicitResult,
  "sampling/createMessage": isSpecType.CreateMessageResultWithTools,
  "roots/list": isSpecType.ListRootsResult,
};

/** The SDK's `TaskStore`. A task's principal is its user, and its `context` a request to create it. */
export class ThreadkeepTaskStore implements TaskStore {
  readonly #keep: Threadkeep;
  readonly #unclaimed = new Map<string, Worker>();

  constructor(keep: Threadkeep) {
    this.#keep = keep;
  }

  #of({ principal }: TaskAccess): Threadkeep {
    return principal === undefined ? this.#keep : this.#keep.user(principal);
  }

  async create(params: CreateTaskParams): Promise<Task> {
    const { name, continuation_id, lease, idempotency_key, ...metadata } = params.context ?? {};
    const ttl = params.ttlMs === null ? "36500d" : `${Math.ceil(params.ttlMs)}ms`;
    const request = {
      name,
      continuation_id,
      lease,
      idempotency_key,
      metadata,
      ttl,
    } as t.CreateTaskRequest;
    const task = await this.#of(params).createTask(request);
    if (task.created) {
      const worker = new Worker(this.#of(params), task, params.clientCapabilities);
      this.#unclaimed.set(task.task_id, worker);
      worker.released.addEventListener("abort", () => this.#unclaimed.delete(task.task_id));
    }
    return { ...heading(task), pollIntervalMs: params.pollIntervalMs ?? POLL_MILLIS };
  }

  /** The writer's side of a task, once. It is undefined if another call has made the task under its key. */
  handle(taskId: string): TaskHandle | undefined {
    const worker = this.#unclaimed.get(taskId);
    this.#unclaimed.delete(taskId);
    return worker;
  }

  async #find(taskId: string, access: TaskAccess): Promise<t.Task | undefined> {
    const keep = this.#of(access);
    const task = await keep.getTask(taskId).catch((error) => {
      if (!isError(error, "not_found", "invalid")) throw error;
    });
    // A client with no user would reach anyone's by its id.
    return task && (task.user_id ?? undefined) === keep.userId ? task : undefined;
  }

  async get(taskId: string, access: TaskAccess = {}): Promise<DetailedTask | undefined> {
    const task = await this.#find(taskId, access);
    if (!task) return undefined;
    // A worker that is no MCP server may have stored any JSON.
    const isWhole = task.result === undefined || task.result?.constructor === Object;
    const result = isWhole
      ? task.result
      : { content: [{ type: "text", text: JSON.stringify(task.result) }] };
    return {
      ...heading(task),
      inputRequests: task.input_requests,
      result,
      error: task.error,
    } as DetailedTask;
  }

  async update(
    taskId: string,
    responses: InputResponses,
    access: TaskAccess = {},
  ): Promise<boolean> {
    const task = await this.#find(taskId, access);
    for (const [key, request] of Object.entries(task?.input_requests ?? {})) {
      const fits = ANSWERS[(request as { method: string }).method];
      if (Object.hasOwn(responses, key) && fits?.(responses[key]) === false) {
        throw new ProtocolError(
          ProtocolErrorCode.InvalidParams,
          `The answer to ${key} does not fit its request.`,
        );
      }
    }
    if (task) await this.#of(access).sendInput(taskId, { input_responses: responses });
    return task !== undefined;
  }

  async cancel(taskId: string, access: TaskAccess = {}): Promise<boolean> {
    const task = await this.#find(taskId, access);
    if (task) await this.#of(access).cancelTask(taskId);
    return task !== undefined;
  }
}

function heading(task: t.Task): Task {
  return {
    taskId: task.task_id,
    status: task.status,
    statusMessage: task.status_message ?? undefined,
    createdAt: task.created_at,
    lastUpdatedAt: task.updated_at,
    ttlMs: millis(task.ttl),
    pollIntervalMs: POLL_MILLIS,
  };
}
