export { type ThreadEvent, Threadkeep } from "./client.ts";
export { isError, ThreadkeepError } from "./errors.ts";
export type { Pages } from "./pages.ts";
export type { Question, Run, RunOptions, Thread } from "./run.ts";
export type { Options } from "./transport.ts";
export type * from "./types.ts";
