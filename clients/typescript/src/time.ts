const UNITS: Record<string, number> = { ms: 1, "": 1e3, s: 1e3, m: 6e4, h: 36e5, d: 864e5 };

/** A duration in milliseconds. The server takes more forms, which count as a minute here. */
export function millis(duration: unknown): number {
  const found = /^([\d.]+) ?(ms|s|m|h|d|)$/.exec(String(duration));
  return found ? Number(found[1]) * UNITS[found[2]] : 60_000;
}

/** Ends early, and without an error, when the signal is aborted. */
export function pause(span: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal?.aborted ? 0 : span);
    signal?.addEventListener("abort", end);
  });
}

/** Lets a loop rest until there is something to do. */
export class Bell {
  #rung = new AbortController();

  ring(): void {
    this.#rung.abort();
  }

  /** Returns at once if it has been rung since the last wait. */
  async wait(most: number): Promise<void> {
    await pause(most, this.#rung.signal);
    this.#rung = new AbortController();
  }
}
