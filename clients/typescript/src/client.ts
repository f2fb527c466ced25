import { Api, ROUTES } from "./api.ts";
import { isError, ThreadkeepError, unlessAbsent } from "./errors.ts";
import { Once } from "./keys.ts";
import { Thread } from "./run.ts";
import { closable, frames, pieces, type Stream } from "./streams.ts";
import { millis, pause } from "./time.ts";
import { type Call, type Content, type Options, Transport } from "./transport.ts";
import type * as t from "./types.ts";

/** Give its `id` as `last_event_id` to go on from there. */
export type ThreadEvent = { id: string } & (
  | { name: "turn"; data: t.ConversationTurn }
  | { name: "run"; data: t.RunEvent }
  | { name: "chunk"; data: t.ChunkEvent }
  | { name: "changed"; data: t.ChangedEvent }
  | { name: "ended"; data: object }
);

type Scope = { user?: string; once?: Once; signal?: AbortSignal };

// How often an update is tried while others keep changing its value.
const UPDATES = 64;
// How often a download goes on after a break.
const RESUMPTIONS = 8;
// No value has this version.
const NO_VERSION = Number.MAX_SAFE_INTEGER;

/** The client. Make one and share it. */
export class Threadkeep extends Api {
  #transport: Transport;
  #scope: Scope = {};

  /** `url` is one replica's or several, as a list or between commas. */
  constructor(url: string | readonly string[] = "http://localhost:7411", options: Options = {}) {
    super();
    this.#transport = new Transport(url, options);
  }

