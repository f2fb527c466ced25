import {
  createUIMessageStreamResponse,
  type ModelMessage,
  readUIMessageStream,
  type UIMessage,
  type UIMessageChunk,
} from "ai";
import type { Threadkeep } from "./client.ts";
import { isError, ThreadkeepError, unlessAbsent } from "./errors.ts";
import type { Run, RunOptions } from "./run.ts";
import type * as t from "./types.ts";

/** Gives the model's answer, as `toUIMessageStream` does. */
export type Answer = (asked: {
  /** The history, for `streamText`. */
  messages: ModelMessage[];
  /** For its `abortSignal`. */
  signal: AbortSignal;
}) => ReadableStream<UIMessageChunk> | Promise<ReadableStream<UIMessageChunk>>;

type Stored = { seq: number; message: UIMessage };

function isSame(one: UIMessage, other?: UIMessage): boolean {
  const text = (of?: UIMessage): string => JSON.stringify([of?.id, of?.parts, of?.metadata]);
  return text(one) === text(other);
}

/** One chat of the Vercel AI SDK, on any replica. Its thread is the one whose `key` is the chat's id. */
export class Chat {
  readonly #keep: Threadkeep;
  readonly #create: t.CreateThreadRequest;

  /** Give it a client that is confined to the user, since a browser chooses the id. */
  constructor(keep: Threadkeep, id: string, create: t.CreateThreadRequest = {}) {
    if (typeof id !== "string" || !id.trim())
      throw new ThreadkeepError("invalid", "The chat's id is blank.", "id");
    // Its repeats are told by their messages' ids.
    this.#keep = keep.afresh();
    this.#create = { ...create, key: id };
  }

  async #thread(): Promise<t.ListedThread | undefined> {
    return (await this.#keep.listThreads({ key: this.#create.key }).all())[0];
  }

