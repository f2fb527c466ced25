import {
  type CallToolResult,
  type ClientCapabilities,
  type InputRequests,
  type InputResponses,
  MissingRequiredClientCapabilityError,
} from "@modelcontextprotocol/server";
import type { TaskHandle } from "@modelcontextprotocol/server/ext/tasks";
import type { Threadkeep } from "../client.ts";
import { isError } from "../errors.ts";
import { Bell, millis, pause } from "../time.ts";
import type * as t from "../types.ts";

// Between two reports, and before a call is tried again.
const PAUSE_MILLIS = 100;
// Of any characters, so many fit into a status message.
const MESSAGE_CHARACTERS = 1024;
export const INTERNAL_ERROR = -32603;
const CAPABILITIES = {
  "elicitation/create": "elicitation",
  "sampling/createMessage": "sampling",
  "roots/list": "roots",
} as const;

/** Holds a task for the work that this process does, until that has ended or the task is lost. */
export class Worker implements TaskHandle {
  readonly taskId: string;
  /** Aborted when the work should stop. */
  readonly signal: AbortSignal;
  /** Aborted when the task is no longer held. */
  readonly released: AbortSignal;

  readonly #keep: Threadkeep;
  readonly #token: string;
  readonly #client?: ClientCapabilities;
  readonly #stopping = new AbortController();
  readonly #releasing = new AbortController();
  readonly #said = new Bell();
  readonly #heard = new Bell();
  readonly #responses = new Map<string, unknown>();
  #message?: string;
  #rounds = 0;
  #isAsking = false;

  constructor(keep: Threadkeep, task: t.CreatedTask, client?: ClientCapabilities) {
    [this.#keep, this.taskId, this.#token, this.#client] = [
      keep,
      task.task_id,
      task.token ?? "",
      client,
    ];
    this.released = this.#releasing.signal;
    this.signal = this.#stopping.signal;
    const [held, interval] = [keep.until(this.released), millis(task.lease) / 6];
    let after_revision = 0;
    void this.#hold(async () => {
      await pause(Math.min(PAUSE_MILLIS, interval));
      await this.#said.wait(interval);
      return held.reportProgress(this.taskId, {
        token: this.#token,
        status_message: this.#message,
      });
    });
    void this.#hold(async () => {
      const now = await held.getTask(this.taskId, { wait: 20, after_revision });
      // A replica that is stopping answers at once.
      if (now.revision === after_revision) await pause(PAUSE_MILLIS);
      after_revision = now.revision;
      return now;
    });
  }

  async #hold(step: () => Promise<t.Task>): Promise<void> {
    while (!this.released.aborted) {
      try {
        const task = await step();
        for (const [key, response] of Object.entries(task.input_responses))
          this.#responses.set(key, response);
        if (task.cancel_requested) this.#stopping.abort(new Error("The task has been cancelled."));
        if (task.status !== "working" && task.status !== "input_required") this.#release();
        this.#heard.ring();
      } catch (error) {
        if (isError(error, "conflict", "not_found")) this.#release();
        await pause(PAUSE_MILLIS, this.released);
      }
    }
  }

  #release(): void {
    this.#stopping.abort(new Error("The task has ended."));
    this.#releasing.abort();
    this.#said.ring();
    this.#heard.ring();
  }

  /** It is stored in the background. */
  async status(message: string): Promise<void> {
    this.#message = message.slice(0, MESSAGE_CHARACTERS);
    this.#said.ring();
  }

  async requireInput(requests: InputRequests): Promise<InputResponses> {
    const needed = Object.values(requests).map(({ method }) => CAPABILITIES[method]);
    const missing = needed.filter((name) => this.#client && !this.#client[name]);
    if (missing.length) {
      throw new MissingRequiredClientCapabilityError({
        requiredCapabilities: Object.fromEntries(missing.map((name) => [name, {}])),
      });
    }
    if (this.#isAsking) throw new Error("Ask for several inputs in one call of requireInput.");
    this.#isAsking = true;
    try {
      // A task asks a key only once, and a tool may do so in each round.
      const [keys, round] = [Object.keys(requests), ++this.#rounds];
      const input_requests = Object.fromEntries(
        keys.map((key) => [`${round}:${key}`, requests[key]]),
      );
      await this.#keep.reportProgress(this.taskId, { token: this.#token, input_requests });
      while (!keys.every((key) => this.#responses.has(`${round}:${key}`))) {
        this.signal.throwIfAborted();
        await this.#heard.wait(60_000);
      }
      return Object.fromEntries(
        keys.map((key) => [key, this.#responses.get(`${round}:${key}`)]),
      ) as InputResponses;
    } finally {
      this.#isAsking = false;
    }
  }

  async complete(result: CallToolResult): Promise<void> {
    await this.#finish({ result });
  }

  /** After a cancel, it ends the task as `cancelled`. */
  async fail({
    code,
    message,
    data,
  }: {
    code: number;
    message: string;
    data?: unknown;
  }): Promise<void> {
    await this.#finish(
      this.signal.aborted ? { cancelled: true } : { error: { code, message, data } },
    );
  }

  async #finish(outcome: Omit<t.FinishTaskRequest, "token">): Promise<void> {
    const own = { token: this.#token, status_message: this.#message };
    try {
      await this.#keep.finishTask(this.taskId, { ...own, ...outcome });
    } catch (cause) {
      if (isError(cause, "conflict", "not_found")) return;
      const error = {
        code: INTERNAL_ERROR,
        message: `The tool's result could not be stored. ${cause}`,
      };
      await this.#keep.finishTask(this.taskId, { ...own, error });
    } finally {
      this.#release();
    }
  }
}