  #with(scope: Scope): Threadkeep {
    const other = new Threadkeep();
    other.#transport = this.#transport;
    other.#scope = { ...this.#scope, ...scope };
    return other;
  }

  /** The user to whom it is confined. */
  get userId(): string | undefined {
    return this.#scope.user;
  }

  /** The same client, confined to one user. It refuses a blank one, null and undefined. */
  user(userId: string | null | undefined): Threadkeep {
    return this.#with({ user: this.#ownUser(userId) });
  }

  #ownUser(user: unknown): string {
    if (typeof user !== "string" || !user.trim()) {
      throw new ThreadkeepError(
        "invalid",
        "The user is blank or missing; name the user.",
        "user_id",
      );
    }
    if ((this.userId ?? user) !== user) {
      throw new ThreadkeepError("forbidden", "This client is confined to another user.", "user_id");
    }
    return user;
  }

  /** The same client for one attempt at some work. Under one `key`, its writes apply once. */
  once(key: string): Threadkeep {
    if (!key.trim()) throw new ThreadkeepError("invalid", "The key is blank.", "key");
    return this.#with({ once: new Once(key) });
  }

  /** @internal The same client without `once`. */
  afresh(): Threadkeep {
    return this.#with({ once: undefined });
  }

  /** The same client, whose calls end when this is aborted. A write may have applied by then. */
  until(signal: AbortSignal): Threadkeep {
    return this.#with({ signal: AbortSignal.any([signal, this.#scope.signal ?? signal]) });
  }

  #repeatableKey(...write: unknown[]): Promise<string> | undefined {
    return this.#scope.once?.keyFor([this.userId, ...write]);
  }

  /** The thread with this id or, if that is missing or empty, one that its first run makes. */
  thread(continuationId?: string | null, create: t.CreateThreadRequest = {}): Thread {
    // A run is cancelled in the store when the signal is aborted, which takes more calls.
    const keep = this.#with({ signal: undefined });
    const keyFor = (...write: unknown[]): Promise<string> | undefined =>
      this.#repeatableKey(...write);
    return new Thread(
      { keep, create, keyFor, signal: this.#scope.signal },
      continuationId || undefined,
    );
  }

  async #prepare(operation: Call["operation"], path: Call["path"], request: object): Promise<Call> {
    const fields: Call["fields"] = { ...request };
    const [, , , takesKey, takesUser] = ROUTES[operation];
    if (operation === "erase_user") this.#ownUser(path[0]);
    if (takesUser && (this.userId || "user_id" in fields)) {
      fields.user_id = this.#ownUser("user_id" in fields ? fields.user_id : this.userId);
    }
    if (takesKey) {
      fields.idempotency_key ||=
        (await this.#repeatableKey(operation, path, fields)) ?? crypto.randomUUID();
    }
    if (operation === "create_task") fields.token ||= crypto.randomUUID();
    const wait = millis(fields.on_busy === "wait" ? (fields.lease ?? 30) : (fields.wait ?? 0));
    return { operation, path, fields, wait, signal: this.#scope.signal };
  }

  /** Calls an operation by its name. For a list, that gives one page. */
  async call<T>(operation: Call["operation"], path: Call["path"], request: object): Promise<T> {
    return this.#transport.send(await this.#prepare(operation, path, request), (reply) =>
      reply.json(),
    );
  }

  /** All of a thread's turns, the oldest first. */
  async *turns(continuationId: string, afterSeq = 0): AsyncGenerator<t.ConversationTurn> {
    for (let after_seq = afterSeq; ; ) {
      const page = await this.getThread(continuationId, { after_seq, limit: 1000 });
      yield* page.turns;
      if (!page.has_more) return;
      after_seq = page.turns.at(-1)?.seq as number;
    }
  }

  /**
   * Replaces a value by what `update` makes of it, and gives that. No other write comes in between: if
   * one did, `update` is called again. It gets undefined if the value is not set.
   */
  async updateState<T>(
    sessionId: string,
    key: string,
    update: (old: T | undefined) => T,
  ): Promise<T> {
    const repeatable = await this.#repeatableKey("update_state", sessionId, key);
    const idempotency_key = repeatable ?? crypto.randomUUID();
    const given = { idempotency_key, computed: Boolean(repeatable) };
    const set = (value: unknown, expected_version: number): Promise<t.StateValue | undefined> =>
      this.setState(sessionId, key, { ...given, value, expected_version }).catch((error) => {
        if (!isError(error, "conflict") || error.field !== "expected_version") throw error;
        return undefined;
      });
    for (let attempt = 0; attempt < UPDATES; attempt++) {
      const found = await this.getState(sessionId, key).catch(unlessAbsent("key"));
      // A write that cannot apply gets the value of an earlier attempt, if there was one.
      const earlier = repeatable && (await set(null, NO_VERSION));
      const stored = earlier || (await set(update(found?.value as T), found?.version ?? 0));
      if (stored) return stored.value as T;
      await pause(Math.random() * 5 * 2 ** Math.min(attempt, 6));
    }
    throw new ThreadkeepError("conflict", "The value kept changing, and was not updated.", "key");
  }

  /** Writes a file. A stream is sent only once, so prefer a `Blob`, such as Node's `openAsBlob` gives. */
  async uploadArtifact(
    sessionId: string,
    name: string,
    content: Content,
    request: t.UploadArtifactRequest = {},
  ): Promise<t.Artifact> {
    const upload = async (keep: Threadkeep): Promise<t.Artifact> => {
      const call = await keep.#prepare("upload_artifact", [sessionId, name], request);
      return this.#transport.send({ ...call, content }, (reply) => reply.json());
    };
    if (content instanceof ReadableStream || request.idempotency_key) return upload(this.afresh());
    return upload(this).catch((error) => {
      if (!isError(error, "conflict") || error.field !== "idempotency_key") throw error;
      // A repeat of the work has come to other bytes.
      return upload(this.afresh());
    });
  }

  /** A file's bytes. After a break it goes on from there, with the same version. */
  async *downloadArtifact(
    sessionId: string,
    name: string,
    request: t.DownloadArtifactRequest = {},
  ): AsyncGenerator<Uint8Array> {
    const call = await this.#prepare("download_artifact", [sessionId, name], request);
    for (let attempt = 0, read = 0; attempt < RESUMPTIONS; attempt++) {
      const reply = await this.#transport.send(call, (reply) => reply);
      try {
        for await (const piece of pieces(reply)) {
          read += piece.length;
          yield piece;
        }
        return;
      } catch {
        call.fields.expected_version = reply.headers.get("ETag")?.replace(/\D/g, "");
        call.headers = { Range: `bytes=${read}-` };
      }
    }
    throw new ThreadkeepError("unavailable", "The download kept breaking off.");
  }

  /** A thread's events from now on, until it ends. None is missed if a replica stops. */
  async follow(
    continuationId: string,
    request: t.FollowThreadRequest = {},
  ): Promise<Stream<ThreadEvent>> {
    const closing = new AbortController();
    const call = await this.until(closing.signal).#prepare(
      "follow_thread",
      [continuationId],
      request,
    );
    const open = (): Promise<Response> => this.#transport.send(call, (reply) => reply);
    async function* events(first: Response): AsyncGenerator<ThreadEvent> {
      for (let reply = first; ; reply = await pause(Math.random() * 200).then(open)) {
        for await (const { id, event, data } of frames(reply)) {
          call.fields.last_event_id = id ?? call.fields.last_event_id;
          if (data) yield { id, name: event, data: JSON.parse(data) } as ThreadEvent;
          if (event === "ended") return;
        }
      }
    }
    return closable(events(await open()), closing);
  }

  /** A topic's events from now on. It throws `unavailable` when it may have missed one. */
  async listen<T = unknown>(topic: string): Promise<Stream<T>> {
    const closing = new AbortController();
    const call = await this.until(closing.signal).#prepare("listen", [], { topic });
    async function* events(reply: Response): AsyncGenerator<T> {
      for await (const { data } of frames(reply)) if (data) yield JSON.parse(data);
      call.signal?.throwIfAborted();
      throw new ThreadkeepError(
        "unavailable",
        "The stream has ended, and events may have been missed.",
      );
    }
    return closable(events(await this.#transport.send(call, (reply) => reply)), closing);
  }
}
