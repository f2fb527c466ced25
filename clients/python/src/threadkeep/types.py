"""The types of requests and replies.

Made by scripts/generate_clients.py from the OpenAPI document. Do not edit it.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

from typing_extensions import NotRequired, TypedDict

ErrorCode: TypeAlias = Literal["invalid", "unauthorized", "forbidden", "not_found", "conflict", "too_large", "rate_limited", "damaged", "unavailable", "outcome_unknown", "store_full"]


class CreateThreadRequest(TypedDict):
    tool_name: NotRequired[str]
    "The tool that starts the thread."
    title: NotRequired[str]
    "A short title."
    initial_context: NotRequired[Any]
    "What the thread starts from. It is stored, and is no part of the history."
    metadata: NotRequired[Mapping[str, Any]]
    "Your own data about the thread."
    key: NotRequired[str]
    "Your own name for the conversation. While it lives, the same key returns the same thread and adds no turns."
    project_id: NotRequired[str]
    "The project to list it under."
    session_id: NotRequired[str]
    "The session to list it under."
    user_id: NotRequired[str]
    "The user to act for."
    parent_thread_id: NotRequired[str]
    "A thread that this one follows. No turns are copied."
    ttl: NotRequired[str | float]
    "End it this long after its last use, such as 90m or 30d."
    max_turns: NotRequired[int]
    "Keep only this many of its newest turns."
    archive_for: NotRequired[str | float]
    "Keep every turn, and for this long after the last use: such as 90d, forever or off."
    turns: NotRequired[Sequence[Mapping[str, Any]]]
    "The first turns, as add_turn takes them."
    dialect: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "ai_sdk", "gemini", "langchain"]]
    "The turns' format. It is detected if omitted."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class CreatedThread(TypedDict):
    "A thread that was started, or found by its key."
    thread_id: str
    "The thread's id."
    continuation_id: str
    "The same value as `thread_id`. Pass it to any replica to continue."
    tool_name: str | None
    "The tool that started the thread."
    title: str | None
    "A title for people."
    key: str | None
    "The owner's own name for the conversation."
    created_at: str
    "When the thread was made."
    last_activity: str
    "When it was last written or read, peeks aside."
    expires_at: str
    "When it ends, unless it is used before."
    ttl: str
    "How long it lives after each use."
    max_turns: int
    "The cap on its turns."
    archive_for: str | None
    "How long it is archived after each use, or null if it is not."
    initial_context: Any
    "What the thread was started with: any JSON value."
    metadata: dict[str, Any] | None
    "The caller's own data."
    parent_thread_id: str | None
    "The thread that this one was forked from or follows."
    forked_at_seq: NotRequired[int | None]
    "For a fork: the last turn that it has from its parent."
    project_id: str | None
    "The project that it belongs to."
    session_id: str | None
    "The session that it belongs to."
    user_id: str | None
    "The user who owns it."
    first_seq: int
    "Every turn from this one to `last_seq` is kept. Before it only pinned turns are."
    last_seq: int
    "The newest turn, or 0."
    summary_through_seq: int | None
    "The last turn that the summary covers, if there is one."
    run_id: str | None
    "The run that holds it, if there is one."
    revision: int
    "Grows with every change."
    created: bool
    "False if the key already named a thread, to which no turns were added."


class ListThreadsRequest(TypedDict):
    project_id: NotRequired[str]
    "Only this project's. The current project if omitted; * for every project."
    session_id: NotRequired[str]
    "Only this session's."
    parent_thread_id: NotRequired[str]
    "Only this thread's forks, and those that follow it."
    tool_name: NotRequired[str]
    "Only those that this tool started."
    user_id: NotRequired[str]
    "Only this user's."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."
    key: NotRequired[str]
    "Only the one that was created with this key."
    limit: NotRequired[int]
    "At most this many: 20 if omitted, 1,000 at most."
    cursor: NotRequired[str]
    "The next_cursor of the page before."


class ListedThread(TypedDict):
    "A thread in a listing."
    thread_id: str
    "The thread's id."
    continuation_id: str
    "The same value as `thread_id`. Pass it to any replica to continue."
    tool_name: str | None
    "The tool that started the thread."
    title: str | None
    "A title for people."
    key: str | None
    "The owner's own name for the conversation."
    created_at: str
    "When the thread was made."
    last_activity: str
    "When it was last written or read, peeks aside."
    expires_at: str
    "When it ends, unless it is used before."
    ttl: str
    "How long it lives after each use."
    max_turns: int
    "The cap on its turns."
    archive_for: str | None
    "How long it is archived after each use, or null if it is not."
    initial_context: Any
    "What the thread was started with: any JSON value."
    metadata: dict[str, Any] | None
    "The caller's own data."
    parent_thread_id: str | None
    "The thread that this one was forked from or follows."
    forked_at_seq: NotRequired[int | None]
    "For a fork: the last turn that it has from its parent."
    project_id: str | None
    "The project that it belongs to."
    session_id: str | None
    "The session that it belongs to."
    user_id: str | None
    "The user who owns it."
    first_seq: int
    "Every turn from this one to `last_seq` is kept. Before it only pinned turns are."
    last_seq: int
    "The newest turn, or 0."
    summary_through_seq: int | None
    "The last turn that the summary covers, if there is one."
    run_id: str | None
    "The run that holds it, if there is one."
    revision: int
    "Grows with every change."
    preview: str
    "The start of its latest human turn or, if it has none, of its latest text."


class HistoryOptions(TypedDict):
    max_tokens: NotRequired[int]
    "The budget in tokens. The newest turns that fit are returned."
    format: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "text", "ai_sdk", "gemini"]]
    "The form of the result; openai_chat if omitted."
    from_seq: NotRequired[int]
    "The from_seq of your last history, to keep its start stable for a prompt cache."


class AddTurnRequest(TypedDict):
    role: NotRequired[str]
    "Who speaks: user, assistant, system, developer or tool."
    content: NotRequired[str | Sequence[Any]]
    "What was said."
    name: NotRequired[str]
    "The speaker's name."
    files: NotRequired[Sequence[str]]
    "Paths of the files that the turn is about."
    images: NotRequired[Sequence[str]]
    "Paths or URLs of images."
    model_name: NotRequired[str]
    "The model that wrote the turn."
    model_provider: NotRequired[str]
    "That model's provider."
    tool_name: NotRequired[str]
    "The tool that the turn came through."
    tool_calls: NotRequired[Sequence[Mapping[str, Any]]]
    "An assistant's calls, as OpenAI Chat writes them."
    tool_call_id: NotRequired[str]
    "The call that a tool turn answers."
    metadata: NotRequired[Mapping[str, Any]]
    "Your own data about the turn."
    timestamp: NotRequired[str]
    "When it was said, in RFC 3339. Now, if omitted."
    turns: NotRequired[Sequence[Mapping[str, Any]]]
    "Several turns, in place of the fields above: messages or items of any dialect, as they are."
    dialect: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "ai_sdk", "gemini", "langchain"]]
    "The turns' format. It is detected if omitted."
    expected_seq: NotRequired[int]
    "Append only if the thread's last_seq is still this."
    run_id: NotRequired[str]
    "The run that holds the thread, if one does."
    history: NotRequired[HistoryOptions]
    "Also return the history, with these options."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class Omitted(TypedDict):
    "Why turns are not in a history."
    budget: int
    "`max_tokens` or `from_seq` left no room for them."
    cap: int
    "They are older than `max_turns` allows."
    summary: int
    "A summary stands for them."
    unconvertible: int
    "The format can hold nothing of them, or they answer nothing."


RepairKind: TypeAlias = Literal["synthetic_result", "moved_result", "orphaned_result", "orphaned_reasoning", "renamed_call", "placeholder_user", "shortened", "archive_unavailable", "left_out", "dropped_reasoning"]


class Repair(TypedDict):
    "One change that made a history valid, or made it fit."
    kind: RepairKind
    "What was done."
    seq: int
    "The turn that it concerns; 0 for the summary."
    tool_call_id: NotRequired[str | None]
    "The call that it concerns, by its stored id."


class History(TypedDict):
    "A view of a thread that can be sent to a model as it is."
    messages: NotRequired[list[dict[str, Any]] | None]
    "The messages or items, oldest first. Absent for the format `text`."
    text: NotRequired[str | None]
    "The whole history, for the format `text`."
    system: NotRequired[str | None]
    "The system prompt, for the formats `anthropic` and `gemini`."
    tokens: int
    "Its size in o200k tokens, which is never over the budget."
    from_seq: int
    "Where the unbroken run of newest turns starts. Pass it back to keep that start."
    last_seq: int
    "The thread's newest turn, for use as `expected_seq` or `through_seq`."
    omitted_turns: int
    "How many of the thread's turns, since its start, are not shown."
    omitted: Omitted
    "The same turns, counted by their reason."
    files: list[str]
    "Each path that the retained turns name, newest mention first."
    repairs: list[Repair]
    "Where this view differs from what is stored."
    pending_tool_calls: list[str]
    "The ids of calls at the very end that still wait for their results."
    hint: NotRequired[str | None]
    "Present if a reply's size limit left something out: how to get it."


class AddedTurns(TypedDict):
    "The outcome of an append."
    continuation_id: str
    "The thread."
    last_seq: int
    "The `seq` of the last turn that this call added."
    remaining_turns: int
    "How many more turns fit before the oldest starts to go. None goes from an archived thread, for which this is always `max_turns`."
    dropped_turns: int
    "How many old turns this call pushed out."
    replayed: bool
    "The idempotency key had been used: nothing was added, and this is the first outcome."
    history: NotRequired[History | None]
    "The history, if it was asked for. If it is missing, reading it says why."


class BuildConversationHistoryRequest(TypedDict):
    max_tokens: NotRequired[int]
    "The budget in tokens. The newest turns that fit are returned."
    format: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "text", "ai_sdk", "gemini"]]
    "The form of the result; openai_chat if omitted."
    from_seq: NotRequired[int]
    "The from_seq of your last history, to keep its start stable for a prompt cache."
    peek: NotRequired[bool]
    "Do not renew the thread."
    user_id: NotRequired[str]
    "The user to act for."


class GetThreadRequest(TypedDict):
    after_seq: NotRequired[int]
    "Start after the turn with this seq."
    before_seq: NotRequired[int]
    "Only turns before this seq."
    order: NotRequired[Literal["asc", "desc"]]
    "asc if omitted; desc starts with the newest."
    wait: NotRequired[str | float]
    "If there is no such turn yet, wait this long for one: 60s at most."
    limit: NotRequired[int]
    "At most this many turns: 100 if omitted, 1,000 at most."
    max_tokens: NotRequired[int]
    "At most this many tokens of turns. A turn that alone is larger comes in excerpts."
    offset: NotRequired[int]
    "Where to go on inside a turn that comes in excerpts."
    peek: NotRequired[bool]
    "Do not renew the thread."
    user_id: NotRequired[str]
    "The user to act for."


ConversationTurn: TypeAlias = dict[str, Any]


class ThreadPage(TypedDict):
    "A thread and a page of its turns."
    thread_id: str
    "The thread's id."
    continuation_id: str
    "The same value as `thread_id`. Pass it to any replica to continue."
    tool_name: str | None
    "The tool that started the thread."
    title: str | None
    "A title for people."
    key: str | None
    "The owner's own name for the conversation."
    created_at: str
    "When the thread was made."
    last_activity: str
    "When it was last written or read, peeks aside."
    expires_at: str
    "When it ends, unless it is used before."
    ttl: str
    "How long it lives after each use."
    max_turns: int
    "The cap on its turns."
    archive_for: str | None
    "How long it is archived after each use, or null if it is not."
    initial_context: Any
    "What the thread was started with: any JSON value."
    metadata: dict[str, Any] | None
    "The caller's own data."
    parent_thread_id: str | None
    "The thread that this one was forked from or follows."
    forked_at_seq: NotRequired[int | None]
    "For a fork: the last turn that it has from its parent."
    project_id: str | None
    "The project that it belongs to."
    session_id: str | None
    "The session that it belongs to."
    user_id: str | None
    "The user who owns it."
    first_seq: int
    "Every turn from this one to `last_seq` is kept. Before it only pinned turns are."
    last_seq: int
    "The newest turn, or 0."
    summary_through_seq: int | None
    "The last turn that the summary covers, if there is one."
    run_id: str | None
    "The run that holds it, if there is one."
    revision: int
    "Grows with every change."
    summary: str | None
    "The summary that compaction stored, if any."
    turns: list[ConversationTurn]
    "The turns, in the order that was asked for."
    has_more: bool
    "Whether more follows this page."
    hint: NotRequired[str | None]
    "With `has_more`: how to get the rest."


class UpdateThreadRequest(TypedDict):
    title: NotRequired[str | None]
    "The new title."
    metadata: NotRequired[Mapping[str, Any] | None]
    "Merged into the metadata. A null inside it removes that field."
    project_id: NotRequired[str | None]
    "The project that it belongs to from now on."
    ttl: NotRequired[str | float | None]
    "How long the thread lives after each use, starting with this one."
    max_turns: NotRequired[int | None]
    "The new cap. Turns past it go at once, unless an archive_for was asked for."
    archive_for: NotRequired[str | float | None]
    "How long the thread is archived after each use: a duration, forever or off."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class ThreadContext(TypedDict):
    "A thread without its turns."
    thread_id: str
    "The thread's id."
    continuation_id: str
    "The same value as `thread_id`. Pass it to any replica to continue."
    tool_name: str | None
    "The tool that started the thread."
    title: str | None
    "A title for people."
    key: str | None
    "The owner's own name for the conversation."
    created_at: str
    "When the thread was made."
    last_activity: str
    "When it was last written or read, peeks aside."
    expires_at: str
    "When it ends, unless it is used before."
    ttl: str
    "How long it lives after each use."
    max_turns: int
    "The cap on its turns."
    archive_for: str | None
    "How long it is archived after each use, or null if it is not."
    initial_context: Any
    "What the thread was started with: any JSON value."
    metadata: dict[str, Any] | None
    "The caller's own data."
    parent_thread_id: str | None
    "The thread that this one was forked from or follows."
    forked_at_seq: NotRequired[int | None]
    "For a fork: the last turn that it has from its parent."
    project_id: str | None
    "The project that it belongs to."
    session_id: str | None
    "The session that it belongs to."
    user_id: str | None
    "The user who owns it."
    first_seq: int
    "Every turn from this one to `last_seq` is kept. Before it only pinned turns are."
    last_seq: int
    "The newest turn, or 0."
    summary_through_seq: int | None
    "The last turn that the summary covers, if there is one."
    run_id: str | None
    "The run that holds it, if there is one."
    revision: int
    "Grows with every change."


class DeleteThreadRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry succeed again."


class Deleted(TypedDict):
    "The outcome of a delete."
    deleted: bool
    "Always true: deleting what is not there is an error."


class GetTranscriptRequest(TypedDict):
    after_seq: NotRequired[int]
    "Start after the turn with this seq."
    before_seq: NotRequired[int]
    "Only turns before this seq."
    order: NotRequired[Literal["asc", "desc"]]
    "asc if omitted; desc starts with the newest."
    limit: NotRequired[int]
    "At most this many turns: 100 if omitted, 1,000 at most."
    user_id: NotRequired[str]
    "The user to act for."


class TranscriptPart1(TypedDict):
    type: Literal["text"]
    text: str


class TranscriptPart2(TypedDict):
    "It has no `url` if the turn holds the image itself."
    type: Literal["image"]
    url: str | None


class TranscriptPart3(TypedDict):
    type: Literal["call"]
    call_id: str
    name: str
    arguments: str


class TranscriptPart4(TypedDict):
    type: Literal["result"]
    call_id: str
    is_error: bool
    text: str


class TranscriptPart5(TypedDict):
    "The text is empty if only its provider can read it."
    type: Literal["reasoning"]
    text: str


class TranscriptPart6(TypedDict):
    "What only its provider understands, as far as it has text."
    type: Literal["other"]
    text: str


TranscriptPart: TypeAlias = TranscriptPart1 | TranscriptPart2 | TranscriptPart3 | TranscriptPart4 | TranscriptPart5 | TranscriptPart6


class TranscriptTurn(TypedDict):
    seq: int
    role: str
    "`system`, `developer`, `user`, `assistant`, or `tool` for a turn that has only results."
    name: str | None
    model_name: str | None
    timestamp: str | None
    "As the turn has it."
    files: list[str]
    metadata: dict[str, Any] | None
    parts: list[TranscriptPart]


class Transcript(TypedDict):
    items: list[TranscriptTurn]
    "In the order that was asked for."
    has_more: bool
    "Whether turns follow these."


class ForkThreadRequest(TypedDict):
    at_seq: NotRequired[int]
    "The seq of the last turn to copy. All turns, if omitted."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class CompactThreadRequest(TypedDict):
    summary: str
    "Your summary of turns 1 to through_seq. It replaces any earlier summary."
    through_seq: int
    "The seq of the last turn that the summary covers."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class UpdateTurnRequest(TypedDict):
    metadata: NotRequired[Mapping[str, Any] | None]
    "Merged into the turn's metadata. A null inside it removes that field, and null itself all of it."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class DeleteTurnRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry succeed again."


class DeletedTurn(TypedDict):
    "The outcome of deleting a turn."
    deleted: bool
    "Always true."
    still_in: list[str]
    "The thread's forks, and theirs, that have a copy of the turn."


class RewindThreadRequest(TypedDict):
    to_seq: int
    "The last turn to keep; 0 for none."
    expected_seq: NotRequired[int]
    "Rewind only if the thread's last_seq is still this."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class StartRunRequest(TypedDict):
    turns: NotRequired[Sequence[Mapping[str, Any]]]
    "Turns to add, such as the question."
    dialect: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "ai_sdk", "gemini", "langchain"]]
    "The turns' format. It is detected if omitted."
    history: NotRequired[HistoryOptions]
    "Also return the history, with these options."
    expected_seq: NotRequired[int]
    "Start only if the thread's last_seq is still this."
    lease: NotRequired[str | float]
    "How long the run lasts after each of its writes: 30s if omitted, 1h at most."
    on_busy: NotRequired[Literal["reject", "wait", "interrupt"]]
    "What to do if another run holds the thread; reject if omitted."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


RunStatus: TypeAlias = Literal["running", "finished", "cancelled", "lapsed"]


class StartedRun(TypedDict):
    "A run that has been started."
    continuation_id: str
    "The thread."
    run_id: str
    "Pass it with each write of the answer."
    status: RunStatus
    "`running`, unless this is a repeat."
    last_seq: int
    "The thread's last turn after the start."
    seq: NotRequired[int | None]
    "For a repeat, once the run has ended: the turn that it answered with, if any."
    replayed: bool
    "The idempotency key had been used: nothing was started, and this is that run."
    history: NotRequired[History | None]
    "The history, if it was asked for. If it is missing, reading it says why."


class AddChunksRequest(TypedDict):
    offset: int
    "How many chunks the run has before these, so that a repeat adds nothing."
    chunks: NotRequired[Sequence[Mapping[str, Any]]]
    "JSON objects, at most 1,000. Their `text` fields, joined, are the answer."
    user_id: NotRequired[str]
    "The user to act for."


class AddedChunks(TypedDict):
    "The outcome of adding chunks."
    offset: int
    "That of the run's next chunk."


class FinishRunRequest(TypedDict):
    turns: NotRequired[Sequence[Mapping[str, Any]]]
    "The answer. If omitted, the chunks' text becomes one assistant turn."
    dialect: NotRequired[Literal["openai_chat", "openai_responses", "anthropic", "ai_sdk", "gemini", "langchain"]]
    "The turns' format. It is detected if omitted."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class CancelRunRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."


class Run(TypedDict):
    "One answer, in progress or lately ended."
    run_id: str
    "Its id."
    status: RunStatus
    "How it stands."
    offset: int
    "How many chunks it has."
    text: str
    "Their `text` fields, joined."
    seq: NotRequired[int | None]
    "Once it has ended: the turn that it answered with, if any."


class GetRunRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."


class FollowThreadRequest(TypedDict):
    after_seq: NotRequired[int]
    "Start with the turns after this seq. If omitted, only new turns come."
    last_event_id: NotRequired[str]
    "Go on after the event with this id, whatever after_seq says. The header Last-Event-ID sets it."
    user_id: NotRequired[str]
    "The user to act for."


class RunEvent(TypedDict):
    "A run has started or ended."
    run_id: str
    "Which."
    status: RunStatus
    "How it stands."


class ChunkEvent(TypedDict):
    "A run has said more."
    run_id: str
    "Which run."
    offset: int
    "The chunk's place in it, from 0."
    chunk: Any
    "The object, as it was added."


class ChangedEvent(TypedDict):
    "What was read before may be out of date, so read the thread again."
    revision: int
    "The thread's revision now."


EventData: TypeAlias = ConversationTurn | RunEvent | ChunkEvent | ChangedEvent | dict[str, Any]


class CreateTaskRequest(TypedDict):
    name: NotRequired[str]
    "What it does, such as a tool's name."
    continuation_id: NotRequired[str]
    "The thread that it is for, to list it by."
    token: NotRequired[str]
    "A random secret of the worker's own, so that a repeat gives the first reply. One is made if omitted."
    ttl: NotRequired[str | float]
    "How long it lives from now, with its result: 24h if omitted."
    lease: NotRequired[str | float]
    "How long the worker may stay silent: 30s if omitted, 1h at most."
    metadata: NotRequired[Mapping[str, Any]]
    "The caller's own data."
    user_id: NotRequired[str]
    "The user who owns it."
    idempotency_key: NotRequired[str]
    "A unique string that stands for this task for as long as it lives."


TaskStatus: TypeAlias = Literal["working", "input_required", "completed", "failed", "cancelled"]


class CreatedTask(TypedDict):
    "A task that has been made, or found by its key."
    task_id: str
    "Its id."
    name: str | None
    "What it does, such as a tool's name."
    continuation_id: str | None
    "The thread that it is for."
    user_id: str | None
    "The user who owns it."
    metadata: dict[str, Any] | None
    "The caller's own data."
    status: TaskStatus
    "How it stands."
    status_message: str | None
    "The same for people."
    revision: int
    "Grows with every change, and not with a renewal alone."
    cancel_requested: bool
    "Someone has asked its worker to stop."
    input_requests: NotRequired[dict[str, Any] | None]
    "What the worker still waits for, by key."
    input_responses: dict[str, Any]
    "All answers so far, by key."
    result: NotRequired[Any]
    "Of a completed task: any JSON value. Lists leave it out."
    error: NotRequired[dict[str, Any] | None]
    "Of a failed task: a JSON-RPC error."
    created_at: str
    "When it was made."
    updated_at: str
    "When it last changed."
    expires_at: str
    "When it is removed, however it stands."
    ttl: str
    "How long it lives, from when it was made."
    lease: str
    "How long its worker may stay silent."
    created: bool
    "The work is the caller's to do. If not, another worker has it."
    token: NotRequired[str | None]
    "If it is the caller's: pass this with each write."


class ListTasksRequest(TypedDict):
    status: NotRequired[Literal["working", "input_required", "completed", "failed", "cancelled"]]
    "Only those that stand so."
    continuation_id: NotRequired[str]
    "Only those for this thread."
    user_id: NotRequired[str]
    "Only this user's."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."
    limit: NotRequired[int]
    "At most this many: 20 if omitted, 1,000 at most."
    cursor: NotRequired[str]
    "The next_cursor of the page before."


class Task(TypedDict):
    "A tool call that outlives its request."
    task_id: str
    "Its id."
    name: str | None
    "What it does, such as a tool's name."
    continuation_id: str | None
    "The thread that it is for."
    user_id: str | None
    "The user who owns it."
    metadata: dict[str, Any] | None
    "The caller's own data."
    status: TaskStatus
    "How it stands."
    status_message: str | None
    "The same for people."
    revision: int
    "Grows with every change, and not with a renewal alone."
    cancel_requested: bool
    "Someone has asked its worker to stop."
    input_requests: NotRequired[dict[str, Any] | None]
    "What the worker still waits for, by key."
    input_responses: dict[str, Any]
    "All answers so far, by key."
    result: NotRequired[Any]
    "Of a completed task: any JSON value. Lists leave it out."
    error: NotRequired[dict[str, Any] | None]
    "Of a failed task: a JSON-RPC error."
    created_at: str
    "When it was made."
    updated_at: str
    "When it last changed."
    expires_at: str
    "When it is removed, however it stands."
    ttl: str
    "How long it lives, from when it was made."
    lease: str
    "How long its worker may stay silent."


class GetTaskRequest(TypedDict):
    wait: NotRequired[str | float]
    "Wait this long, but 60s at most, while it is working."
    after_revision: NotRequired[int]
    "With wait: wait instead for a later revision than this, or for its end."
    user_id: NotRequired[str]
    "The user to act for."


class ReportProgressRequest(TypedDict):
    token: str
    "The worker's token."
    status_message: NotRequired[str]
    "How it stands, for people."
    input_requests: NotRequired[Mapping[str, Any]]
    "What the worker waits for, by key, in place of what it did. Keys that have their answers stay answered."
    user_id: NotRequired[str]
    "The user to act for."


class SendInputRequest(TypedDict):
    input_responses: Mapping[str, Any]
    "The answers, under the keys of their requests. A key that is not open is passed over."
    user_id: NotRequired[str]
    "The user to act for."


class CancelTaskRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."


class FinishTaskRequest(TypedDict):
    token: str
    "The worker's token."
    result: NotRequired[Any]
    "It has completed with this: any JSON value, such as a tool's result."
    error: NotRequired[Mapping[str, Any]]
    "It has failed with this JSON-RPC error, which has a code and a message."
    cancelled: NotRequired[bool]
    "It has stopped without either."
    status_message: NotRequired[str]
    "How it stands, for people."
    user_id: NotRequired[str]
    "The user to act for."


class PublishRequest(TypedDict):
    topic: str
    "Any name."
    event: Any
    "Any JSON value, of up to 64 KiB."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry within 5 seconds apply once."


class PublishedEvent(TypedDict):
    "The outcome of sending an event."
    published: bool
    "Always true, whether or not anyone listens."


class ListenRequest(TypedDict):
    topic: str
    "Its name."
    user_id: NotRequired[str]
    "The user to act for."


Notification: TypeAlias = Any


class OriginOptions(TypedDict):
    org_id: NotRequired[str]
    "The tenant. It is always the caller's."
    project_id: NotRequired[str]
    "The project."
    session_id: NotRequired[str]
    "The session."
    parent_session_id: NotRequired[str]
    "The session that started that one."
    repo_id: NotRequired[str]
    "The repository."
    worktree_id: NotRequired[str]
    "The working tree."
    model_id: NotRequired[str]
    "The model."
    agent_program: NotRequired[str]
    "The program that ran the model."
    tool_name: NotRequired[str]
    "The tool."
    file_path: NotRequired[str]
    "The file."
    branch: NotRequired[str]
    "The branch."
    commit: NotRequired[str]
    "The commit."


class StartSessionRequest(TypedDict):
    project_id: NotRequired[str]
    "The project that it belongs to."
    model: NotRequired[str]
    "The model that works in it."
    agent_type: NotRequired[str]
    "The kind of agent, such as planner."
    parent_session_id: NotRequired[str]
    "The session that starts this one."
    prompt_summary: NotRequired[str]
    "What it is asked to do."
    key: NotRequired[str]
    "Your own name for it. The same key returns the same session, reopened if it has ended."
    ttl: NotRequired[str | float]
    "How long it stays live after its last use, such as 2h."
    metadata: NotRequired[Mapping[str, Any]]
    "Your own data about it."
    origin: NotRequired[OriginOptions]
    "Where it comes from: repo_id, worktree_id, branch, commit, agent_program and the like."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


Status: TypeAlias = Literal["active", "completed", "failed", "expired", "evicted"]


class Origin(TypedDict):
    "Where a record comes from. Each value is taken from the call's own argument, else from its `origin`, else from its session, else from the caller. Values are trimmed, and a blank one is absent."
    org_id: NotRequired[str | None]
    "The tenant. It is always the caller's."
    project_id: NotRequired[str | None]
    "The project."
    session_id: NotRequired[str | None]
    "The session."
    parent_session_id: NotRequired[str | None]
    "The session that started that one."
    repo_id: NotRequired[str | None]
    "The repository."
    worktree_id: NotRequired[str | None]
    "The working tree."
    model_id: NotRequired[str | None]
    "The model."
    agent_program: NotRequired[str | None]
    "The program that ran the model."
    tool_name: NotRequired[str | None]
    "The tool."
    file_path: NotRequired[str | None]
    "The file."
    branch: NotRequired[str | None]
    "The branch."
    commit: NotRequired[str | None]
    "The commit."


class Summary(TypedDict):
    "What a session established, for whoever comes next."
    session_id: str
    "The session."
    project_id: str
    "The project that it belongs to."
    topics: list[str]
    "What was worked on."
    decisions: list[str]
    "What was decided."
    next_steps: list[str]
    "What is left to do."
    key_files: list[str]
    "The files that matter."
    origin: Origin
    "Where it comes from."
    updated_at: str
    "When it was written."


class StartedSession(TypedDict):
    "A session that was started, or found by its key."
    session_id: str
    "Pass it to any replica to go on."
    status: Status
    "Whether it is live, or else how it ended."
    project_id: str | None
    "The project that it belongs to."
    model: str | None
    "The model that works in it."
    agent_type: str | None
    "The kind of agent."
    parent_session_id: str | None
    "The session that started it."
    prompt_summary: str | None
    "What it was asked to do."
    key: str | None
    "The owner's own name for it."
    metadata: dict[str, Any] | None
    "The caller's own data."
    user_id: str | None
    "The user who owns it."
    origin: Origin
    "Where it comes from."
    created_at: str
    "When it was first started."
    last_accessed: str
    "When it was last used while it was live."
    expires_at: str
    "While it is live, when it ends unless it is used. After that, when its record goes."
    ended_at: str | None
    "When it ended, if it has."
    ttl: str
    "How long it stays live after each use."
    result_summary: str | None
    "What it was closed with."
    summary: Summary | None
    "Its summary, if one was written."
    tool_calls_count: int
    "How many tool calls were logged."
    delegations_count: int
    "How many delegations were logged."
    repo_name: NotRequired[str]
    "The name of its folder."
    repo_path: NotRequired[str]
    "Where it was analysed."
    output_dir: NotRequired[str]
    "Where its docs go there."
    docs_folder: NotRequired[str]
    "The name under which the project keeps those docs, which is the same for every clone."
    analyzed_commit: NotRequired[str | None]
    "`HEAD` when the analysis began."
    uploaded: NotRequired[bool]
    "The analysis was uploaded, so those paths are not the server's."
    created: bool
    "False if the key already named a session, which keeps what it was first started with."
    reopened: bool
    "That session had ended, and is live again with no state and no artifacts."


class ListSessionsRequest(TypedDict):
    status: NotRequired[Literal["active", "completed", "failed", "expired", "evicted"]]
    "Only those with this status."
    project_id: NotRequired[str]
    "Only this project's. The current project if omitted; * for every project."
    agent_type: NotRequired[str]
    "Only this kind of agent's."
    parent_session_id: NotRequired[str]
    "Only this session's children."
    key: NotRequired[str]
    "Only the one with this key."
    user_id: NotRequired[str]
    "Only this user's."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."
    limit: NotRequired[int]
    "At most this many: 20 if omitted."
    cursor: NotRequired[str]
    "The next_cursor of the page before."


class Session(TypedDict):
    "A session's record."
    session_id: str
    "Pass it to any replica to go on."
    status: Status
    "Whether it is live, or else how it ended."
    project_id: str | None
    "The project that it belongs to."
    model: str | None
    "The model that works in it."
    agent_type: str | None
    "The kind of agent."
    parent_session_id: str | None
    "The session that started it."
    prompt_summary: str | None
    "What it was asked to do."
    key: str | None
    "The owner's own name for it."
    metadata: dict[str, Any] | None
    "The caller's own data."
    user_id: str | None
    "The user who owns it."
    origin: Origin
    "Where it comes from."
    created_at: str
    "When it was first started."
    last_accessed: str
    "When it was last used while it was live."
    expires_at: str
    "While it is live, when it ends unless it is used. After that, when its record goes."
    ended_at: str | None
    "When it ended, if it has."
    ttl: str
    "How long it stays live after each use."
    result_summary: str | None
    "What it was closed with."
    summary: Summary | None
    "Its summary, if one was written."
    tool_calls_count: int
    "How many tool calls were logged."
    delegations_count: int
    "How many delegations were logged."
    repo_name: NotRequired[str]
    "The name of its folder."
    repo_path: NotRequired[str]
    "Where it was analysed."
    output_dir: NotRequired[str]
    "Where its docs go there."
    docs_folder: NotRequired[str]
    "The name under which the project keeps those docs, which is the same for every clone."
    analyzed_commit: NotRequired[str | None]
    "`HEAD` when the analysis began."
    uploaded: NotRequired[bool]
    "The analysis was uploaded, so those paths are not the server's."


class GetSessionRequest(TypedDict):
    peek: NotRequired[bool]
    "Do not renew it."
    user_id: NotRequired[str]
    "The user to act for."


class CloseSessionRequest(TypedDict):
    status: NotRequired[Literal["completed", "failed"]]
    "How it went; completed if omitted."
    result_summary: NotRequired[str]
    "What came of it."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class Published(TypedDict):
    baseline_stored: bool
    "Whether the analysed commit is now the baseline."
    left_alone: list[str]
    "Files in the output folder that someone else has changed, and that were left so."
    hint: NotRequired[str | None]
    "How to get the docs, if this server has no checkout to write them into."


class Closed(TypedDict):
    "A session that has ended."
    session_id: str
    "Pass it to any replica to go on."
    status: Status
    "Whether it is live, or else how it ended."
    project_id: str | None
    "The project that it belongs to."
    model: str | None
    "The model that works in it."
    agent_type: str | None
    "The kind of agent."
    parent_session_id: str | None
    "The session that started it."
    prompt_summary: str | None
    "What it was asked to do."
    key: str | None
    "The owner's own name for it."
    metadata: dict[str, Any] | None
    "The caller's own data."
    user_id: str | None
    "The user who owns it."
    origin: Origin
    "Where it comes from."
    created_at: str
    "When it was first started."
    last_accessed: str
    "When it was last used while it was live."
    expires_at: str
    "While it is live, when it ends unless it is used. After that, when its record goes."
    ended_at: str | None
    "When it ended, if it has."
    ttl: str
    "How long it stays live after each use."
    result_summary: str | None
    "What it was closed with."
    summary: Summary | None
    "Its summary, if one was written."
    tool_calls_count: int
    "How many tool calls were logged."
    delegations_count: int
    "How many delegations were logged."
    repo_name: NotRequired[str]
    "The name of its folder."
    repo_path: NotRequired[str]
    "Where it was analysed."
    output_dir: NotRequired[str]
    "Where its docs go there."
    docs_folder: NotRequired[str]
    "The name under which the project keeps those docs, which is the same for every clone."
    analyzed_commit: NotRequired[str | None]
    "`HEAD` when the analysis began."
    uploaded: NotRequired[bool]
    "The analysis was uploaded, so those paths are not the server's."
    docs: NotRequired[Published | None]
    "What this call has done with a repository's docs."


class SetStateRequest(TypedDict):
    value: Any
    "Any JSON value, of up to 1 MiB."
    expected_version: NotRequired[int]
    "Set it only if this is still its version; 0 if it must not exist."
    computed: NotRequired[bool]
    "The value was computed from the old one. A repeat under the same idempotency_key may then have another value and expected_version, and is answered with the first's."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class StateValue(TypedDict):
    "One value of a session's state."
    value: Any
    "The value, as it was given."
    version: int
    "Grows by 1 with each write. A key never has the same version twice, even if it is deleted."


class GetStateRequest(TypedDict):
    peek: NotRequired[bool]
    "Do not renew the session."
    user_id: NotRequired[str]
    "The user to act for."


class DeleteStateRequest(TypedDict):
    expected_version: NotRequired[int]
    "Delete it only if this is still its version."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry succeed again."


class ListStateRequest(TypedDict):
    prefix: NotRequired[str]
    "Only keys that begin with this."
    limit: NotRequired[int]
    "At most this many: 100 if omitted, 1,000 at most."
    cursor: NotRequired[str]
    "The next_cursor of the page before."
    peek: NotRequired[bool]
    "Do not renew the session."
    user_id: NotRequired[str]
    "The user to act for."


class StateKey(TypedDict):
    "One key of a session's state."
    key: str
    "The value's name."
    version: int
    "The value's version."


class SummarizeSessionRequest(TypedDict):
    topics: NotRequired[Sequence[str]]
    "What was worked on."
    decisions: NotRequired[Sequence[str]]
    "What was decided, and why."
    next_steps: NotRequired[Sequence[str]]
    "What is left to do."
    key_files: NotRequired[Sequence[str]]
    "The files that matter."
    project_id: NotRequired[str]
    "The project; the session's if omitted."
    origin: NotRequired[OriginOptions]
    "Where it comes from, if not from where the session does."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class GetSummaryRequest(TypedDict):
    peek: NotRequired[bool]
    "Do not renew it."
    user_id: NotRequired[str]
    "The user to act for."


class LogToolCallRequest(TypedDict):
    tool_name: str
    "The tool that was called."
    params_summary: NotRequired[str]
    "Its arguments, in short."
    success: NotRequired[bool]
    "Whether it worked; if omitted, true unless there is an error_message."
    error_message: NotRequired[str]
    "Why it failed."
    duration_ms: NotRequired[int]
    "How long it took."
    origin: NotRequired[OriginOptions]
    "Where it comes from, if not from where the session does."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class Logged(TypedDict):
    "An event that was logged."
    event_id: str
    "The event's id."


class LogDelegationRequest(TypedDict):
    child_session_id: str
    "The session that did it, here or in another system."
    prompt: NotRequired[str]
    "What it was asked."
    result: NotRequired[str]
    "What it answered."
    success: NotRequired[bool]
    "Whether it worked; true if omitted."
    duration_ms: NotRequired[int]
    "How long it took."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class ListEventsRequest(TypedDict):
    limit: NotRequired[int]
    "At most this many: 100 if omitted, 1,000 at most."
    cursor: NotRequired[str]
    "The next_cursor of the page before."
    peek: NotRequired[bool]
    "Do not renew the session."
    user_id: NotRequired[str]
    "The user to act for."


class Event1(TypedDict):
    "A tool was called."
    type: Literal["tool_call"]
    tool_name: str
    "The tool."
    params_summary: str | None
    "Its arguments, in short."
    error_message: str | None
    "Why it failed."
    origin: Origin | None
    "Where it comes from, as far as the call said."


class Event2(TypedDict):
    "Work was handed to another session."
    type: Literal["delegation"]
    child_session_id: str
    "That session."
    prompt: str | None
    "What it was asked."
    result: str | None
    "What it answered."


Event: TypeAlias = Event1 | Event2


class UploadArtifactRequest(TypedDict):
    expected_version: NotRequired[int]
    "Write it only if this is still its version; 0 if it must not exist."
    sha256: NotRequired[str]
    "Refuse it unless its SHA-256, in hex, is this."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class Artifact(TypedDict):
    "One version of a named file in a session's workspace."
    name: str
    "Its name, which may hold `/`."
    size: int
    "Its length in bytes."
    sha256: str
    "Its SHA-256, in hex."
    version: int
    "Grows by 1 with each write. A name never has the same version twice, even if it is deleted."
    updated_at: str
    "When this version was written."
    uri: str
    "Its URI as an MCP resource."
    path: NotRequired[str | None]
    "The file that holds this version, where objects are in a folder on the caller's host. It is for reading only."
    url: NotRequired[str | None]
    "A URL that reads this version for up to 15 minutes, where object storage can sign one."


class DownloadArtifactRequest(TypedDict):
    expected_version: NotRequired[int]
    "Read it only if this is still its version."
    peek: NotRequired[bool]
    "Do not renew the session."
    user_id: NotRequired[str]
    "The user to act for."


class DeleteArtifactRequest(TypedDict):
    expected_version: NotRequired[int]
    "Delete it only if this is still its version."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry succeed again."


class ListArtifactsRequest(TypedDict):
    prefix: NotRequired[str]
    "Only names that start with this."
    urls: NotRequired[bool]
    "Also give each a signed URL."
    limit: NotRequired[int]
    "At most this many: 100 if omitted."
    cursor: NotRequired[str]
    "The next_cursor of the page before."
    peek: NotRequired[bool]
    "Do not renew the session."
    user_id: NotRequired[str]
    "The user to act for."


class StoreMemoryRequest(TypedDict):
    content: str
    "One observation, in words that make sense on their own."
    project_id: NotRequired[str]
    "The project; the session's or the current one if omitted."
    memory_type: NotRequired[Literal["code", "decision", "context", "error", "summary", "execution", "quality_gate", "fact", "preference"]]
    "What kind it is; context if omitted."
    tags: NotRequired[Sequence[str]]
    "Labels to filter by."
    shared: NotRequired[bool]
    "Let every user of the tenant see it."
    session_id: NotRequired[str]
    "The session that it comes from."
    origin: NotRequired[OriginOptions]
    "Where it comes from, such as file_path, branch or model_id."
    ttl: NotRequired[str | float]
    "How long to keep it, such as 30d; for good if omitted."
    replaces: NotRequired[str]
    "The id of a memory that this one makes obsolete."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class StoredMemory(TypedDict):
    "The outcome of storing a memory."
    memory_id: str
    "The memory's id."
    deduplicated: bool
    "The owner had this content in the project already. That memory has gained the tags."


class GetMemoriesRequest(TypedDict):
    ids: NotRequired[Sequence[str]]
    "The memories to read. Those that are gone are left out."
    project_id: NotRequired[str]
    "Without ids: the project to list; the current one if omitted."
    tags: NotRequired[Sequence[str]]
    "Only those with all of these tags."
    memory_types: NotRequired[Sequence[Literal["code", "decision", "context", "error", "summary", "execution", "quality_gate", "fact", "preference"]]]
    "Only those of these types."
    session_id: NotRequired[str]
    "Only this session's."
    since: NotRequired[str]
    "Only those from this time on, such as 2030-01-31T09:00:00Z."
    user_id: NotRequired[str]
    "Only what this user sees."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."
    limit: NotRequired[int]
    "At most this many: 20 if omitted."
    cursor: NotRequired[str]
    "The next_cursor of the page before."


MemoryType: TypeAlias = Literal["code", "decision", "context", "error", "summary", "execution", "quality_gate", "fact", "preference"]


class Memory(TypedDict):
    "One observation."
    memory_id: str
    "The memory's id."
    content: str
    "What was observed."
    memory_type: MemoryType
    "What kind of observation it is."
    tags: list[str]
    "Its tags, in the order in which they came."
    project_id: str
    "The project that it belongs to."
    shared: bool
    "Whether every user of the tenant sees it."
    user_id: str | None
    "The user who owns it."
    origin: Origin
    "Where it comes from."
    created_at: str
    "When it was first stored."
    expires_at: str | None
    "When it ends, or null if it does not."
    replaced_by: NotRequired[str | None]
    "The memory that was stored in its place, if one was."


class SearchMemoryRequest(TypedDict):
    query: str
    "A question or some words, as plain text."
    project_id: NotRequired[str]
    "The project, or * for all; the current one if omitted."
    kinds: NotRequired[Sequence[Literal["memory", "summary", "turn", "code", "thread"]]]
    "Only these kinds."
    tags: NotRequired[Sequence[str]]
    "Only memories with all of these tags."
    memory_types: NotRequired[Sequence[Literal["code", "decision", "context", "error", "summary", "execution", "quality_gate", "fact", "preference"]]]
    "Only memories of these types."
    session_id: NotRequired[str]
    "Only this session's."
    since: NotRequired[str]
    "Only from this time on, such as 2030-01-31T09:00:00Z."
    until: NotRequired[str]
    "Only before this time."
    continuation_id: NotRequired[str]
    "Only this thread."
    cursor: NotRequired[str]
    "The next_cursor of the page before."
    limit: NotRequired[int]
    "At most this many: 10 if omitted, 100 at most."
    user_id: NotRequired[str]
    "The user to act for."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."


Mode: TypeAlias = Literal["keyword", "hybrid"]


Kind: TypeAlias = Literal["memory", "summary", "turn", "code", "thread"]


class Hit(TypedDict):
    "One thing that a search has found."
    kind: Kind
    "What it is."
    id: str
    "A `memory_id`, a summary's `session_id`, a component's id, a `continuation_id`, or a turn's `continuation_id` and `seq` with a colon."
    score: float
    "From 0 to 1. It compares only with others of the same search."
    preview: str
    "The part of its text that matches best, on one line."
    created_at: str
    "When it was written; for a turn, its `timestamp`."
    user_id: NotRequired[str | None]
    "The user whose record it is of."
    project_id: NotRequired[str | None]
    "Its record's project."
    memory_type: NotRequired[MemoryType | None]
    "A memory's type."
    continuation_id: NotRequired[str | None]
    "A turn's thread."
    seq: NotRequired[int | None]
    "A turn's place in it."
    role: NotRequired[str | None]
    "A turn's: user, assistant, system, developer or tool."
    title: NotRequired[str | None]
    "Its thread's title."
    start_line: NotRequired[int | None]
    "A component's first line in its file."


class SearchResults(TypedDict):
    "What a search has found."
    mode: Mode
    "How it searched."
    pending: int
    "Turns that are not yet indexed, and texts that are not yet embedded."
    items: list[Hit]
    "Best first."
    next_cursor: NotRequired[str | None]
    "Present if there are more: pass it as `cursor`."
    hint: NotRequired[str | None]
    "Says why it may lack what you expect."


class InjectContextRequest(TypedDict):
    project_id: NotRequired[str]
    "The project; the current one if omitted."
    query: NotRequired[str]
    "What you are about to work on. Without it, the most recent records are taken."
    max_tokens: NotRequired[int]
    "The budget: 2,000 if omitted."
    user_id: NotRequired[str]
    "The user to act for."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."


class InjectedContext(TypedDict):
    "What is known of a project, as text for a model."
    context: str
    "The text. It is empty if nothing is known, or if nothing fits."
    tokens: int
    "Its o200k count."
    ids: list[str]
    "The ids of the session, the memories and the threads in it, in order."
    hint: NotRequired[str | None]
    "Says why it may lack what you expect."


class MemoryTimelineRequest(TypedDict):
    depth_before: NotRequired[int]
    "How many before it: 5 if omitted."
    depth_after: NotRequired[int]
    "How many after it: 5 if omitted."
    user_id: NotRequired[str]
    "The user to act for."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."


class Timeline(TypedDict):
    "A memory among its neighbours."
    items: list[Memory]
    "Oldest first, with the one that was asked for."


class DeleteMemoryRequest(TypedDict):
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class ListProjectsRequest(TypedDict):
    user_id: NotRequired[str]
    "Only this user's."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."
    limit: NotRequired[int]
    "At most this many: 100 if omitted."
    cursor: NotRequired[str]
    "The next_cursor of the page before."


class Project(TypedDict):
    "A project in a listing."
    project_id: str
    "Its name."
    last_activity: str
    "When a thread of it was last used, a session started or a memory stored."


class ListDocsRequest(TypedDict):
    project_id: NotRequired[str]
    "The project; the current one if omitted."
    folder: NotRequired[str]
    "Only this docs_folder's."
    limit: NotRequired[int]
    "At most this many: 100 if omitted."
    cursor: NotRequired[str]
    "The next_cursor of the page before."
    user_id: NotRequired[str]
    "The user to act for."
    all_users: NotRequired[bool]
    "Every user's, and not only those that have no user."


class Doc(TypedDict):
    "A page of documentation, or one of the two JSON files beside the pages."
    folder: str
    filename: str
    size: int
    sha256: str
    updated_at: str
    session_id: str | None
    "The session that wrote it last."
    pulled: bool
    "Whether a checkout has had this version."
    checkout: str | None
    "The first that has, if it gave a name."
    user_id: str | None
    "The user who owns it."


class DeleteDocsRequest(TypedDict):
    project_id: str
    "The project."
    folder: NotRequired[str]
    "Only this docs_folder's."
    filename: NotRequired[str]
    "Only this one of that folder."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


class DeletedDocs(TypedDict):
    docs: int
    "How many there were."


class ReadDocRequest(TypedDict):
    project_id: NotRequired[str]
    "The project; the current one if omitted."
    folder: str
    "Its session's docs_folder."
    user_id: NotRequired[str]
    "The user to act for."


class DocContent(TypedDict):
    "A page of documentation, or one of the two JSON files beside the pages."
    folder: str
    filename: str
    size: int
    sha256: str
    updated_at: str
    session_id: str | None
    "The session that wrote it last."
    pulled: bool
    "Whether a checkout has had this version."
    checkout: str | None
    "The first that has, if it gave a name."
    content: str
    earlier: list[str]
    "For earlier versions, 16 hex digits of the SHA-256 with plain line ends."


class OfferDocRequest(TypedDict):
    project_id: NotRequired[str]
    "The project; the current one if omitted."
    folder: str
    "Its session's docs_folder."
    content: str
    "The checkout's file."
    checkout: NotRequired[str]
    "Any name for the checkout, which may then replace the versions that it has had."
    replaces: NotRequired[str]
    "The sha256 of a version that this one is to replace in any case."
    user_id: NotRequired[str]
    "The user to act for."
    idempotency_key: NotRequired[str]
    "A unique string that makes a retry apply once."


Verdict: TypeAlias = Literal["stored", "same", "behind", "diverged"]


class Offered(TypedDict):
    verdict: Verdict


class WhoamiRequest(TypedDict):
    pass


Role: TypeAlias = Literal["read_only", "read_write", "admin"]


class Identity(TypedDict):
    "What a credential stands for."
    tenant: str
    user_id: str | None
    "The one user that it or X-User-Id confines the request to, or null for the whole tenant."
    role: Role


class EraseUserRequest(TypedDict):
    pass


class Erased(TypedDict):
    "What one call has erased."
    threads: int
    "Threads, hot and cold."
    sessions: int
    "Sessions, live and ended."
    artifacts: int
    "Those sessions' artifacts."
    memories: int
    "Memories, shared ones too."
    docs: int
    "Pages of documentation."
    tasks: int
    "Tasks, however they stood."
