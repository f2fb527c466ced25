export { forCall } from "./call.ts";
export { createReplicatedHandler } from "./handler.ts";
export { openSession, type Session, type State } from "./session.ts";
export { ThreadkeepTaskStore } from "./store.ts";
export { type TaskOptions, Tasks, type TaskTool } from "./tasks.ts";
