type Page<T> = { items: T[]; next_cursor: string | null; hint?: string | null };

/** Every item of a list, which fetches its next page by itself. Its `limit` is the size of a page. */
export class Pages<T> implements AsyncIterable<T> {
  /** Why the pages so far may lack what you expect. */
  hint?: string;
  readonly #fetch: (request: object) => Promise<Page<T>>;
  readonly #request: object;

  constructor(fetch: (request: object) => Promise<Page<T>>, request: object) {
    this.#fetch = fetch;
    this.#request = request;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<T> {
    for (let request: object | undefined = this.#request; request; ) {
      const page: Page<T> = await this.#fetch(request);
      this.hint = page.hint ?? this.hint;
      request = page.next_cursor ? { ...this.#request, cursor: page.next_cursor } : undefined;
      yield* page.items;
    }
  }

  async all(): Promise<T[]> {
    const items: T[] = [];
    for await (const item of this) items.push(item);
    return items;
  }
}
