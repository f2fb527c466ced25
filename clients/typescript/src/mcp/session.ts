import type { ServerContext } from "@modelcontextprotocol/server";
import type { Threadkeep } from "../client.ts";
import { ThreadkeepError, unlessAbsent } from "../errors.ts";
import type { Content } from "../transport.ts";
import type * as t from "../types.ts";
import { type Progress, progressOf } from "./call.ts";

export type State<T> = {
  get(): Promise<T>;
  set(value: T): Promise<void>;
  /** No other write comes in between, and a call that is sent again updates once. */
  update(change: (old: T) => T): Promise<T>;
};

export type Session = {
  /** Return it to the client, which goes on with it. */
  sessionId: string;
  /** One value, which a schema such as zod's checks. It is `initial` until it is set. */
  state<T>(key: string, schema: { parse(value: unknown): T }, initial: T): State<T>;
  writeFile(name: string, content: Content): Promise<t.Artifact>;
  /** The whole file, or undefined if the session has none of this name. */
  readFile(name: string): Promise<Blob | undefined>;
  progress: Progress;
};

/**
 * The session with this id. If that is missing or empty: the one with a `key`, or a new one. `keep` is
 * what `forCall` gave.
 */
export async function openSession(
  keep: Threadkeep,
  context: ServerContext,
  { session_id, ...start }: { session_id?: string | null } & t.StartSessionRequest = {},
): Promise<Session> {
  const { session_id: id, status } = await (session_id
    ? keep.getSession(session_id)
    : keep.startSession(start));
  if (status !== "active") {
    throw new ThreadkeepError(
      "not_found",
      "The session has ended. Start again without the session_id.",
      "session_id",
    );
  }
  const read = async (name: string): Promise<Blob> => {
    const pieces: BlobPart[] = [];
    for await (const piece of keep.downloadArtifact(id, name)) pieces.push(piece as BlobPart);
    return new Blob(pieces);
  };
  return {
    sessionId: id,
    state(key, schema, initial) {
      const load = (stored: unknown): typeof initial =>
        stored === undefined ? structuredClone(initial) : schema.parse(stored);
      return {
        get: async () => load((await keep.getState(id, key).catch(unlessAbsent("key")))?.value),
        set: async (value) => void (await keep.setState(id, key, { value: schema.parse(value) })),
        update: async (change) =>
          load(await keep.updateState(id, key, (old) => schema.parse(change(load(old))))),
      };
    },
    writeFile: (name, content) => keep.uploadArtifact(id, name, content),
    readFile: (name) => read(name).catch(unlessAbsent("name")),
    progress: progressOf(context),
  };
}
