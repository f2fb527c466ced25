// Made by scripts/generate_clients.py from the OpenAPI document. Do not edit it.

import { Pages } from "./pages.ts";
import type * as t from "./types.ts";

/** The method and the path; whether it writes, takes a key, and takes a user. */
export const ROUTES = {
  create_thread: ["POST", "/v1/threads", true, true, true],
  list_threads: ["GET", "/v1/threads", false, false, true],
  add_turn: ["POST", "/v1/threads/{}/turns", true, true, true],
  build_conversation_history: ["GET", "/v1/threads/{}/history", false, false, true],
  get_thread: ["GET", "/v1/threads/{}", false, false, true],
  update_thread: ["PATCH", "/v1/threads/{}", true, true, true],
  delete_thread: ["DELETE", "/v1/threads/{}", true, true, true],
  get_transcript: ["GET", "/v1/threads/{}/transcript", false, false, true],
  fork_thread: ["POST", "/v1/threads/{}/fork", true, true, true],
  compact_thread: ["POST", "/v1/threads/{}/compact", true, true, true],
  update_turn: ["PATCH", "/v1/threads/{}/turns/{}", true, true, true],
  delete_turn: ["DELETE", "/v1/threads/{}/turns/{}", true, true, true],
  rewind_thread: ["POST", "/v1/threads/{}/rewind", true, true, true],
  start_run: ["POST", "/v1/threads/{}/runs", true, true, true],
  add_chunks: ["POST", "/v1/threads/{}/runs/{}/chunks", true, false, true],
  finish_run: ["POST", "/v1/threads/{}/runs/{}/finish", true, true, true],
  cancel_run: ["POST", "/v1/threads/{}/runs/{}/cancel", true, false, true],
  get_run: ["GET", "/v1/threads/{}/runs/{}", false, false, true],
  follow_thread: ["GET", "/v1/threads/{}/events", false, false, true],
  create_task: ["POST", "/v1/tasks", true, true, true],
  list_tasks: ["GET", "/v1/tasks", false, false, true],
  get_task: ["GET", "/v1/tasks/{}", false, false, true],
  report_progress: ["POST", "/v1/tasks/{}/progress", true, false, true],
  send_input: ["POST", "/v1/tasks/{}/input", true, false, true],
  cancel_task: ["POST", "/v1/tasks/{}/cancel", true, false, true],
  finish_task: ["POST", "/v1/tasks/{}/finish", true, false, true],
  publish: ["POST", "/v1/notifications", true, true, true],
  listen: ["GET", "/v1/notifications", false, false, true],
  start_session: ["POST", "/v1/sessions", true, true, true],
  list_sessions: ["GET", "/v1/sessions", false, false, true],
  get_session: ["GET", "/v1/sessions/{}", false, false, true],
  close_session: ["POST", "/v1/sessions/{}/close", true, true, true],
  set_state: ["PUT", "/v1/sessions/{}/state/{}", true, true, true],
  get_state: ["GET", "/v1/sessions/{}/state/{}", false, false, true],
  delete_state: ["DELETE", "/v1/sessions/{}/state/{}", true, true, true],
  list_state: ["GET", "/v1/sessions/{}/state", false, false, true],
  summarize_session: ["PUT", "/v1/sessions/{}/summary", true, true, true],
  get_summary: ["GET", "/v1/sessions/{}/summary", false, false, true],
  log_tool_call: ["POST", "/v1/sessions/{}/tool-calls", true, true, true],
  log_delegation: ["POST", "/v1/sessions/{}/delegations", true, true, true],
  list_events: ["GET", "/v1/sessions/{}/events", false, false, true],
  upload_artifact: ["PUT", "/v1/sessions/{}/artifacts/{}", true, true, true],
  download_artifact: ["GET", "/v1/sessions/{}/artifacts/{}", false, false, true],
  delete_artifact: ["DELETE", "/v1/sessions/{}/artifacts/{}", true, true, true],
  list_artifacts: ["GET", "/v1/sessions/{}/artifacts", false, false, true],
  store_memory: ["POST", "/v1/memories", true, true, true],
  get_memories: ["GET", "/v1/memories", false, false, true],
  search_memory: ["POST", "/v1/search", false, false, true],
  inject_context: ["POST", "/v1/context", false, false, true],
  memory_timeline: ["GET", "/v1/memories/{}/timeline", false, false, true],
  delete_memory: ["DELETE", "/v1/memories/{}", true, true, true],
  list_projects: ["GET", "/v1/projects", false, false, true],
  list_docs: ["GET", "/v1/docs", false, false, true],
  delete_docs: ["DELETE", "/v1/docs", true, true, true],
  read_doc: ["GET", "/v1/docs/{}", false, false, true],
  offer_doc: ["PUT", "/v1/docs/{}", true, true, true],
  whoami: ["GET", "/v1/whoami", false, false, false],
  erase_user: ["DELETE", "/v1/users/{}", true, false, false],
} as const;

