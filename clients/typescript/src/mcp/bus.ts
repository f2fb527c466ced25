import {
  InMemoryServerEventBus,
  type ServerEvent,
  type ServerEventBus,
} from "@modelcontextprotocol/server";
import type { Threadkeep } from "../client.ts";
import type { Stream } from "../streams.ts";
import { pause } from "../time.ts";

type Told = { method?: string; params?: { uri?: string } } | null;

const TOPIC = "mcp";
const METHODS: Record<ServerEvent["kind"], string> = {
  tools_list_changed: "notifications/tools/list_changed",
  prompts_list_changed: "notifications/prompts/list_changed",
  resources_list_changed: "notifications/resources/list_changed",
  resource_updated: "notifications/resources/updated",
};
const LISTS = ["tools_list_changed", "prompts_list_changed", "resources_list_changed"] as const;

/**
 * The `bus` for `createMcpHandler`, which is listening when it is returned. After a break it tells its
 * subscribers that every list has changed, so that they read afresh.
 */
export async function openBus(
  keep: Threadkeep,
  onError: (error: unknown) => void = console.error,
): Promise<ServerEventBus & { close(): void }> {
  const [local, closing] = [new InMemoryServerEventBus(), new AbortController()];
  const listen = (): Promise<Stream<Told>> => keep.until(closing.signal).listen<Told>(TOPIC);
  const forward = async (first: Stream<Told>): Promise<void> => {
    for (
      let events: Stream<Told> | undefined = first;
      !closing.signal.aborted;
      events = undefined
    ) {
      try {
        events ??= await listen();
        if (events !== first) for (const kind of LISTS) local.publish({ kind });
        for await (const told of events) {
          const kind = LISTS.find((kind) => METHODS[kind] === told?.method);
          const uri = told?.method === METHODS.resource_updated && told.params?.uri;
          if (kind) local.publish({ kind });
          else if (uri) local.publish({ kind: "resource_updated", uri });
        }
      } catch (error) {
        if (!closing.signal.aborted && !events) onError(error);
        await pause(events ? 50 : 1000, closing.signal);
      }
    }
  };
  void forward(await listen());
  let sending: Promise<unknown> = Promise.resolve();
  return {
    publish(change) {
      const event = {
        method: METHODS[change.kind],
        params: "uri" in change ? { uri: change.uri } : undefined,
      };
      sending = sending.then(() => keep.publish({ topic: TOPIC, event })).catch(onError);
    },
    subscribe: (listener) => local.subscribe(listener),
    close: () => closing.abort(),
  };
}
