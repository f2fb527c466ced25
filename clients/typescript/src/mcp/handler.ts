import {
  createMcpHandler,
  InMemoryServerEventBus,
  type ServerEvent,
  type ServerEventBus,
} from "@modelcontextprotocol/server";
import type { Threadkeep } from "../client.ts";

type Told = { method?: string; params?: { uri?: string } } | null;
type Arguments = Parameters<typeof createMcpHandler>;
type Options = Omit<NonNullable<Arguments[1]>, "bus">;
type Listening = { opened: Promise<unknown>; ending: AbortController };

const TOPIC = "mcp";
const METHODS: Record<ServerEvent["kind"], string> = {
  tools_list_changed: "notifications/tools/list_changed",
  prompts_list_changed: "notifications/prompts/list_changed",
  resources_list_changed: "notifications/resources/list_changed",
  resource_updated: "notifications/resources/updated",
};
const LISTS = ["tools_list_changed", "prompts_list_changed", "resources_list_changed"] as const;

/** One stream serves all of this process's subscribers. */
class Bus implements ServerEventBus {
  #keep: Threadkeep;
  #onError: (error: Error) => void;
  #local = new InMemoryServerEventBus();
  #sending: Promise<unknown> = Promise.resolve();
  #listening?: Listening;

  constructor(keep: Threadkeep, onError: (error: Error) => void) {
    this.#keep = keep;
    this.#onError = onError;
  }

  publish(change: ServerEvent): void {
    const params = "uri" in change ? { uri: change.uri } : undefined;
    const request = { topic: TOPIC, event: { method: METHODS[change.kind], params } };
    this.#sending = this.#sending.then(() => this.#keep.publish(request)).catch(this.#onError);
  }

  subscribe(listener: (event: ServerEvent) => void): () => void {
    this.listen();
    return this.#local.subscribe(listener);
  }

  /** `ending` is aborted as soon as a change may have been missed. */
  listen(): Listening {
    if (this.#listening?.ending.signal.aborted === false) return this.#listening;
    const ending = new AbortController();
    const opened = this.#keep.until(ending.signal).listen<Told>(TOPIC);
    opened
      .then((events) => this.#forward(events))
      .catch((error) => ending.signal.aborted || this.#onError(error))
      .finally(() => ending.abort());
    this.#listening = { opened, ending };
    return this.#listening;
  }

  async #forward(events: AsyncIterable<Told>): Promise<void> {
    for await (const told of events) {
      const kind = LISTS.find((kind) => METHODS[kind] === told?.method);
      const uri = told?.method === METHODS.resource_updated && told.params?.uri;
      if (kind) this.#local.publish({ kind });
      else if (uri) this.#local.publish({ kind: "resource_updated", uri });
    }
  }

  close(): void {
    this.#listening?.ending.abort();
  }
}

/**
 * The SDK's `createMcpHandler`, whose `notify` reaches the subscribers of every replica. A
 * subscription ends if it may have missed a change.
 */
export function createReplicatedHandler(
  keep: Threadkeep,
  makeServer: Arguments[0],
  options: Options = {},
): ReturnType<typeof createMcpHandler> {
  const bus = new Bus(keep, options.onerror ?? console.error);
  const handler = createMcpHandler(makeServer, { ...options, bus });
  return {
    ...handler,
    async fetch(request, given) {
      // The SDK refuses a subscription without this header.
      if (request.headers.get("Mcp-Method") !== "subscriptions/listen") {
        return handler.fetch(request, given);
      }
      const { opened, ending } = bus.listen();
      if (!(await opened.catch(() => false))) return new Response(null, { status: 503 });
      const reply = await handler.fetch(request, given);
      // Cancelling the SDK's stream is what ends its subscription.
      const { readable, writable } = new TransformStream();
      void reply.body
        ?.pipeTo(writable, { signal: ending.signal, preventAbort: true })
        .catch(() => writable.close())
        .catch(() => {});
      return reply.body ? new Response(readable, reply) : reply;
    },
    async close() {
      await handler.close();
      bus.close();
    },
  };
}