export abstract class Api {
  abstract call<T>(operation: keyof typeof ROUTES, path: (string | number)[], request: object): Promise<T>;

  /** Start a thread: a stored conversation that any later call can continue. Use it when you have no continuation_id. Keep the continuation_id that it returns, and pass it to the other thread tools. */
  createThread(request: t.CreateThreadRequest = {}): Promise<t.CreatedThread> {
    return this.call("create_thread", [], request);
  }

  /** Find a thread when you do not have its continuation_id. Lists threads, most recently used first, each with a preview of its latest question. */
  listThreads(request: t.ListThreadsRequest = {}): Pages<t.ListedThread> {
    return new Pages((request) => this.call("list_threads", [], request), request);
  }

  /** Record what was said in a thread: one turn by its role and content, or several in turns. When remaining_turns is 0, each new turn pushes out the oldest. To retry safely, repeat the call with the same idempotency_key. */
  addTurn(continuationId: string, request: t.AddTurnRequest = {}): Promise<t.AddedTurns> {
    return this.call("add_turn", [continuationId], request);
  }

  /** Recall a thread before you continue it. Returns its newest turns that fit max_tokens, oldest first, as messages that a model accepts as they are, with the files that the thread has named. */
  buildConversationHistory(continuationId: string, request: t.BuildConversationHistoryRequest = {}): Promise<t.History> {
    return this.call("build_conversation_history", [continuationId], request);
  }

  /** Read a thread's details and its turns exactly as stored, oldest first, a page at a time. If has_more is true, hint says how to go on. To catch up on the latest turns, use build_conversation_history. */
  getThread(continuationId: string, request: t.GetThreadRequest = {}): Promise<t.ThreadPage> {
    return this.call("get_thread", [continuationId], request);
  }

  /** Change a thread's title, metadata, project, time to live or cap. The body is a JSON merge patch: null removes a field or restores the server's default. */
  updateThread(continuationId: string, request: t.UpdateThreadRequest = {}): Promise<t.ThreadContext> {
    return this.call("update_thread", [continuationId], request);
  }

  /** Delete a thread and all its turns for good. Unused threads expire by themselves, so use this only when asked to forget a conversation. */
  deleteThread(continuationId: string, request: t.DeleteThreadRequest = {}): Promise<t.Deleted> {
    return this.call("delete_thread", [continuationId], request);
  }

  /** Read a thread's turns in one shape whatever their dialect, for showing them to people. It does not renew the thread. */
  getTranscript(continuationId: string, request: t.GetTranscriptRequest = {}): Promise<t.Transcript> {
    return this.call("get_transcript", [continuationId], request);
  }

  /** Copy a thread, whole or up to one turn, to try another direction. Returns the copy, with its own continuation_id. The original does not change. */
  forkThread(continuationId: string, request: t.ForkThreadRequest = {}): Promise<t.CreatedThread> {
    return this.call("fork_thread", [continuationId], request);
  }

  /** Shorten a long thread's history: write a summary of its turns up to through_seq, including any earlier summary, and histories will show that in their place. The turns stay readable with get_thread. */
  compactThread(continuationId: string, request: t.CompactThreadRequest): Promise<t.ThreadContext> {
    return this.call("compact_thread", [continuationId], request);
  }

  /** Merge into a turn's metadata, such as a rating. */
  updateTurn(continuationId: string, seq: number, request: t.UpdateTurnRequest = {}): Promise<t.ConversationTurn> {
    return this.call("update_turn", [continuationId, seq], request);
  }

  /** Delete a turn for good, and a summary that covers it. still_in lists the forks that have a copy. */
  deleteTurn(continuationId: string, seq: number, request: t.DeleteTurnRequest = {}): Promise<t.DeletedTurn> {
    return this.call("delete_turn", [continuationId, seq], request);
  }

  /** Delete all turns after to_seq, in one step. */
  rewindThread(continuationId: string, request: t.RewindThreadRequest): Promise<t.ThreadContext> {
    return this.call("rewind_thread", [continuationId], request);
  }

  /** Start an answer, and add its question in the same step. Until the run ends, the thread takes turns only with its run_id. */
  startRun(continuationId: string, request: t.StartRunRequest = {}): Promise<t.StartedRun> {
    return this.call("start_run", [continuationId], request);
  }

