// The server sends a comment every 15 seconds.
const LONGEST_SILENCE = 40_000;

/** A reply's bytes, until it ends. It throws if it breaks off or stays silent. */
export async function* pieces(response: Response): AsyncGenerator<Uint8Array> {
  const reader = (response.body as ReadableStream<Uint8Array>).getReader();
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    for (;;) {
      const { value } = await new Promise<{ value?: Uint8Array }>((resolve, reject) => {
        timer = setTimeout(reject, LONGEST_SILENCE, new Error("The server has gone silent."));
        reader.read().then(resolve, reject);
      });
      clearTimeout(timer);
      if (!value) return;
      yield value;
    }
  } finally {
    clearTimeout(timer);
    reader.cancel().catch(() => {});
  }
}

export type Frame = { id?: string; event?: string; data?: string };

/** Server-sent events. It ends where the stream ends or breaks. */
export async function* frames(response: Response): AsyncGenerator<Frame> {
  const decoder = new TextDecoder();
  let unread = "";
  try {
    for await (const piece of pieces(response)) {
      unread += decoder.decode(piece, { stream: true });
      if (!piece.includes(10)) continue;
      const whole = unread.split("\n\n");
      unread = whole.pop() ?? "";
      for (const frame of whole) {
        yield Object.fromEntries(frame.split("\n").map((line) => line.split(/: (.*)/s)));
      }
    }
  } catch {}
}

/** Events that are being received already. Leaving a `for await` closes it, as `close` does. */
export type Stream<T> = AsyncIterable<T> & { close(): void };

export function closable<T>(events: AsyncIterable<T>, closing: AbortController): Stream<T> {
  return {
    close: () => closing.abort(),
    async *[Symbol.asyncIterator]() {
      try {
        yield* events;
      } catch (error) {
        if (!closing.signal.aborted) throw error;
      } finally {
        closing.abort();
      }
    },
  };
}
