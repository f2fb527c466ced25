// Made by scripts/generate_clients.py from the OpenAPI document. Do not edit it.

export type ErrorCode = "invalid" | "unauthorized" | "forbidden" | "not_found" | "conflict" | "too_large" | "rate_limited" | "damaged" | "unavailable" | "outcome_unknown" | "store_full";

export type CreateThreadRequest = {
  /** The tool that starts the thread. */
  tool_name?: string;
  /** A short title. */
  title?: string;
  /** What the thread starts from. It is stored, and is no part of the history. */
  initial_context?: unknown;
  /** Your own data about the thread. */
  metadata?: object;
  /** Your own name for the conversation. While it lives, the same key returns the same thread and adds no turns. */
  key?: string;
  /** The project to list it under. */
  project_id?: string;
  /** The session to list it under. */
  session_id?: string;
  /** The user to act for. */
  user_id?: string;
  /** A thread that this one follows. No turns are copied. */
  parent_thread_id?: string;
  /** End it this long after its last use, such as 90m or 30d. */
  ttl?: string | number;
  /** Keep only this many of its newest turns. */
  max_turns?: number;
  /** Keep every turn, and for this long after the last use: such as 90d, forever or off. */
  archive_for?: string | number;
  /** The first turns, as add_turn takes them. */
  turns?: ReadonlyArray<object>;
  /** The turns' format. It is detected if omitted. */
  dialect?: "openai_chat" | "openai_responses" | "anthropic" | "ai_sdk" | "gemini" | "langchain";
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** A thread that was started, or found by its key. */
export type CreatedThread = {
  /** The thread's id. */
  thread_id: string;
  /** The same value as `thread_id`. Pass it to any replica to continue. */
  continuation_id: string;
  /** The tool that started the thread. */
  tool_name: string | null;
  /** A title for people. */
  title: string | null;
  /** The owner's own name for the conversation. */
  key: string | null;
  /** When the thread was made. */
  created_at: string;
  /** When it was last written or read, peeks aside. */
  last_activity: string;
  /** When it ends, unless it is used before. */
  expires_at: string;
  /** How long it lives after each use. */
  ttl: string;
  /** The cap on its turns. */
  max_turns: number;
  /** How long it is archived after each use, or null if it is not. */
  archive_for: string | null;
  /** What the thread was started with: any JSON value. */
  initial_context: unknown;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The thread that this one was forked from or follows. */
  parent_thread_id: string | null;
  /** For a fork: the last turn that it has from its parent. */
  forked_at_seq?: number | null;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The session that it belongs to. */
  session_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Every turn from this one to `last_seq` is kept. Before it only pinned turns are. */
  first_seq: number;
  /** The newest turn, or 0. */
  last_seq: number;
  /** The last turn that the summary covers, if there is one. */
  summary_through_seq: number | null;
  /** The run that holds it, if there is one. */
  run_id: string | null;
  /** Grows with every change. */
  revision: number;
  /** False if the key already named a thread, to which no turns were added. */
  created: boolean;
};

export type ListThreadsRequest = {
  /** Only this project's. The current project if omitted; * for every project. */
  project_id?: string;
  /** Only this session's. */
  session_id?: string;
  /** Only this thread's forks, and those that follow it. */
  parent_thread_id?: string;
  /** Only those that this tool started. */
  tool_name?: string;
  /** Only this user's. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
  /** Only the one that was created with this key. */
  key?: string;
  /** At most this many: 20 if omitted, 1,000 at most. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
};

/** A thread in a listing. */
export type ListedThread = {
  /** The thread's id. */
  thread_id: string;
  /** The same value as `thread_id`. Pass it to any replica to continue. */
  continuation_id: string;
  /** The tool that started the thread. */
  tool_name: string | null;
  /** A title for people. */
  title: string | null;
  /** The owner's own name for the conversation. */
  key: string | null;
  /** When the thread was made. */
  created_at: string;
  /** When it was last written or read, peeks aside. */
  last_activity: string;
  /** When it ends, unless it is used before. */
  expires_at: string;
  /** How long it lives after each use. */
  ttl: string;
  /** The cap on its turns. */
  max_turns: number;
  /** How long it is archived after each use, or null if it is not. */
  archive_for: string | null;
  /** What the thread was started with: any JSON value. */
  initial_context: unknown;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The thread that this one was forked from or follows. */
  parent_thread_id: string | null;
  /** For a fork: the last turn that it has from its parent. */
  forked_at_seq?: number | null;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The session that it belongs to. */
  session_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Every turn from this one to `last_seq` is kept. Before it only pinned turns are. */
  first_seq: number;
  /** The newest turn, or 0. */
  last_seq: number;
  /** The last turn that the summary covers, if there is one. */
  summary_through_seq: number | null;
  /** The run that holds it, if there is one. */
  run_id: string | null;
  /** Grows with every change. */
  revision: number;
  /** The start of its latest human turn or, if it has none, of its latest text. */
  preview: string;
};

export type HistoryOptions = {
  /** The budget in tokens. The newest turns that fit are returned. */
  max_tokens?: number;
  /** The form of the result; openai_chat if omitted. */
  format?: "openai_chat" | "openai_responses" | "anthropic" | "text" | "ai_sdk" | "gemini";
  /** The from_seq of your last history, to keep its start stable for a prompt cache. */
  from_seq?: number;
};

export type AddTurnRequest = {
  /** Who speaks: user, assistant, system, developer or tool. */
  role?: string;
  /** What was said. */
  content?: string | ReadonlyArray<unknown>;
  /** The speaker's name. */
  name?: string;
  /** Paths of the files that the turn is about. */
  files?: ReadonlyArray<string>;
  /** Paths or URLs of images. */
  images?: ReadonlyArray<string>;
  /** The model that wrote the turn. */
  model_name?: string;
  /** That model's provider. */
  model_provider?: string;
  /** The tool that the turn came through. */
  tool_name?: string;
  /** An assistant's calls, as OpenAI Chat writes them. */
  tool_calls?: ReadonlyArray<object>;
  /** The call that a tool turn answers. */
  tool_call_id?: string;
  /** Your own data about the turn. */
  metadata?: object;
  /** When it was said, in RFC 3339. Now, if omitted. */
  timestamp?: string;
  /** Several turns, in place of the fields above: messages or items of any dialect, as they are. */
  turns?: ReadonlyArray<object>;
  /** The turns' format. It is detected if omitted. */
  dialect?: "openai_chat" | "openai_responses" | "anthropic" | "ai_sdk" | "gemini" | "langchain";
  /** Append only if the thread's last_seq is still this. */
  expected_seq?: number;
  /** The run that holds the thread, if one does. */
  run_id?: string;
  /** Also return the history, with these options. */
  history?: HistoryOptions;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** Why turns are not in a history. */
export type Omitted = {
  /** `max_tokens` or `from_seq` left no room for them. */
  budget: number;
  /** They are older than `max_turns` allows. */
  cap: number;
  /** A summary stands for them. */
  summary: number;
  /** The format can hold nothing of them, or they answer nothing. */
  unconvertible: number;
};

export type RepairKind = "synthetic_result" | "moved_result" | "orphaned_result" | "orphaned_reasoning" | "renamed_call" | "placeholder_user" | "shortened" | "archive_unavailable" | "left_out" | "dropped_reasoning";

/** One change that made a history valid, or made it fit. */
export type Repair = {
  /** What was done. */
  kind: RepairKind;
  /** The turn that it concerns; 0 for the summary. */
  seq: number;
  /** The call that it concerns, by its stored id. */
  tool_call_id?: string | null;
};

/** A view of a thread that can be sent to a model as it is. */
export type History = {
  /** The messages or items, oldest first. Absent for the format `text`. */
  messages?: Array<Record<string, unknown>> | null;
  /** The whole history, for the format `text`. */
  text?: string | null;
  /** The system prompt, for the formats `anthropic` and `gemini`. */
  system?: string | null;
  /** Its size in o200k tokens, which is never over the budget. */
  tokens: number;
  /** Where the unbroken run of newest turns starts. Pass it back to keep that start. */
  from_seq: number;
  /** The thread's newest turn, for use as `expected_seq` or `through_seq`. */
  last_seq: number;
  /** How many of the thread's turns, since its start, are not shown. */
  omitted_turns: number;
  /** The same turns, counted by their reason. */
  omitted: Omitted;
  /** Each path that the retained turns name, newest mention first. */
  files: Array<string>;
  /** Where this view differs from what is stored. */
  repairs: Array<Repair>;
  /** The ids of calls at the very end that still wait for their results. */
  pending_tool_calls: Array<string>;
  /** Present if a reply's size limit left something out: how to get it. */
  hint?: string | null;
};

/** The outcome of an append. */
export type AddedTurns = {
  /** The thread. */
  continuation_id: string;
  /** The `seq` of the last turn that this call added. */
  last_seq: number;
  /** How many more turns fit before the oldest starts to go. None goes from an archived thread, for which this is always `max_turns`. */
  remaining_turns: number;
  /** How many old turns this call pushed out. */
  dropped_turns: number;
  /** The idempotency key had been used: nothing was added, and this is the first outcome. */
  replayed: boolean;
  /** The history, if it was asked for. If it is missing, reading it says why. */
  history?: History | null;
};

export type BuildConversationHistoryRequest = {
  /** The budget in tokens. The newest turns that fit are returned. */
  max_tokens?: number;
  /** The form of the result; openai_chat if omitted. */
  format?: "openai_chat" | "openai_responses" | "anthropic" | "text" | "ai_sdk" | "gemini";
  /** The from_seq of your last history, to keep its start stable for a prompt cache. */
  from_seq?: number;
  /** Do not renew the thread. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type GetThreadRequest = {
  /** Start after the turn with this seq. */
  after_seq?: number;
  /** Only turns before this seq. */
  before_seq?: number;
  /** asc if omitted; desc starts with the newest. */
  order?: "asc" | "desc";
  /** If there is no such turn yet, wait this long for one: 60s at most. */
  wait?: string | number;
  /** At most this many turns: 100 if omitted, 1,000 at most. */
  limit?: number;
  /** At most this many tokens of turns. A turn that alone is larger comes in excerpts. */
  max_tokens?: number;
  /** Where to go on inside a turn that comes in excerpts. */
  offset?: number;
  /** Do not renew the thread. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type ConversationTurn = Record<string, unknown>;

/** A thread and a page of its turns. */
export type ThreadPage = {
  /** The thread's id. */
  thread_id: string;
  /** The same value as `thread_id`. Pass it to any replica to continue. */
  continuation_id: string;
  /** The tool that started the thread. */
  tool_name: string | null;
  /** A title for people. */
  title: string | null;
  /** The owner's own name for the conversation. */
  key: string | null;
  /** When the thread was made. */
  created_at: string;
  /** When it was last written or read, peeks aside. */
  last_activity: string;
  /** When it ends, unless it is used before. */
  expires_at: string;
  /** How long it lives after each use. */
  ttl: string;
  /** The cap on its turns. */
  max_turns: number;
  /** How long it is archived after each use, or null if it is not. */
  archive_for: string | null;
  /** What the thread was started with: any JSON value. */
  initial_context: unknown;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The thread that this one was forked from or follows. */
  parent_thread_id: string | null;
  /** For a fork: the last turn that it has from its parent. */
  forked_at_seq?: number | null;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The session that it belongs to. */
  session_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Every turn from this one to `last_seq` is kept. Before it only pinned turns are. */
  first_seq: number;
  /** The newest turn, or 0. */
  last_seq: number;
  /** The last turn that the summary covers, if there is one. */
  summary_through_seq: number | null;
  /** The run that holds it, if there is one. */
  run_id: string | null;
  /** Grows with every change. */
  revision: number;
  /** The summary that compaction stored, if any. */
  summary: string | null;
  /** The turns, in the order that was asked for. */
  turns: Array<ConversationTurn>;
  /** Whether more follows this page. */
  has_more: boolean;
  /** With `has_more`: how to get the rest. */
  hint?: string | null;
};

export type UpdateThreadRequest = {
  /** The new title. */
  title?: string | null;
  /** Merged into the metadata. A null inside it removes that field. */
  metadata?: object | null;
  /** The project that it belongs to from now on. */
  project_id?: string | null;
  /** How long the thread lives after each use, starting with this one. */
  ttl?: string | number | null;
  /** The new cap. Turns past it go at once, unless an archive_for was asked for. */
  max_turns?: number | null;
  /** How long the thread is archived after each use: a duration, forever or off. */
  archive_for?: string | number | null;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** A thread without its turns. */
export type ThreadContext = {
  /** The thread's id. */
  thread_id: string;
  /** The same value as `thread_id`. Pass it to any replica to continue. */
  continuation_id: string;
  /** The tool that started the thread. */
  tool_name: string | null;
  /** A title for people. */
  title: string | null;
  /** The owner's own name for the conversation. */
  key: string | null;
  /** When the thread was made. */
  created_at: string;
  /** When it was last written or read, peeks aside. */
  last_activity: string;
  /** When it ends, unless it is used before. */
  expires_at: string;
  /** How long it lives after each use. */
  ttl: string;
  /** The cap on its turns. */
  max_turns: number;
  /** How long it is archived after each use, or null if it is not. */
  archive_for: string | null;
  /** What the thread was started with: any JSON value. */
  initial_context: unknown;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The thread that this one was forked from or follows. */
  parent_thread_id: string | null;
  /** For a fork: the last turn that it has from its parent. */
  forked_at_seq?: number | null;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The session that it belongs to. */
  session_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Every turn from this one to `last_seq` is kept. Before it only pinned turns are. */
  first_seq: number;
  /** The newest turn, or 0. */
  last_seq: number;
  /** The last turn that the summary covers, if there is one. */
  summary_through_seq: number | null;
  /** The run that holds it, if there is one. */
  run_id: string | null;
  /** Grows with every change. */
  revision: number;
};

export type DeleteThreadRequest = {
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry succeed again. */
  idempotency_key?: string;
};

/** The outcome of a delete. */
export type Deleted = {
  /** Always true: deleting what is not there is an error. */
  deleted: boolean;
};

export type GetTranscriptRequest = {
  /** Start after the turn with this seq. */
  after_seq?: number;
  /** Only turns before this seq. */
  before_seq?: number;
  /** asc if omitted; desc starts with the newest. */
  order?: "asc" | "desc";
  /** At most this many turns: 100 if omitted, 1,000 at most. */
  limit?: number;
  /** The user to act for. */
  user_id?: string;
};

export type TranscriptPart1 = {
  type: "text";
  text: string;
};

/** It has no `url` if the turn holds the image itself. */
export type TranscriptPart2 = {
  type: "image";
  url: string | null;
};

export type TranscriptPart3 = {
  type: "call";
  call_id: string;
  name: string;
  arguments: string;
};

export type TranscriptPart4 = {
  type: "result";
  call_id: string;
  is_error: boolean;
  text: string;
};

/** The text is empty if only its provider can read it. */
export type TranscriptPart5 = {
  type: "reasoning";
  text: string;
};

/** What only its provider understands, as far as it has text. */
export type TranscriptPart6 = {
  type: "other";
  text: string;
};

export type TranscriptPart = TranscriptPart1 | TranscriptPart2 | TranscriptPart3 | TranscriptPart4 | TranscriptPart5 | TranscriptPart6;

export type TranscriptTurn = {
  seq: number;
  /** `system`, `developer`, `user`, `assistant`, or `tool` for a turn that has only results. */
  role: string;
  name: string | null;
  model_name: string | null;
  /** As the turn has it. */
  timestamp: string | null;
  files: Array<string>;
  metadata: Record<string, unknown> | null;
  parts: Array<TranscriptPart>;
};

export type Transcript = {
  /** In the order that was asked for. */
  items: Array<TranscriptTurn>;
  /** Whether turns follow these. */
  has_more: boolean;
};

export type ForkThreadRequest = {
  /** The seq of the last turn to copy. All turns, if omitted. */
  at_seq?: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type CompactThreadRequest = {
  /** Your summary of turns 1 to through_seq. It replaces any earlier summary. */
  summary: string;
  /** The seq of the last turn that the summary covers. */
  through_seq: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type UpdateTurnRequest = {
  /** Merged into the turn's metadata. A null inside it removes that field, and null itself all of it. */
  metadata?: object | null;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type DeleteTurnRequest = {
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry succeed again. */
  idempotency_key?: string;
};

/** The outcome of deleting a turn. */
export type DeletedTurn = {
  /** Always true. */
  deleted: boolean;
  /** The thread's forks, and theirs, that have a copy of the turn. */
  still_in: Array<string>;
};

export type RewindThreadRequest = {
  /** The last turn to keep; 0 for none. */
  to_seq: number;
  /** Rewind only if the thread's last_seq is still this. */
  expected_seq?: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type StartRunRequest = {
  /** Turns to add, such as the question. */
  turns?: ReadonlyArray<object>;
  /** The turns' format. It is detected if omitted. */
  dialect?: "openai_chat" | "openai_responses" | "anthropic" | "ai_sdk" | "gemini" | "langchain";
  /** Also return the history, with these options. */
  history?: HistoryOptions;
  /** Start only if the thread's last_seq is still this. */
  expected_seq?: number;
  /** How long the run lasts after each of its writes: 30s if omitted, 1h at most. */
  lease?: string | number;
  /** What to do if another run holds the thread; reject if omitted. */
  on_busy?: "reject" | "wait" | "interrupt";
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type RunStatus = "running" | "finished" | "cancelled" | "lapsed";

/** A run that has been started. */
export type StartedRun = {
  /** The thread. */
  continuation_id: string;
  /** Pass it with each write of the answer. */
  run_id: string;
  /** `running`, unless this is a repeat. */
  status: RunStatus;
  /** The thread's last turn after the start. */
  last_seq: number;
  /** For a repeat, once the run has ended: the turn that it answered with, if any. */
  seq?: number | null;
  /** The idempotency key had been used: nothing was started, and this is that run. */
  replayed: boolean;
  /** The history, if it was asked for. If it is missing, reading it says why. */
  history?: History | null;
};

export type AddChunksRequest = {
  /** How many chunks the run has before these, so that a repeat adds nothing. */
  offset: number;
  /** JSON objects, at most 1,000. Their `text` fields, joined, are the answer. */
  chunks?: ReadonlyArray<object>;
  /** The user to act for. */
  user_id?: string;
};

/** The outcome of adding chunks. */
export type AddedChunks = {
  /** That of the run's next chunk. */
  offset: number;
};

export type FinishRunRequest = {
  /** The answer. If omitted, the chunks' text becomes one assistant turn. */
  turns?: ReadonlyArray<object>;
  /** The turns' format. It is detected if omitted. */
  dialect?: "openai_chat" | "openai_responses" | "anthropic" | "ai_sdk" | "gemini" | "langchain";
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type CancelRunRequest = {
  /** The user to act for. */
  user_id?: string;
};

/** One answer, in progress or lately ended. */
export type Run = {
  /** Its id. */
  run_id: string;
  /** How it stands. */
  status: RunStatus;
  /** How many chunks it has. */
  offset: number;
  /** Their `text` fields, joined. */
  text: string;
  /** Once it has ended: the turn that it answered with, if any. */
  seq?: number | null;
};

export type GetRunRequest = {
  /** The user to act for. */
  user_id?: string;
};

export type FollowThreadRequest = {
  /** Start with the turns after this seq. If omitted, only new turns come. */
  after_seq?: number;
  /** Go on after the event with this id, whatever after_seq says. The header Last-Event-ID sets it. */
  last_event_id?: string;
  /** The user to act for. */
  user_id?: string;
};

/** A run has started or ended. */
export type RunEvent = {
  /** Which. */
  run_id: string;
  /** How it stands. */
  status: RunStatus;
};

/** A run has said more. */
export type ChunkEvent = {
  /** Which run. */
  run_id: string;
  /** The chunk's place in it, from 0. */
  offset: number;
  /** The object, as it was added. */
  chunk: unknown;
};

/** What was read before may be out of date, so read the thread again. */
export type ChangedEvent = {
  /** The thread's revision now. */
  revision: number;
};

export type EventData = ConversationTurn | RunEvent | ChunkEvent | ChangedEvent | Record<string, unknown>;

export type CreateTaskRequest = {
  /** What it does, such as a tool's name. */
  name?: string;
  /** The thread that it is for, to list it by. */
  continuation_id?: string;
  /** A random secret of the worker's own, so that a repeat gives the first reply. One is made if omitted. */
  token?: string;
  /** How long it lives from now, with its result: 24h if omitted. */
  ttl?: string | number;
  /** How long the worker may stay silent: 30s if omitted, 1h at most. */
  lease?: string | number;
  /** The caller's own data. */
  metadata?: object;
  /** The user who owns it. */
  user_id?: string;
  /** A unique string that stands for this task for as long as it lives. */
  idempotency_key?: string;
};

export type TaskStatus = "working" | "input_required" | "completed" | "failed" | "cancelled";

/** A task that has been made, or found by its key. */
export type CreatedTask = {
  /** Its id. */
  task_id: string;
  /** What it does, such as a tool's name. */
  name: string | null;
  /** The thread that it is for. */
  continuation_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** How it stands. */
  status: TaskStatus;
  /** The same for people. */
  status_message: string | null;
  /** Grows with every change, and not with a renewal alone. */
  revision: number;
  /** Someone has asked its worker to stop. */
  cancel_requested: boolean;
  /** What the worker still waits for, by key. */
  input_requests?: Record<string, unknown> | null;
  /** All answers so far, by key. */
  input_responses: Record<string, unknown>;
  /** Of a completed task: any JSON value. Lists leave it out. */
  result?: unknown;
  /** Of a failed task: a JSON-RPC error. */
  error?: Record<string, unknown> | null;
  /** When it was made. */
  created_at: string;
  /** When it last changed. */
  updated_at: string;
  /** When it is removed, however it stands. */
  expires_at: string;
  /** How long it lives, from when it was made. */
  ttl: string;
  /** How long its worker may stay silent. */
  lease: string;
  /** The work is the caller's to do. If not, another worker has it. */
  created: boolean;
  /** If it is the caller's: pass this with each write. */
  token?: string | null;
};

export type ListTasksRequest = {
  /** Only those that stand so. */
  status?: "working" | "input_required" | "completed" | "failed" | "cancelled";
  /** Only those for this thread. */
  continuation_id?: string;
  /** Only this user's. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
  /** At most this many: 20 if omitted, 1,000 at most. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
};

/** A tool call that outlives its request. */
export type Task = {
  /** Its id. */
  task_id: string;
  /** What it does, such as a tool's name. */
  name: string | null;
  /** The thread that it is for. */
  continuation_id: string | null;
  /** The user who owns it. */
  user_id: string | null;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** How it stands. */
  status: TaskStatus;
  /** The same for people. */
  status_message: string | null;
  /** Grows with every change, and not with a renewal alone. */
  revision: number;
  /** Someone has asked its worker to stop. */
  cancel_requested: boolean;
  /** What the worker still waits for, by key. */
  input_requests?: Record<string, unknown> | null;
  /** All answers so far, by key. */
  input_responses: Record<string, unknown>;
  /** Of a completed task: any JSON value. Lists leave it out. */
  result?: unknown;
  /** Of a failed task: a JSON-RPC error. */
  error?: Record<string, unknown> | null;
  /** When it was made. */
  created_at: string;
  /** When it last changed. */
  updated_at: string;
  /** When it is removed, however it stands. */
  expires_at: string;
  /** How long it lives, from when it was made. */
  ttl: string;
  /** How long its worker may stay silent. */
  lease: string;
};

export type GetTaskRequest = {
  /** Wait this long, but 60s at most, while it is working. */
  wait?: string | number;
  /** With wait: wait instead for a later revision than this, or for its end. */
  after_revision?: number;
  /** The user to act for. */
  user_id?: string;
};

export type ReportProgressRequest = {
  /** The worker's token. */
  token: string;
  /** How it stands, for people. */
  status_message?: string;
  /** What the worker waits for, by key, in place of what it did. Keys that have their answers stay answered. */
  input_requests?: object;
  /** The user to act for. */
  user_id?: string;
};

export type SendInputRequest = {
  /** The answers, under the keys of their requests. A key that is not open is passed over. */
  input_responses: object;
  /** The user to act for. */
  user_id?: string;
};

export type CancelTaskRequest = {
  /** The user to act for. */
  user_id?: string;
};

export type FinishTaskRequest = {
  /** The worker's token. */
  token: string;
  /** It has completed with this: any JSON value, such as a tool's result. */
  result?: unknown;
  /** It has failed with this JSON-RPC error, which has a code and a message. */
  error?: object;
  /** It has stopped without either. */
  cancelled?: boolean;
  /** How it stands, for people. */
  status_message?: string;
  /** The user to act for. */
  user_id?: string;
};

export type PublishRequest = {
  /** Any name. */
  topic: string;
  /** Any JSON value, of up to 64 KiB. */
  event: unknown;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry within 5 seconds apply once. */
  idempotency_key?: string;
};

/** The outcome of sending an event. */
export type PublishedEvent = {
  /** Always true, whether or not anyone listens. */
  published: boolean;
};

export type ListenRequest = {
  /** Its name. */
  topic: string;
  /** The user to act for. */
  user_id?: string;
};

export type Notification = unknown;

export type OriginOptions = {
  /** The tenant. It is always the caller's. */
  org_id?: string;
  /** The project. */
  project_id?: string;
  /** The session. */
  session_id?: string;
  /** The session that started that one. */
  parent_session_id?: string;
  /** The repository. */
  repo_id?: string;
  /** The working tree. */
  worktree_id?: string;
  /** The model. */
  model_id?: string;
  /** The program that ran the model. */
  agent_program?: string;
  /** The tool. */
  tool_name?: string;
  /** The file. */
  file_path?: string;
  /** The branch. */
  branch?: string;
  /** The commit. */
  commit?: string;
};

export type StartSessionRequest = {
  /** The project that it belongs to. */
  project_id?: string;
  /** The model that works in it. */
  model?: string;
  /** The kind of agent, such as planner. */
  agent_type?: string;
  /** The session that starts this one. */
  parent_session_id?: string;
  /** What it is asked to do. */
  prompt_summary?: string;
  /** Your own name for it. The same key returns the same session, reopened if it has ended. */
  key?: string;
  /** How long it stays live after its last use, such as 2h. */
  ttl?: string | number;
  /** Your own data about it. */
  metadata?: object;
  /** Where it comes from: repo_id, worktree_id, branch, commit, agent_program and the like. */
  origin?: OriginOptions;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type Status = "active" | "completed" | "failed" | "expired" | "evicted";

/** Where a record comes from. Each value is taken from the call's own argument, else from its `origin`, else from its session, else from the caller. Values are trimmed, and a blank one is absent. */
export type Origin = {
  /** The tenant. It is always the caller's. */
  org_id?: string | null;
  /** The project. */
  project_id?: string | null;
  /** The session. */
  session_id?: string | null;
  /** The session that started that one. */
  parent_session_id?: string | null;
  /** The repository. */
  repo_id?: string | null;
  /** The working tree. */
  worktree_id?: string | null;
  /** The model. */
  model_id?: string | null;
  /** The program that ran the model. */
  agent_program?: string | null;
  /** The tool. */
  tool_name?: string | null;
  /** The file. */
  file_path?: string | null;
  /** The branch. */
  branch?: string | null;
  /** The commit. */
  commit?: string | null;
};

/** What a session established, for whoever comes next. */
export type Summary = {
  /** The session. */
  session_id: string;
  /** The project that it belongs to. */
  project_id: string;
  /** What was worked on. */
  topics: Array<string>;
  /** What was decided. */
  decisions: Array<string>;
  /** What is left to do. */
  next_steps: Array<string>;
  /** The files that matter. */
  key_files: Array<string>;
  /** Where it comes from. */
  origin: Origin;
  /** When it was written. */
  updated_at: string;
};

/** A session that was started, or found by its key. */
export type StartedSession = {
  /** Pass it to any replica to go on. */
  session_id: string;
  /** Whether it is live, or else how it ended. */
  status: Status;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The model that works in it. */
  model: string | null;
  /** The kind of agent. */
  agent_type: string | null;
  /** The session that started it. */
  parent_session_id: string | null;
  /** What it was asked to do. */
  prompt_summary: string | null;
  /** The owner's own name for it. */
  key: string | null;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Where it comes from. */
  origin: Origin;
  /** When it was first started. */
  created_at: string;
  /** When it was last used while it was live. */
  last_accessed: string;
  /** While it is live, when it ends unless it is used. After that, when its record goes. */
  expires_at: string;
  /** When it ended, if it has. */
  ended_at: string | null;
  /** How long it stays live after each use. */
  ttl: string;
  /** What it was closed with. */
  result_summary: string | null;
  /** Its summary, if one was written. */
  summary: Summary | null;
  /** How many tool calls were logged. */
  tool_calls_count: number;
  /** How many delegations were logged. */
  delegations_count: number;
  /** The name of its folder. */
  repo_name?: string;
  /** Where it was analysed. */
  repo_path?: string;
  /** Where its docs go there. */
  output_dir?: string;
  /** The name under which the project keeps those docs, which is the same for every clone. */
  docs_folder?: string;
  /** `HEAD` when the analysis began. */
  analyzed_commit?: string | null;
  /** The analysis was uploaded, so those paths are not the server's. */
  uploaded?: boolean;
  /** False if the key already named a session, which keeps what it was first started with. */
  created: boolean;
  /** That session had ended, and is live again with no state and no artifacts. */
  reopened: boolean;
};

export type ListSessionsRequest = {
  /** Only those with this status. */
  status?: "active" | "completed" | "failed" | "expired" | "evicted";
  /** Only this project's. The current project if omitted; * for every project. */
  project_id?: string;
  /** Only this kind of agent's. */
  agent_type?: string;
  /** Only this session's children. */
  parent_session_id?: string;
  /** Only the one with this key. */
  key?: string;
  /** Only this user's. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
  /** At most this many: 20 if omitted. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
};

/** A session's record. */
export type Session = {
  /** Pass it to any replica to go on. */
  session_id: string;
  /** Whether it is live, or else how it ended. */
  status: Status;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The model that works in it. */
  model: string | null;
  /** The kind of agent. */
  agent_type: string | null;
  /** The session that started it. */
  parent_session_id: string | null;
  /** What it was asked to do. */
  prompt_summary: string | null;
  /** The owner's own name for it. */
  key: string | null;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Where it comes from. */
  origin: Origin;
  /** When it was first started. */
  created_at: string;
  /** When it was last used while it was live. */
  last_accessed: string;
  /** While it is live, when it ends unless it is used. After that, when its record goes. */
  expires_at: string;
  /** When it ended, if it has. */
  ended_at: string | null;
  /** How long it stays live after each use. */
  ttl: string;
  /** What it was closed with. */
  result_summary: string | null;
  /** Its summary, if one was written. */
  summary: Summary | null;
  /** How many tool calls were logged. */
  tool_calls_count: number;
  /** How many delegations were logged. */
  delegations_count: number;
  /** The name of its folder. */
  repo_name?: string;
  /** Where it was analysed. */
  repo_path?: string;
  /** Where its docs go there. */
  output_dir?: string;
  /** The name under which the project keeps those docs, which is the same for every clone. */
  docs_folder?: string;
  /** `HEAD` when the analysis began. */
  analyzed_commit?: string | null;
  /** The analysis was uploaded, so those paths are not the server's. */
  uploaded?: boolean;
};

export type GetSessionRequest = {
  /** Do not renew it. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type CloseSessionRequest = {
  /** How it went; completed if omitted. */
  status?: "completed" | "failed";
  /** What came of it. */
  result_summary?: string;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type Published = {
  /** Whether the analysed commit is now the baseline. */
  baseline_stored: boolean;
  /** Files in the output folder that someone else has changed, and that were left so. */
  left_alone: Array<string>;
  /** How to get the docs, if this server has no checkout to write them into. */
  hint?: string | null;
};

/** A session that has ended. */
export type Closed = {
  /** Pass it to any replica to go on. */
  session_id: string;
  /** Whether it is live, or else how it ended. */
  status: Status;
  /** The project that it belongs to. */
  project_id: string | null;
  /** The model that works in it. */
  model: string | null;
  /** The kind of agent. */
  agent_type: string | null;
  /** The session that started it. */
  parent_session_id: string | null;
  /** What it was asked to do. */
  prompt_summary: string | null;
  /** The owner's own name for it. */
  key: string | null;
  /** The caller's own data. */
  metadata: Record<string, unknown> | null;
  /** The user who owns it. */
  user_id: string | null;
  /** Where it comes from. */
  origin: Origin;
  /** When it was first started. */
  created_at: string;
  /** When it was last used while it was live. */
  last_accessed: string;
  /** While it is live, when it ends unless it is used. After that, when its record goes. */
  expires_at: string;
  /** When it ended, if it has. */
  ended_at: string | null;
  /** How long it stays live after each use. */
  ttl: string;
  /** What it was closed with. */
  result_summary: string | null;
  /** Its summary, if one was written. */
  summary: Summary | null;
  /** How many tool calls were logged. */
  tool_calls_count: number;
  /** How many delegations were logged. */
  delegations_count: number;
  /** The name of its folder. */
  repo_name?: string;
  /** Where it was analysed. */
  repo_path?: string;
  /** Where its docs go there. */
  output_dir?: string;
  /** The name under which the project keeps those docs, which is the same for every clone. */
  docs_folder?: string;
  /** `HEAD` when the analysis began. */
  analyzed_commit?: string | null;
  /** The analysis was uploaded, so those paths are not the server's. */
  uploaded?: boolean;
  /** What this call has done with a repository's docs. */
  docs?: Published | null;
};

export type SetStateRequest = {
  /** Any JSON value, of up to 1 MiB. */
  value: unknown;
  /** Set it only if this is still its version; 0 if it must not exist. */
  expected_version?: number;
  /** The value was computed from the old one. A repeat under the same idempotency_key may then have another value and expected_version, and is answered with the first's. */
  computed?: boolean;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** One value of a session's state. */
export type StateValue = {
  /** The value, as it was given. */
  value: unknown;
  /** Grows by 1 with each write. A key never has the same version twice, even if it is deleted. */
  version: number;
};

export type GetStateRequest = {
  /** Do not renew the session. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type DeleteStateRequest = {
  /** Delete it only if this is still its version. */
  expected_version?: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry succeed again. */
  idempotency_key?: string;
};

export type ListStateRequest = {
  /** Only keys that begin with this. */
  prefix?: string;
  /** At most this many: 100 if omitted, 1,000 at most. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
  /** Do not renew the session. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

/** One key of a session's state. */
export type StateKey = {
  /** The value's name. */
  key: string;
  /** The value's version. */
  version: number;
};

export type SummarizeSessionRequest = {
  /** What was worked on. */
  topics?: ReadonlyArray<string>;
  /** What was decided, and why. */
  decisions?: ReadonlyArray<string>;
  /** What is left to do. */
  next_steps?: ReadonlyArray<string>;
  /** The files that matter. */
  key_files?: ReadonlyArray<string>;
  /** The project; the session's if omitted. */
  project_id?: string;
  /** Where it comes from, if not from where the session does. */
  origin?: OriginOptions;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type GetSummaryRequest = {
  /** Do not renew it. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type LogToolCallRequest = {
  /** The tool that was called. */
  tool_name: string;
  /** Its arguments, in short. */
  params_summary?: string;
  /** Whether it worked; if omitted, true unless there is an error_message. */
  success?: boolean;
  /** Why it failed. */
  error_message?: string;
  /** How long it took. */
  duration_ms?: number;
  /** Where it comes from, if not from where the session does. */
  origin?: OriginOptions;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** An event that was logged. */
export type Logged = {
  /** The event's id. */
  event_id: string;
};

export type LogDelegationRequest = {
  /** The session that did it, here or in another system. */
  child_session_id: string;
  /** What it was asked. */
  prompt?: string;
  /** What it answered. */
  result?: string;
  /** Whether it worked; true if omitted. */
  success?: boolean;
  /** How long it took. */
  duration_ms?: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type ListEventsRequest = {
  /** At most this many: 100 if omitted, 1,000 at most. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
  /** Do not renew the session. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

/** A tool was called. */
export type Event1 = {
  type: "tool_call";
  /** The tool. */
  tool_name: string;
  /** Its arguments, in short. */
  params_summary: string | null;
  /** Why it failed. */
  error_message: string | null;
  /** Where it comes from, as far as the call said. */
  origin: Origin | null;
};

/** Work was handed to another session. */
export type Event2 = {
  type: "delegation";
  /** That session. */
  child_session_id: string;
  /** What it was asked. */
  prompt: string | null;
  /** What it answered. */
  result: string | null;
};

export type Event = Event1 | Event2;

export type UploadArtifactRequest = {
  /** Write it only if this is still its version; 0 if it must not exist. */
  expected_version?: number;
  /** Refuse it unless its SHA-256, in hex, is this. */
  sha256?: string;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** One version of a named file in a session's workspace. */
export type Artifact = {
  /** Its name, which may hold `/`. */
  name: string;
  /** Its length in bytes. */
  size: number;
  /** Its SHA-256, in hex. */
  sha256: string;
  /** Grows by 1 with each write. A name never has the same version twice, even if it is deleted. */
  version: number;
  /** When this version was written. */
  updated_at: string;
  /** Its URI as an MCP resource. */
  uri: string;
  /** The file that holds this version, where objects are in a folder on the caller's host. It is for reading only. */
  path?: string | null;
  /** A URL that reads this version for up to 15 minutes, where object storage can sign one. */
  url?: string | null;
};

export type DownloadArtifactRequest = {
  /** Read it only if this is still its version. */
  expected_version?: number;
  /** Do not renew the session. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type DeleteArtifactRequest = {
  /** Delete it only if this is still its version. */
  expected_version?: number;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry succeed again. */
  idempotency_key?: string;
};

export type ListArtifactsRequest = {
  /** Only names that start with this. */
  prefix?: string;
  /** Also give each a signed URL. */
  urls?: boolean;
  /** At most this many: 100 if omitted. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
  /** Do not renew the session. */
  peek?: boolean;
  /** The user to act for. */
  user_id?: string;
};

export type StoreMemoryRequest = {
  /** One observation, in words that make sense on their own. */
  content: string;
  /** The project; the session's or the current one if omitted. */
  project_id?: string;
  /** What kind it is; context if omitted. */
  memory_type?: "code" | "decision" | "context" | "error" | "summary" | "execution" | "quality_gate" | "fact" | "preference";
  /** Labels to filter by. */
  tags?: ReadonlyArray<string>;
  /** Let every user of the tenant see it. */
  shared?: boolean;
  /** The session that it comes from. */
  session_id?: string;
  /** Where it comes from, such as file_path, branch or model_id. */
  origin?: OriginOptions;
  /** How long to keep it, such as 30d; for good if omitted. */
  ttl?: string | number;
  /** The id of a memory that this one makes obsolete. */
  replaces?: string;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

/** The outcome of storing a memory. */
export type StoredMemory = {
  /** The memory's id. */
  memory_id: string;
  /** The owner had this content in the project already. That memory has gained the tags. */
  deduplicated: boolean;
};

export type GetMemoriesRequest = {
  /** The memories to read. Those that are gone are left out. */
  ids?: ReadonlyArray<string>;
  /** Without ids: the project to list; the current one if omitted. */
  project_id?: string;
  /** Only those with all of these tags. */
  tags?: ReadonlyArray<string>;
  /** Only those of these types. */
  memory_types?: ReadonlyArray<"code" | "decision" | "context" | "error" | "summary" | "execution" | "quality_gate" | "fact" | "preference">;
  /** Only this session's. */
  session_id?: string;
  /** Only those from this time on, such as 2030-01-31T09:00:00Z. */
  since?: string;
  /** Only what this user sees. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
  /** At most this many: 20 if omitted. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
};

export type MemoryType = "code" | "decision" | "context" | "error" | "summary" | "execution" | "quality_gate" | "fact" | "preference";

/** One observation. */
export type Memory = {
  /** The memory's id. */
  memory_id: string;
  /** What was observed. */
  content: string;
  /** What kind of observation it is. */
  memory_type: MemoryType;
  /** Its tags, in the order in which they came. */
  tags: Array<string>;
  /** The project that it belongs to. */
  project_id: string;
  /** Whether every user of the tenant sees it. */
  shared: boolean;
  /** The user who owns it. */
  user_id: string | null;
  /** Where it comes from. */
  origin: Origin;
  /** When it was first stored. */
  created_at: string;
  /** When it ends, or null if it does not. */
  expires_at: string | null;
  /** The memory that was stored in its place, if one was. */
  replaced_by?: string | null;
};

export type SearchMemoryRequest = {
  /** A question or some words, as plain text. */
  query: string;
  /** The project, or * for all; the current one if omitted. */
  project_id?: string;
  /** Only these kinds. */
  kinds?: ReadonlyArray<"memory" | "summary" | "turn" | "code" | "thread">;
  /** Only memories with all of these tags. */
  tags?: ReadonlyArray<string>;
  /** Only memories of these types. */
  memory_types?: ReadonlyArray<"code" | "decision" | "context" | "error" | "summary" | "execution" | "quality_gate" | "fact" | "preference">;
  /** Only this session's. */
  session_id?: string;
  /** Only from this time on, such as 2030-01-31T09:00:00Z. */
  since?: string;
  /** Only before this time. */
  until?: string;
  /** Only this thread. */
  continuation_id?: string;
  /** The next_cursor of the page before. */
  cursor?: string;
  /** At most this many: 10 if omitted, 100 at most. */
  limit?: number;
  /** The user to act for. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
};

export type Mode = "keyword" | "hybrid";

export type Kind = "memory" | "summary" | "turn" | "code" | "thread";

/** One thing that a search has found. */
export type Hit = {
  /** What it is. */
  kind: Kind;
  /** A `memory_id`, a summary's `session_id`, a component's id, a `continuation_id`, or a turn's `continuation_id` and `seq` with a colon. */
  id: string;
  /** From 0 to 1. It compares only with others of the same search. */
  score: number;
  /** The part of its text that matches best, on one line. */
  preview: string;
  /** When it was written; for a turn, its `timestamp`. */
  created_at: string;
  /** The user whose record it is of. */
  user_id?: string | null;
  /** Its record's project. */
  project_id?: string | null;
  /** A memory's type. */
  memory_type?: MemoryType | null;
  /** A turn's thread. */
  continuation_id?: string | null;
  /** A turn's place in it. */
  seq?: number | null;
  /** A turn's: user, assistant, system, developer or tool. */
  role?: string | null;
  /** Its thread's title. */
  title?: string | null;
  /** A component's first line in its file. */
  start_line?: number | null;
};

/** What a search has found. */
export type SearchResults = {
  /** How it searched. */
  mode: Mode;
  /** Turns that are not yet indexed, and texts that are not yet embedded. */
  pending: number;
  /** Best first. */
  items: Array<Hit>;
  /** Present if there are more: pass it as `cursor`. */
  next_cursor?: string | null;
  /** Says why it may lack what you expect. */
  hint?: string | null;
};

export type InjectContextRequest = {
  /** The project; the current one if omitted. */
  project_id?: string;
  /** What you are about to work on. Without it, the most recent records are taken. */
  query?: string;
  /** The budget: 2,000 if omitted. */
  max_tokens?: number;
  /** The user to act for. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
};

/** What is known of a project, as text for a model. */
export type InjectedContext = {
  /** The text. It is empty if nothing is known, or if nothing fits. */
  context: string;
  /** Its o200k count. */
  tokens: number;
  /** The ids of the session, the memories and the threads in it, in order. */
  ids: Array<string>;
  /** Says why it may lack what you expect. */
  hint?: string | null;
};

export type MemoryTimelineRequest = {
  /** How many before it: 5 if omitted. */
  depth_before?: number;
  /** How many after it: 5 if omitted. */
  depth_after?: number;
  /** The user to act for. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
};

/** A memory among its neighbours. */
export type Timeline = {
  /** Oldest first, with the one that was asked for. */
  items: Array<Memory>;
};

export type DeleteMemoryRequest = {
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type ListProjectsRequest = {
  /** Only this user's. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
  /** At most this many: 100 if omitted. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
};

/** A project in a listing. */
export type Project = {
  /** Its name. */
  project_id: string;
  /** When a thread of it was last used, a session started or a memory stored. */
  last_activity: string;
};

export type ListDocsRequest = {
  /** The project; the current one if omitted. */
  project_id?: string;
  /** Only this docs_folder's. */
  folder?: string;
  /** At most this many: 100 if omitted. */
  limit?: number;
  /** The next_cursor of the page before. */
  cursor?: string;
  /** The user to act for. */
  user_id?: string;
  /** Every user's, and not only those that have no user. */
  all_users?: boolean;
};

/** A page of documentation, or one of the two JSON files beside the pages. */
export type Doc = {
  folder: string;
  filename: string;
  size: number;
  sha256: string;
  updated_at: string;
  /** The session that wrote it last. */
  session_id: string | null;
  /** Whether a checkout has had this version. */
  pulled: boolean;
  /** The first that has, if it gave a name. */
  checkout: string | null;
  /** The user who owns it. */
  user_id: string | null;
};

export type DeleteDocsRequest = {
  /** The project. */
  project_id: string;
  /** Only this docs_folder's. */
  folder?: string;
  /** Only this one of that folder. */
  filename?: string;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type DeletedDocs = {
  /** How many there were. */
  docs: number;
};

export type ReadDocRequest = {
  /** The project; the current one if omitted. */
  project_id?: string;
  /** Its session's docs_folder. */
  folder: string;
  /** The user to act for. */
  user_id?: string;
};

/** A page of documentation, or one of the two JSON files beside the pages. */
export type DocContent = {
  folder: string;
  filename: string;
  size: number;
  sha256: string;
  updated_at: string;
  /** The session that wrote it last. */
  session_id: string | null;
  /** Whether a checkout has had this version. */
  pulled: boolean;
  /** The first that has, if it gave a name. */
  checkout: string | null;
  content: string;
  /** For earlier versions, 16 hex digits of the SHA-256 with plain line ends. */
  earlier: Array<string>;
};

export type OfferDocRequest = {
  /** The project; the current one if omitted. */
  project_id?: string;
  /** Its session's docs_folder. */
  folder: string;
  /** The checkout's file. */
  content: string;
  /** Any name for the checkout, which may then replace the versions that it has had. */
  checkout?: string;
  /** The sha256 of a version that this one is to replace in any case. */
  replaces?: string;
  /** The user to act for. */
  user_id?: string;
  /** A unique string that makes a retry apply once. */
  idempotency_key?: string;
};

export type Verdict = "stored" | "same" | "behind" | "diverged";

export type Offered = {
  verdict: Verdict;
};

export type WhoamiRequest = Record<string, never>;

export type Role = "read_only" | "read_write" | "admin";

/** What a credential stands for. */
export type Identity = {
  tenant: string;
  /** The one user that it or X-User-Id confines the request to, or null for the whole tenant. */
  user_id: string | null;
  role: Role;
};

export type EraseUserRequest = Record<string, never>;

/** What one call has erased. */
export type Erased = {
  /** Threads, hot and cold. */
  threads: number;
  /** Sessions, live and ended. */
  sessions: number;
  /** Those sessions' artifacts. */
  artifacts: number;
  /** Memories, shared ones too. */
  memories: number;
  /** Pages of documentation. */
  docs: number;
  /** Tasks, however they stood. */
  tasks: number;
};