  /** Add pieces of a run's answer, which followers see at once. It renews the run's lease, also with no chunks. */
  addChunks(continuationId: string, runId: string, request: t.AddChunksRequest): Promise<t.AddedChunks> {
    return this.call("add_chunks", [continuationId, runId], request);
  }

  /** Store the answer and end the run. With no turns, the chunks' text becomes one assistant turn. */
  finishRun(continuationId: string, runId: string, request: t.FinishRunRequest = {}): Promise<t.AddedTurns> {
    return this.call("finish_run", [continuationId, runId], request);
  }

  /** Stop a run. What it has said is stored as one turn. */
  cancelRun(continuationId: string, runId: string, request: t.CancelRunRequest = {}): Promise<t.Run> {
    return this.call("cancel_run", [continuationId, runId], request);
  }

  /** Read a run's status and its text so far, until 15 minutes after its end. */
  getRun(continuationId: string, runId: string, request: t.GetRunRequest = {}): Promise<t.Run> {
    return this.call("get_run", [continuationId, runId], request);
  }

  /** Record work that outlives its request. Do the work only if the reply says created: under an idempotency key, another worker may have it. */
  createTask(request: t.CreateTaskRequest = {}): Promise<t.CreatedTask> {
    return this.call("create_task", [], request);
  }

  /** List tasks, the newest first and without their results. */
  listTasks(request: t.ListTasksRequest = {}): Pages<t.Task> {
    return new Pages((request) => this.call("list_tasks", [], request), request);
  }

  /** Read a task, at once or when it has changed. */
  getTask(taskId: string, request: t.GetTaskRequest = {}): Promise<t.Task> {
    return this.call("get_task", [taskId], request);
  }

  /** Renew a task's lease, and say how it stands or ask for input. The reply says whether to stop, and has the input so far. */
  reportProgress(taskId: string, request: t.ReportProgressRequest): Promise<t.Task> {
    return this.call("report_progress", [taskId], request);
  }

  /** Answer some of a task's input_requests. */
  sendInput(taskId: string, request: t.SendInputRequest): Promise<t.Task> {
    return this.call("send_input", [taskId], request);
  }

  /** Ask a task's worker to stop. Its status changes when the worker has. */
  cancelTask(taskId: string, request: t.CancelTaskRequest = {}): Promise<t.Task> {
    return this.call("cancel_task", [taskId], request);
  }

  /** End a task with a result, with an error or as cancelled. */
  finishTask(taskId: string, request: t.FinishTaskRequest): Promise<t.Task> {
    return this.call("finish_task", [taskId], request);
  }

  /** Send an event to those who listen to its topic now, on any replica. */
  publish(request: t.PublishRequest): Promise<t.PublishedEvent> {
    return this.call("publish", [], request);
  }

  /** Start a session for work of several steps, which any later call can pick up. Keep the session_id that it returns, for state, artifacts, logs and a summary. */
  startSession(request: t.StartSessionRequest = {}): Promise<t.StartedSession> {
    return this.call("start_session", [], request);
  }

  /** Find a session when you do not have its session_id. Lists sessions, newest first. */
  listSessions(request: t.ListSessionsRequest = {}): Pages<t.Session> {
    return new Pages((request) => this.call("list_sessions", [], request), request);
  }

  /** Read a session: whether it is active or how it ended, what it was started with, and its summary. */
  getSession(sessionId: string, request: t.GetSessionRequest = {}): Promise<t.Session> {
    return this.call("get_session", [sessionId], request);
  }

  /** End a session when its work is done. Its state and artifacts are deleted for good; its summary, logs and written docs stay. */
  closeSession(sessionId: string, request: t.CloseSessionRequest = {}): Promise<t.Closed> {
    return this.call("close_session", [sessionId], request);
  }

  /** Keep a small JSON value in an active session. To change one that others may also change, pass the version that you read as expected_version. */
  setState(sessionId: string, key: string, request: t.SetStateRequest): Promise<t.StateValue> {
    return this.call("set_state", [sessionId, key], request);
  }

  /** Read a value that set_state kept, with its version. */
  getState(sessionId: string, key: string, request: t.GetStateRequest = {}): Promise<t.StateValue> {
    return this.call("get_state", [sessionId, key], request);
  }

  /** Delete one value of an active session's state. */
  deleteState(sessionId: string, key: string, request: t.DeleteStateRequest = {}): Promise<t.Deleted> {
    return this.call("delete_state", [sessionId, key], request);
  }

  /** List the keys of a session's state, with their versions. */
  listState(sessionId: string, request: t.ListStateRequest = {}): Pages<t.StateKey> {
    return new Pages((request) => this.call("list_state", [sessionId], request), request);
  }

