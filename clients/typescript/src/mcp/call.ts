import { ProtocolError, ProtocolErrorCode, type ServerContext } from "@modelcontextprotocol/server";
import type { Threadkeep } from "../client.ts";

const KEY = "threadkeep/idempotency_key";

/** What is the same each time that the client sends this call, if it has said so. */
export function keyOf(context: ServerContext): string | undefined {
  const key = context.mcpReq._meta?.[KEY] ?? undefined;
  if (key === undefined || (typeof key === "string" && key.trim())) return key;
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `${KEY} must be a string that is not blank.`,
  );
}

/**
 * The client for one tool call. Its calls end when that is cancelled, and if the call is sent again under
 * its key, its writes apply once. Make one for each call.
 */
export function forCall(keep: Threadkeep, context: ServerContext): Threadkeep {
  return forRound(keep, context).until(context.mcpReq.signal);
}

/** Each round of a call's input has writes of its own. */
export function forRound(keep: Threadkeep, context: ServerContext): Threadkeep {
  const [key, { mcpReq }] = [keyOf(context), context];
  return key
    ? keep.once(JSON.stringify([key, mcpReq.inputResponses, mcpReq.requestState()]))
    : keep;
}

export type Progress = (done: number, total?: number, message?: string) => Promise<void>;

/** Tells a client that has asked. One that has gone is no reason to stop the work. */
export function progressOf({ mcpReq }: ServerContext): Progress {
  return async (progress, total, message) => {
    const progressToken = mcpReq._meta?.progressToken;
    if (progressToken === undefined) return;
    const params = { progressToken, progress, total, message };
    await mcpReq.notify({ method: "notifications/progress", params }).catch(() => {});
  };
}
