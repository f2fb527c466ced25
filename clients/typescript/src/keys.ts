/** Idempotency keys for work that may be done again from its start, such as a tool call. */
export class Once {
  readonly #key: string;
  readonly #seen = new Map<string, number>();

  constructor(key: string) {
    this.#key = key;
  }

  /** By content and not by position, since a repeat may skip what is done. */
  async keyFor(write: unknown[]): Promise<string> {
    const text = JSON.stringify([this.#key, write]);
    const count = (this.#seen.get(text) ?? 0) + 1;
    this.#seen.set(text, count);
    return `${await digest(text)}-${count}`;
  }
}

export async function digest(text: string): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(hash, 0, 16), (byte) => byte.toString(16).padStart(2, "0")).join(
    "",
  );
}
