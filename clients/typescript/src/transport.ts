import { ROUTES } from "./api.ts";
import { isError, ThreadkeepError } from "./errors.ts";
import { millis, pause } from "./time.ts";

export type Options = {
  /** An API key or an access token. */
  key?: string;
  /** For how many milliseconds a call is tried: 30,000 if omitted. */
  deadline?: number;
  fetch?: typeof fetch;
};

export type Content = string | Blob | Uint8Array | ReadableStream<Uint8Array>;

export type Call = {
  operation: keyof typeof ROUTES;
  path: (string | number)[];
  fields: Record<string, unknown>;
  /** For how many milliseconds the server may rightly be silent. */
  wait: number;
  content?: Content;
  headers?: Record<string, string>;
  signal?: AbortSignal;
};

// A replica answers within 4 seconds if its store is out.
const FIRST_PATIENCE = 10_000;
// An upload gets a millisecond more for so many bytes.
const SLOWEST_UPLOAD = 100;
const LONGEST_TIMER = 2 ** 31 - 1;
const NOT_SENT = ["ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN", "UND_ERR_CONNECT_TIMEOUT"];

type Setback = {
  failure: ThreadkeepError;
  mayHaveApplied: boolean;
  rest?: number;
  wasSlow?: boolean;
};

/** Sends a call to one replica after another, until one has served it. */
export class Transport {
  readonly #urls: string[];
  readonly #options: Options;
  #preferred: number;

  constructor(url: string | readonly string[], options: Options) {
    this.#urls = (typeof url === "string" ? url.split(",") : url).map((one) =>
      one.trim().replace(/\/+$/, ""),
    );
    if (
      !this.#urls.length ||
      !this.#urls.every((one) => /^https?:\/\/[^@]+$/.test(one) && URL.canParse(one))
    ) {
      throw new ThreadkeepError("invalid", "Each URL must be like http://localhost:7411.", "url");
    }
    if (options.key !== undefined && !/^[!-~]+$/.test(options.key.trim())) {
      throw new ThreadkeepError(
        "invalid",
        "The key is blank, or has characters that no key has.",
        "key",
      );
    }
    this.#options = options;
    this.#preferred = Math.floor(Math.random() * this.#urls.length);
  }

  /** `read` takes a successful reply. If it fails, the call is sent again. */
  async send<T>(call: Call, read: (response: Response) => Promise<T> | T): Promise<T> {
    const [target, init] = this.#build(call);
    const isOnce = call.content instanceof ReadableStream;
    const wait =
      call.wait +
      (isOnce ? LONGEST_TIMER : new Blob([(call.content as BlobPart) ?? ""]).size / SLOWEST_UPLOAD);
    let [end, unwaited] = [performance.now() + (this.#options.deadline ?? 30_000), wait];
    const [first, count] = [this.#preferred, this.#urls.length];
    for (let attempt = 1, patience = FIRST_PATIENCE, isInDoubt = false; ; attempt++) {
      const place = (first + attempt - 1) % count;
      const began = performance.now();
      const most = Math.min(Math.min(patience, Math.max(end - began, 100)) + wait, LONGEST_TIMER);
      const outcome = await this.#attempt(
        this.#urls[place] + target,
        { ...init, signal: call.signal },
        most,
        read,
      );
      if ("value" in outcome) {
        this.#preferred = place;
        return outcome.value;
      }
      if (this.#preferred === place) this.#preferred = (place + 1) % count;
      // Only the waiting that has been done puts the deadline off.
      const waited = Math.min(performance.now() - began, unwaited);
      [end, unwaited] = [end + waited, unwaited - waited];
      isInDoubt ||= outcome.mayHaveApplied;
      patience *= outcome.wasSlow ? 2 : 1;
      // Each replica is tried before there is a pause.
      const backoff =
        attempt % count ? 0 : Math.random() * Math.min(50 * 2 ** (attempt / count), 1000);
      const rest = backoff + (outcome.rest ?? 0);
      if (isOnce || performance.now() + rest >= end) {
        if (!isInDoubt || !ROUTES[call.operation][2]) throw outcome.failure;
        const message = `The write may or may not have applied. The last attempt: ${outcome.failure.message}`;
        throw new ThreadkeepError(
          "outcome_unknown",
          message,
          undefined,
          call.fields.idempotency_key as string,
        );
      }
      await pause(rest, call.signal);
    }
  }

  #build({ operation, path, fields, content, headers }: Call): [string, RequestInit] {
    const [method, route] = ROUTES[operation];
    const segments = path.map(segment);
    const target = route.replace(/\{\}/g, () => segments.shift() ?? segment(""));
    const { key } = this.#options;
    const own = { ...headers, ...(key && { Authorization: `Bearer ${key.trim()}` }) };
    if (content === undefined && method !== "GET" && method !== "DELETE") {
      return [
        target,
        {
          method,
          headers: { ...own, "Content-Type": "application/json" },
          body: JSON.stringify(fields),
        },
      ];
    }
    const given = Object.entries(fields).filter(([, value]) => value != null);
    const query = given.map(
      ([name, value]) =>
        `${name}=${encodeURIComponent(typeof value === "string" ? value : JSON.stringify(value))}`,
    );
    return [
      `${target}?${query.join("&")}`,
      { method, headers: own, body: content, duplex: "half" } as RequestInit,
    ];
  }

  async #attempt<T>(
    url: string,
    init: RequestInit,
    patience: number,
    read: (response: Response) => Promise<T> | T,
  ): Promise<{ value: T } | Setback> {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(), patience);
    const signal = init.signal ? AbortSignal.any([init.signal, late.signal]) : late.signal;
    try {
      const response = await (this.#options.fetch ?? fetch)(url, {
        ...init,
        signal,
        redirect: "manual",
      });
      return response.ok ? { value: await read(response) } : await refusal(response);
    } catch (error) {
      init.signal?.throwIfAborted();
      if (error instanceof ThreadkeepError) throw error;
      const code = (error as { cause?: { code?: string } }).cause?.code;
      const failure = new ThreadkeepError(
        "unavailable",
        `Threadkeep did not answer (${code ?? error}).`,
      );
      return {
        failure,
        mayHaveApplied: !NOT_SENT.includes(code ?? ""),
        wasSlow: late.signal.aborted,
      };
    } finally {
      clearTimeout(timer);
    }
  }
}

function segment(value: string | number): string {
  if (value == null || ["", ".", ".."].includes(String(value))) {
    throw new ThreadkeepError("invalid", `${JSON.stringify(value)} cannot be an id or a name.`);
  }
  return encodeURIComponent(value);
}

/** Throws what no other attempt could change. */
async function refusal(response: Response): Promise<Setback> {
  const told = (await response.json().catch(() => undefined))?.error;
  if (typeof told?.code !== "string") {
    const message = `Something other than Threadkeep answered, with the status ${response.status}.`;
    const failure = new ThreadkeepError("unavailable", message);
    if (response.status < 500) throw failure;
    return { failure, mayHaveApplied: true };
  }
  const failure = new ThreadkeepError(told.code, told.message, told.field, told.idempotency_key);
  if (!isError(failure, "unavailable", "outcome_unknown", "rate_limited")) throw failure;
  const rest = told.code === "rate_limited" ? millis(response.headers.get("Retry-After") ?? 1) : 0;
  return { failure, mayHaveApplied: told.code === "outcome_unknown", rest };
}
