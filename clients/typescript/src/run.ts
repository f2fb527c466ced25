import type { Api } from "./api.ts";
import { isError, unlessAbsent } from "./errors.ts";
import { Bell, millis, pause } from "./time.ts";
import type * as t from "./types.ts";

type Turn = Record<string, unknown>;

/** A user's text, a turn or some turns. */
export type Question = string | object | readonly object[];

export type RunOptions = t.HistoryOptions & {
  /** More fields for the answer's turn, such as its `model_name`. */
  answer?: object;
  /** How soon the run lapses if this process dies: 15 seconds if omitted. */
  lease?: string | number;
  /** If another run holds the thread: `wait` if omitted, for up to 10 minutes. */
  on_busy?: t.StartRunRequest["on_busy"];
};

type Setting = {
  keep: Api;
  create: t.CreateThreadRequest;
  keyFor: (...write: unknown[]) => Promise<string> | undefined;
  signal?: AbortSignal;
};

const DEFAULT_LEASE = 15;
// After one batch of chunks, the next is gathered for this long.
const BATCH_MILLIS = 40;
const BATCH_CHUNKS = 1000;
// A writer with nothing to say hears of a cancel this soon.
const RENEWAL_MILLIS = 1000;
// For how long a question waits for the answer before it.
const BUSY_MILLIS = 600_000;

export class Thread {
  continuationId?: string;
  readonly #setting: Setting;

  constructor(setting: Setting, continuationId?: string) {
    this.#setting = setting;
    this.continuationId = continuationId;
  }

  /**
   * One exchange. It holds the thread while `write` gives the answer, and then stores that. An exception
   * cancels the run. If this repeats an exchange that has its answer, `write` is not called.
   */
  async run(question: Question, options: RunOptions, write: (run: Run) => unknown): Promise<Run> {
    const { keep, create, keyFor, signal } = this.#setting;
    const { answer, lease = DEFAULT_LEASE, on_busy = "wait", ...history } = options;
    const turns =
      typeof question === "string" ? [{ role: "user", content: question }] : [question].flat();
    const repeatable = await keyFor("run", this.continuationId, turns);
    const key = repeatable ?? crypto.randomUUID();
    this.continuationId ??= (await keep.createThread(create)).continuation_id;
    for (let attempt = 0; ; attempt++) {
      const idempotency_key = `${key}:${attempt}`;
      const request = { turns: attempt ? [] : turns, history, lease, on_busy, idempotency_key };
      const started = await this.#start(this.continuationId, request);
      if (!started) continue;
      const askedBefore = attempt ? turns : [];
      const plan = { answer, lease, history, key: idempotency_key, signal, askedBefore };
      const run = new Run(keep, started, plan);
      if (await run.take(repeatable !== undefined, write)) return run;
    }
  }

  /**
   * Nothing if the run under this key was broken off, and has been cleared away. The waiting is done
   * here, since a start that is under way cannot be called off.
   */
  async #start(thread: string, request: t.StartRunRequest): Promise<t.StartedRun | undefined> {
    const { keep, signal } = this.#setting;
    const [waits, end] = [request.on_busy === "wait", performance.now() + BUSY_MILLIS];
    for (let rest = 100; ; rest = Math.min(rest * 2, 1000)) {
      signal?.throwIfAborted();
      try {
        return await keep.startRun(thread, waits ? { ...request, on_busy: "reject" } : request);
      } catch (error) {
        if (!isError(error, "conflict")) throw error;
        if (error.field === "idempotency_key") return;
        if (!waits || performance.now() > end) throw error;
      }
      await pause(Math.random() * rest, signal);
    }
  }
}

type Plan = {
  answer?: object;
  lease: string | number;
  history: t.HistoryOptions;
  key: string;
  signal?: AbortSignal;
  /** The question, if it is an earlier attempt that has added it. */
  askedBefore: object[];
};

export class Run {
  readonly continuationId: string;
  readonly runId: string;
  /** The thread up to and with the question. */
  history!: t.History;
  text = "";
  /** The answer is that of an earlier attempt. */
  replayed = false;
  /** If so, its turn. */
  answer?: t.ConversationTurn;
  /** Aborted when the run has been cancelled, here or elsewhere. Give it to the model's client. */
  readonly signal: AbortSignal;

  readonly #keep: Api;
  readonly #started: t.StartedRun;
  readonly #plan: Plan;
  readonly #lost = new AbortController();
  readonly #bell = new Bell();
  readonly #unsent: Turn[] = [];
  #sending: Promise<void> = Promise.resolve();
  #offset = 0;
  /** How much of the text a stored turn stands for. */
  #covered = 0;
  #isOpen = false;
  #isFinishing = false;

