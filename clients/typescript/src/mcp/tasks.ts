import {
  type CallToolResult,
  type InputRequests,
  type InputResponses,
  ProtocolError,
  type ServerContext,
} from "@modelcontextprotocol/server";
import {
  declaresTasksExtension,
  type TaskHandle,
  TasksExtension,
} from "@modelcontextprotocol/server/ext/tasks";
import type { Threadkeep } from "../client.ts";
import { digest } from "../keys.ts";
import { forRound, keyOf, type Progress, progressOf } from "./call.ts";
import { ThreadkeepTaskStore } from "./store.ts";
import { INTERNAL_ERROR } from "./worker.ts";

export type TaskOptions = {
  /** The tool's name. */
  name: string;
  /** The call's. Its key cannot then be used with others. */
  arguments?: unknown;
  /** How long the task lives, with its result: 24 hours if omitted. */
  ttlMs?: number;
  /** How soon it fails when its process has died: 30 seconds if omitted. */
  lease?: string | number;
  /** Refuse a client that does not have the extension. Otherwise it gets an ordinary call. */
  required?: boolean;
};

/** What a tool hears and says while it runs. */
export type TaskTool = Pick<TaskHandle, "signal" | "requireInput"> & {
  /** Confined to the call's user. Its calls end with the task, and under a key its writes apply once. */
  keep: Threadkeep;
  progress: Progress;
};

function subject({ http }: ServerContext): string | undefined {
  const sub = http?.authInfo?.extra?.sub;
  // The client's id is no stand-in: all of its users would be one.
  if (http?.authInfo && sub == null)
    throw new ProtocolError(INTERNAL_ERROR, "The token has no `extra.sub`. Give Tasks a `user`.");
  return sub?.toString();
}

/** The SDK's tasks extension on Threadkeep. Make one, and give it to each server in `extensions`. */
export class Tasks extends TasksExtension {
  declare readonly store: ThreadkeepTaskStore;
  readonly #keepOf: (context: ServerContext) => Threadkeep;

  /**
   * `user` names a request's user, and may not leave that blank. Without it, the user is the subject of
   * the request's access token, if there is one.
   */
  constructor(
    keep: Threadkeep,
    { user }: { user?: (context: ServerContext) => string | null | undefined } = {},
  ) {
    const keepOf = (context: ServerContext): Threadkeep =>
      user || subject(context) !== undefined ? keep.user((user ?? subject)(context)) : keep;
    super(new ThreadkeepTaskStore(keep), {
      defaultPollIntervalMs: 500,
      principal: (context) => keepOf(context).userId,
    });
    this.#keepOf = keepOf;
  }

  /** Runs `work` as a task in this process, and gives what the tool has to return. */
  async run(
    context: ServerContext,
    options: TaskOptions,
    work: (task: TaskTool) => Promise<CallToolResult>,
  ): Promise<CallToolResult> {
    const { name, lease, ttlMs, required } = options;
    const [key, own] = [keyOf(context), this.#keepOf(context)];
    const keepUntil = (signal: AbortSignal): Threadkeep => forRound(own, context).until(signal);
    if (!required && !declaresTasksExtension(context)) {
      const { signal } = context.mcpReq;
      const requireInput = (requests: InputRequests): Promise<InputResponses> =>
        askDirectly(context, requests);
      return work({ signal, requireInput, keep: keepUntil(signal), progress: progressOf(context) });
    }
    const call_digest = await digest(JSON.stringify([options.arguments]));
    const reply = await this.create(context, {
      ttlMs,
      context: { name, lease, idempotency_key: key, call_digest },
    });
    const task = this.store.handle(reply.taskId);
    if (task) settle(task, keepUntil(task.signal), work).catch(console.error);
    return reply;
  }
}

async function settle(
  task: TaskHandle,
  keep: Threadkeep,
  work: (task: TaskTool) => Promise<CallToolResult>,
): Promise<void> {
  const progress: Progress = (done, total, message) => {
    const count = total === undefined ? `${done}` : `${done} of ${total}`;
    return task.status(message ? `${message} (${count})` : count);
  };
  let result: CallToolResult;
  try {
    result = await work({
      signal: task.signal,
      requireInput: (requests) => task.requireInput(requests),
      keep,
      progress,
    });
  } catch (error) {
    const message = error instanceof Error ? error.message : String(error);
    if (error instanceof ProtocolError) return task.fail(error);
    if (task.signal.aborted) return task.fail({ code: INTERNAL_ERROR, message });
    // As the SDK has it for any tool that throws.
    result = { isError: true, content: [{ type: "text", text: message }] };
  }
  return task.complete(result);
}

/** Only a revision before 2026-07-28 lets a server do so. */
async function askDirectly(
  context: ServerContext,
  requests: InputRequests,
): Promise<InputResponses> {
  const responses: InputResponses = {};
  for (const [key, request] of Object.entries(requests))
    responses[key] = (await context.mcpReq.send(request)) as InputResponses[string];
  return responses;
}