  async #stored(thread: string): Promise<Stored[]> {
    const stored: Stored[] = [];
    for await (const { seq, id, role, parts, content, metadata } of this.#keep.turns(thread)) {
      // What a stop or a lapse has kept of an answer is plain text.
      const own =
        parts ??
        (typeof content === "string" && role !== "tool" && [{ type: "text", text: content }]);
      const message = {
        id: id ?? `turn-${seq}`,
        role,
        parts: own,
        ...(metadata != null && { metadata }),
      };
      if (own) stored.push({ seq: seq as number, message: message as UIMessage });
    }
    return stored;
  }

  /** The messages so far, without an answer that is still running. */
  async load<Message extends UIMessage = UIMessage>(): Promise<Message[]> {
    const thread = await this.#thread();
    const stored = thread ? await this.#stored(thread.thread_id) : [];
    return [...new Map(stored.map(({ message }) => [message.id, message as Message])).values()];
  }

  /**
   * Stores messages that did not come through `respond`. Those that are stored as they are change nothing.
   * The others replace what follows those, or else their own earlier selves and all after them.
   */
  async save(messages: readonly UIMessage[]): Promise<void> {
    const { thread, stored } = await this.#open(messages);
    const start = stored.findIndex((one) => messages.some(({ id }) => id === one.message.id));
    const rest = start < 0 ? [] : stored.slice(start);
    const differs = messages.findIndex((message, n) => !isSame(message, rest[n]?.message));
    if (differs >= 0) await this.#replace(thread, rest[differs]?.seq, messages.slice(differs));
  }

  async #open(
    messages: readonly UIMessage[],
  ): Promise<{ thread: t.CreatedThread; stored: Stored[] }> {
    const thread = await this.#keep.createThread(this.#create);
    const stored = await this.#stored(thread.thread_id);
    const roles = new Map(stored.map(({ message }) => [message.id, message.role]));
    if (messages.some(({ id, role }) => (roles.get(id) ?? role) !== role)) {
      throw new ThreadkeepError("invalid", "A message with this id has another role.", "messages");
    }
    return { thread, stored };
  }

  /** The old turns go only once the new ones are stored, so that a refusal or a crash loses none. */
  async #replace(
    { thread_id: thread, last_seq }: t.CreatedThread,
    fromSeq: number | undefined,
    turns: readonly UIMessage[],
  ): Promise<void> {
    const expected_seq = fromSeq && last_seq;
    await this.#keep.addTurn(thread, { turns, dialect: "ai_sdk", expected_seq });
    for (let seq = last_seq; fromSeq && seq >= fromSeq; seq--)
      await this.#keep.deleteTurn(thread, seq).catch(unlessAbsent("seq"));
  }

  /**
   * Answers a transport's POST, of whose messages only the last counts: a new question, one that is edited
   * or regenerated, or an answer with its tools' output. The answer goes on if the browser leaves.
   */
  async respond(
    body: { messages: UIMessage[] },
    answer: Answer,
    options: Omit<RunOptions, "format" | "answer"> = {},
  ): Promise<Response> {
    const last = body.messages?.at(-1);
    const refusal = new ThreadkeepError(
      "invalid",
      "The last message must be the user's, or a stored answer.",
      "messages",
    );
    if (!last || (last.role !== "user" && last.role !== "assistant")) throw refusal;
    if (options.on_busy === "interrupt") await this.stop();
    const { thread, stored } = await this.#open([last]);
    const known = stored.find(({ message }) => message.id === last.id);
    if (last.role === "assistant" && !known) throw refusal;
    if (known && isSame(last, known.message)) {
      const request = { to_seq: known.seq, expected_seq: thread.last_seq };
      await this.#keep.rewindThread(thread.thread_id, request);
    } else if (known) await this.#replace(thread, known.seq, [last]);
    const [begun, earlier] = [new Channel(), last.role === "assistant" ? last : undefined];
    await new Promise((started, failed) => {
      const write = (run: Run): Promise<void> => {
        started(undefined);
        return this.#write(run, answer, begun, earlier);
      };
      const running = this.#keep
        .thread(thread.thread_id)
        .run(known ? [] : last, { on_busy: "reject", ...options, format: "ai_sdk" }, write);
      running.then(started, failed);
      running.then(
        () => begun.end(),
        (error) => {
          if (!isError(error, "conflict")) console.error(error);
          begun.end(
            isError(error, "conflict")
              ? { type: "abort" }
              : { type: "error", errorText: "The answer broke off." },
          );
        },
      );
    });
    return createUIMessageStreamResponse({ stream: begun.stream });
  }

  async #write(run: Run, answer: Answer, browser: Channel, earlier?: UIMessage): Promise<void> {
    const [stream, all] = [
      await answer({ messages: run.messages as ModelMessage[], signal: run.signal }),
      new Channel(),
    ];
    const building = (async () => {
      let whole: UIMessage | undefined;
      for await (whole of readUIMessageStream({
        stream: all.stream,
        message: structuredClone(earlier),
      }));
      return whole;
    })();
    let hasFailed = false;
    try {
      for await (const given of stream.pipeThrough(
        new TransformStream<UIMessageChunk, UIMessageChunk>(),
        { signal: run.signal },
      )) {
        const ui =
          given.type === "start"
            ? { ...given, messageId: earlier?.id ?? given.messageId ?? crypto.randomUUID() }
            : given;
        hasFailed ||= ui.type === "error" || ui.type === "abort";
        run.write(
          ui.type === "text-delta" ? { text: ui.delta, ui: { ...ui, delta: undefined } } : { ui },
        );
        for (const channel of [browser, all]) channel.send(ui);
      }
    } finally {
      all.end();
    }
    const whole = await building;
    if (!whole?.parts.some((part) => part.type !== "step-start")) return;
    await run.finish(
      hasFailed
        ? { ...whole, metadata: { interrupted: "failed", ...(whole.metadata as object) } }
        : whole,
    );
    // The finished message has all of its earlier self.
    if (earlier)
      await this.#keep.deleteTurn(run.continuationId, run.history.last_seq).catch(() => {});
  }

  /** Answers a transport's `reconnectToStream`: the running answer from its start, or else 204. */
  async resume(): Promise<Response> {
    const thread = (await this.#thread())?.thread_id;
    // It follows first, so that an answer cannot end unseen in between.
    const events = thread ? await this.#keep.follow(thread) : undefined;
    const found = await this.#thread().catch((error) => {
      events?.close();
      throw error;
    });
    if (!events || !found?.run_id) {
      events?.close();
      return new Response(null, { status: 204 });
    }
    const browser = new Channel(() => events.close());
    const forward = async (): Promise<UIMessageChunk | undefined> => {
      for await (const { name, data } of events) {
        if (name === "run" && data.run_id === found.run_id && data.status !== "running") {
          return data.status === "finished" ? undefined : { type: "abort" };
        }
        const { ui, text } = (
          name === "chunk" && data.run_id === found.run_id ? data.chunk : {}
        ) as { ui?: UIMessageChunk; text?: string };
        if (ui) browser.send(ui.type === "text-delta" ? { ...ui, delta: text ?? "" } : ui);
      }
    };
    forward().then(
      (last) => browser.end(last),
      () => browser.end({ type: "error", errorText: "The answer could not be followed." }),
    );
    return createUIMessageStreamResponse({ stream: browser.stream });
  }

  /** Stops the running answer, wherever it runs, and keeps its text. False if there is none. */
  async stop(): Promise<boolean> {
    const thread = await this.#thread();
    if (!thread?.run_id) return false;
    return (await this.#keep.cancelRun(thread.thread_id, thread.run_id)).status === "cancelled";
  }
}

/** A stream whose writer does not mind if its reader has gone. */
class Channel {
  readonly stream: ReadableStream<UIMessageChunk>;
  #controller?: ReadableStreamDefaultController<UIMessageChunk>;

  constructor(onCancel?: () => void) {
    this.stream = new ReadableStream({
      start: (controller) => {
        this.#controller = controller;
      },
      cancel: () => {
        this.#controller = undefined;
        onCancel?.();
      },
    });
  }

  send(chunk: UIMessageChunk): void {
    this.#controller?.enqueue(chunk);
  }

  end(last?: UIMessageChunk): void {
    if (last) this.send(last);
    this.#controller?.close();
    this.#controller = undefined;
  }
}