  constructor(keep: Api, started: t.StartedRun, plan: Plan) {
    [this.#keep, this.#started, this.#plan] = [keep, started, plan];
    [this.continuationId, this.runId] = [started.continuation_id, started.run_id];
    this.signal = AbortSignal.any([this.#lost.signal, plan.signal ?? this.#lost.signal]);
  }

  /** Cast them to the type that your model's client has for the history's `format`. */
  get messages(): unknown[] {
    return this.history.messages ?? [];
  }

  /** Adds text, or any object, for followers to see. After a cancel it throws `conflict`. */
  write(chunk: string | object): void {
    this.#check();
    const last = this.#unsent.at(-1);
    const own: Turn = typeof chunk === "string" ? { text: chunk } : { ...chunk };
    this.text += own.text ?? "";
    if (typeof chunk === "string" && last && Object.keys(last).join() === "text")
      last.text += chunk;
    else this.#unsent.push(own);
    this.#bell.ring();
  }

  /** Stores turns and goes on, as a tool loop does. An assistant's stands for the text so far. */
  async add(...turns: object[]): Promise<void> {
    await this.#flush();
    await this.#keep.addTurn(this.continuationId, {
      turns,
      run_id: this.runId,
      idempotency_key: crypto.randomUUID(),
    });
    if (turns.some((turn) => ["assistant", "model"].includes((turn as Turn).role as string))) {
      this.#covered = this.text.length;
    }
  }

  /** Stores these turns as the answer, in place of the text, and ends the run. */
  async finish(...turns: object[]): Promise<void> {
    await this.#flush();
    this.#isFinishing = true;
    const content = this.text.slice(this.#covered);
    this.text ||= textOf(turns.at(-1) as Turn);
    if (!turns.length && content && this.#plan.answer)
      turns.push({ role: "assistant", content, ...this.#plan.answer });
    await this.#keep.finishRun(this.continuationId, this.runId, {
      turns,
      idempotency_key: `${this.#plan.key}:end`,
    });
    this.#isOpen = false;
  }

  /** @internal False if the run was another attempt's, which has left no answer. */
  async take(mayHaveRivals: boolean, write: (run: Run) => unknown): Promise<boolean> {
    let { status, history } = this.#started;
    this.#isOpen = status === "running" && (!mayHaveRivals || (await this.#claim()));
    if (!this.#isOpen && !(await this.#awaitRival())) return false;
    void this.#pump();
    try {
      this.signal.throwIfAborted();
      if (this.#isOpen && !(await this.#endsInQuestion())) {
        await this.add(...this.#plan.askedBefore);
        history = undefined;
      }
      this.history =
        history ??
        (await this.#keep.buildConversationHistory(this.continuationId, this.#plan.history));
      if (this.#isOpen) await write(this);
      if (this.#isOpen) await this.finish();
      return true;
    } catch (error) {
      // A model's client throws an error of its own when the signal is aborted.
      throw this.signal.aborted ? this.signal.reason : error;
    } finally {
      const wasOpen = this.#isOpen;
      this.#isOpen = false;
      this.#bell.ring();
      // If this fails too, the run lapses.
      if (wasOpen)
        await this.#send()
          .catch(() => {})
          .then(() => this.#keep.cancelRun(this.continuationId, this.runId))
          .catch(() => {});
    }
  }

  async #endsInQuestion(): Promise<boolean> {
    const question = this.#plan.askedBefore.at(-1);
    if (!question) return true;
    const { turns } = await this.#keep.getThread(this.continuationId, { order: "desc", limit: 1 });
    return Object.entries(question).every(
      ([field, value]) => JSON.stringify(value) === JSON.stringify(turns[0]?.[field]),
    );
  }

  /** A start's reply does not tell a retry from a rival. The first chunk does. */
  async #claim(): Promise<boolean> {
    try {
      const chunks = [{ writer: crypto.randomUUID() }];
      this.#offset = (
        await this.#keep.addChunks(this.continuationId, this.runId, { offset: 0, chunks })
      ).offset;
      return true;
    } catch (error) {
      if (isError(error, "conflict")) return false;
      throw error;
    }
  }

  /** Whether another attempt has stored its answer. What it left of one is deleted. */
  async #awaitRival(): Promise<boolean> {
    const [keep, thread] = [this.#keep, this.continuationId];
    const read = (): Promise<t.Run | undefined> =>
      keep.getRun(thread, this.runId).catch(unlessAbsent("run_id"));
    let run = await read();
    for (; run?.status === "running"; run = await pause(200).then(read))
      this.signal.throwIfAborted();
    const seq = run?.seq;
    const page = seq ? await keep.getThread(thread, { after_seq: seq - 1, limit: 1 }) : undefined;
    const turn = page?.turns.find((turn) => turn.seq === seq);
    if (run?.status === "finished") {
      [this.replayed, this.answer, this.text] = [true, turn, run.text || textOf(turn)];
    } else if (seq && (turn?.metadata as Turn | undefined)?.interrupted) {
      await keep.deleteTurn(thread, seq).catch((error) => {
        if (!isError(error, "conflict", "not_found")) throw error;
      });
    }
    return this.replayed;
  }

  #check(): void {
    this.signal.throwIfAborted();
    if (!this.#isOpen) throw new Error("This run is not open.");
  }

  /** One batch after another. Once one has failed, so do all that follow. */
  #send(): Promise<void> {
    this.#sending = this.#sending.then(async () => {
      const chunks = this.#unsent.splice(0, BATCH_CHUNKS);
      await this.#keep.addChunks(this.continuationId, this.runId, { offset: this.#offset, chunks });
      this.#offset += chunks.length;
    });
    return this.#sending;
  }

  async #flush(): Promise<void> {
    this.#check();
    while (this.#unsent.length) await this.#send();
    await this.#sending;
  }

  async #pump(): Promise<void> {
    try {
      for (; this.#isOpen; await pause(BATCH_MILLIS)) {
        await this.#bell.wait(Math.min(millis(this.#plan.lease) / 6, RENEWAL_MILLIS));
        if (this.#isOpen) await this.#send();
      }
    } catch (error) {
      // A renewal may have come just after the finish.
      if (!this.#isFinishing) this.#lost.abort(error);
    }
  }
}

function textOf(turn?: Turn): string {
  const content = turn?.content ?? turn?.parts ?? "";
  return Array.isArray(content)
    ? content.map((part) => (part.type === "reasoning" ? "" : (part.text ?? ""))).join("")
    : String(content);
}