  /** Leave notes for whoever continues this work. They replace any earlier summary and outlast the session. With none of topics, decisions, next_steps and key_files, it reads the summary. */
  summarizeSession(sessionId: string, request: t.SummarizeSessionRequest = {}): Promise<t.Summary> {
    return this.call("summarize_session", [sessionId], request);
  }

  /** Read a session's summary, also after its end. */
  getSummary(sessionId: string, request: t.GetSummaryRequest = {}): Promise<t.Summary> {
    return this.call("get_summary", [sessionId], request);
  }

  /** Record in a session's log that a tool was called, and how that went. */
  logToolCall(sessionId: string, request: t.LogToolCallRequest): Promise<t.Logged> {
    return this.call("log_tool_call", [sessionId], request);
  }

  /** Record in a session's log that work was handed to another session, and how that went. */
  logDelegation(sessionId: string, request: t.LogDelegationRequest): Promise<t.Logged> {
    return this.call("log_delegation", [sessionId], request);
  }

  /** Read the tool calls and delegations of a session, oldest first. */
  listEvents(sessionId: string, request: t.ListEventsRequest = {}): Pages<t.Event> {
    return new Pages((request) => this.call("list_events", [sessionId], request), request);
  }

  /** Delete one file of an active session for good. */
  deleteArtifact(sessionId: string, name: string, request: t.DeleteArtifactRequest = {}): Promise<t.Deleted> {
    return this.call("delete_artifact", [sessionId, name], request);
  }

  /** List the files of an active session, by name. */
  listArtifacts(sessionId: string, request: t.ListArtifactsRequest = {}): Pages<t.Artifact> {
    return new Pages((request) => this.call("list_artifacts", [sessionId], request), request);
  }

  /** Keep one fact, decision or lesson for later work on the project. Storing the same content again only adds its tags. */
  storeMemory(request: t.StoreMemoryRequest): Promise<t.StoredMemory> {
    return this.call("store_memory", [], request);
  }

  /** Read memories by their ids, or list a project's, newest first. */
  getMemories(request: t.GetMemoriesRequest = {}): Pages<t.Memory> {
    return new Pages((request) => this.call("get_memories", [], request), request);
  }

  /** Find what was noted or said: memories, session summaries, and titles and turns of threads. Hits are previews; get_memories, get_session and get_thread read them. */
  searchMemory(request: t.SearchMemoryRequest): Promise<t.SearchResults> {
    return this.call("search_memory", [], request);
  }

  /** Call this when you start on a project. Gives the last session's summary and next steps, and the memories and threads that matter, within a token budget. */
  injectContext(request: t.InjectContextRequest = {}): Promise<t.InjectedContext> {
    return this.call("inject_context", [], request);
  }

  /** Read a memory with those stored just before and after it, oldest first. */
  memoryTimeline(memoryId: string, request: t.MemoryTimelineRequest = {}): Promise<t.Timeline> {
    return this.call("memory_timeline", [memoryId], request);
  }

  /** Delete a memory that is wrong or outdated, for good. */
  deleteMemory(memoryId: string, request: t.DeleteMemoryRequest = {}): Promise<t.Deleted> {
    return this.call("delete_memory", [memoryId], request);
  }

  /** List the projects that have a thread, a session or a memory, most recently active first. */
  listProjects(request: t.ListProjectsRequest = {}): Pages<t.Project> {
    return new Pages((request) => this.call("list_projects", [], request), request);
  }

  /** List a project's docs, by folder and name. */
  listDocs(request: t.ListDocsRequest = {}): Pages<t.Doc> {
    return new Pages((request) => this.call("list_docs", [], request), request);
  }

  /** Delete one doc, a folder's, or all of a project's with its searchable code. No checkout is touched. */
  deleteDocs(request: t.DeleteDocsRequest): Promise<t.DeletedDocs> {
    return this.call("delete_docs", [], request);
  }

  /** Read one of a project's docs. */
  readDoc(filename: string, request: t.ReadDocRequest): Promise<t.DocContent> {
    return this.call("read_doc", [filename], request);
  }

  /** Make a checkout's file the project's version, unless that would lose a newer one. */
  offerDoc(filename: string, request: t.OfferDocRequest): Promise<t.Offered> {
    return this.call("offer_doc", [filename], request);
  }

  /** Say which tenant, user and role the request's credential stands for. */
  whoami(request: t.WhoamiRequest = {}): Promise<t.Identity> {
    return this.call("whoami", [], request);
  }

  /** Erase all records and objects of a user, and count them. It needs an admin. */
  eraseUser(userId: string, request: t.EraseUserRequest = {}): Promise<t.Erased> {
    return this.call("erase_user", [userId], request);
  }
}
