"""A method for each operation that takes and gives JSON.

Made by scripts/generate_clients.py from the OpenAPI document. Do not edit it.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any, cast

from typing_extensions import Unpack

from . import types as t
from ._pages import AsyncPages, Pages

# The method and the path; whether it writes, takes a key, and takes a user.
ROUTES: dict[str, tuple[str, str, bool, bool, bool]] = {
    'create_thread': ('POST', '/v1/threads', True, True, True),
    'list_threads': ('GET', '/v1/threads', False, False, True),
    'add_turn': ('POST', '/v1/threads/{}/turns', True, True, True),
    'build_conversation_history': ('GET', '/v1/threads/{}/history', False, False, True),
    'get_thread': ('GET', '/v1/threads/{}', False, False, True),
    'update_thread': ('PATCH', '/v1/threads/{}', True, True, True),
    'delete_thread': ('DELETE', '/v1/threads/{}', True, True, True),
    'get_transcript': ('GET', '/v1/threads/{}/transcript', False, False, True),
    'fork_thread': ('POST', '/v1/threads/{}/fork', True, True, True),
    'compact_thread': ('POST', '/v1/threads/{}/compact', True, True, True),
    'update_turn': ('PATCH', '/v1/threads/{}/turns/{}', True, True, True),
    'delete_turn': ('DELETE', '/v1/threads/{}/turns/{}', True, True, True),
    'rewind_thread': ('POST', '/v1/threads/{}/rewind', True, True, True),
    'start_run': ('POST', '/v1/threads/{}/runs', True, True, True),
    'add_chunks': ('POST', '/v1/threads/{}/runs/{}/chunks', True, False, True),
    'finish_run': ('POST', '/v1/threads/{}/runs/{}/finish', True, True, True),
    'cancel_run': ('POST', '/v1/threads/{}/runs/{}/cancel', True, False, True),
    'get_run': ('GET', '/v1/threads/{}/runs/{}', False, False, True),
    'follow_thread': ('GET', '/v1/threads/{}/events', False, False, True),
    'create_task': ('POST', '/v1/tasks', True, True, True),
    'list_tasks': ('GET', '/v1/tasks', False, False, True),
    'get_task': ('GET', '/v1/tasks/{}', False, False, True),
    'report_progress': ('POST', '/v1/tasks/{}/progress', True, False, True),
    'send_input': ('POST', '/v1/tasks/{}/input', True, False, True),
    'cancel_task': ('POST', '/v1/tasks/{}/cancel', True, False, True),
    'finish_task': ('POST', '/v1/tasks/{}/finish', True, False, True),
    'publish': ('POST', '/v1/notifications', True, True, True),
    'listen': ('GET', '/v1/notifications', False, False, True),
    'start_session': ('POST', '/v1/sessions', True, True, True),
    'list_sessions': ('GET', '/v1/sessions', False, False, True),
    'get_session': ('GET', '/v1/sessions/{}', False, False, True),
    'close_session': ('POST', '/v1/sessions/{}/close', True, True, True),
    'set_state': ('PUT', '/v1/sessions/{}/state/{}', True, True, True),
    'get_state': ('GET', '/v1/sessions/{}/state/{}', False, False, True),
    'delete_state': ('DELETE', '/v1/sessions/{}/state/{}', True, True, True),
    'list_state': ('GET', '/v1/sessions/{}/state', False, False, True),
    'summarize_session': ('PUT', '/v1/sessions/{}/summary', True, True, True),
    'get_summary': ('GET', '/v1/sessions/{}/summary', False, False, True),
    'log_tool_call': ('POST', '/v1/sessions/{}/tool-calls', True, True, True),
    'log_delegation': ('POST', '/v1/sessions/{}/delegations', True, True, True),
    'list_events': ('GET', '/v1/sessions/{}/events', False, False, True),
    'upload_artifact': ('PUT', '/v1/sessions/{}/artifacts/{}', True, True, True),
    'download_artifact': ('GET', '/v1/sessions/{}/artifacts/{}', False, False, True),
    'delete_artifact': ('DELETE', '/v1/sessions/{}/artifacts/{}', True, True, True),
    'list_artifacts': ('GET', '/v1/sessions/{}/artifacts', False, False, True),
    'store_memory': ('POST', '/v1/memories', True, True, True),
    'get_memories': ('GET', '/v1/memories', False, False, True),
    'search_memory': ('POST', '/v1/search', False, False, True),
    'inject_context': ('POST', '/v1/context', False, False, True),
    'memory_timeline': ('GET', '/v1/memories/{}/timeline', False, False, True),
    'delete_memory': ('DELETE', '/v1/memories/{}', True, True, True),
    'list_projects': ('GET', '/v1/projects', False, False, True),
    'list_docs': ('GET', '/v1/docs', False, False, True),
    'delete_docs': ('DELETE', '/v1/docs', True, True, True),
    'read_doc': ('GET', '/v1/docs/{}', False, False, True),
    'offer_doc': ('PUT', '/v1/docs/{}', True, True, True),
    'whoami': ('GET', '/v1/whoami', False, False, False),
    'erase_user': ('DELETE', '/v1/users/{}', True, False, False),
}


class Api(ABC):
    @abstractmethod
    def call(self, operation: str, /, *path: str | int, **arguments: Any) -> Any: ...

    def create_thread(self, **arguments: Unpack[t.CreateThreadRequest]) -> t.CreatedThread:
        "Start a thread: a stored conversation that any later call can continue. Use it when you have no continuation_id. Keep the continuation_id that it returns, and pass it to the other thread tools."
        return cast("t.CreatedThread", self.call("create_thread", **arguments))

    def list_threads(self, **arguments: Unpack[t.ListThreadsRequest]) -> Pages[t.ListedThread]:
        "Find a thread when you do not have its continuation_id. Lists threads, most recently used first, each with a preview of its latest question."
        return Pages(partial(self.call, "list_threads"), arguments)

    def add_turn(self, continuation_id: str, **arguments: Unpack[t.AddTurnRequest]) -> t.AddedTurns:
        "Record what was said in a thread: one turn by its role and content, or several in turns. When remaining_turns is 0, each new turn pushes out the oldest. To retry safely, repeat the call with the same idempotency_key."
        return cast("t.AddedTurns", self.call("add_turn", continuation_id, **arguments))

    def build_conversation_history(self, continuation_id: str, **arguments: Unpack[t.BuildConversationHistoryRequest]) -> t.History:
        "Recall a thread before you continue it. Returns its newest turns that fit max_tokens, oldest first, as messages that a model accepts as they are, with the files that the thread has named."
        return cast("t.History", self.call("build_conversation_history", continuation_id, **arguments))

    def get_thread(self, continuation_id: str, **arguments: Unpack[t.GetThreadRequest]) -> t.ThreadPage:
        "Read a thread's details and its turns exactly as stored, oldest first, a page at a time. If has_more is true, hint says how to go on. To catch up on the latest turns, use build_conversation_history."
        return cast("t.ThreadPage", self.call("get_thread", continuation_id, **arguments))

    def update_thread(self, continuation_id: str, **arguments: Unpack[t.UpdateThreadRequest]) -> t.ThreadContext:
        "Change a thread's title, metadata, project, time to live or cap. The body is a JSON merge patch: null removes a field or restores the server's default."
        return cast("t.ThreadContext", self.call("update_thread", continuation_id, **arguments))

    def delete_thread(self, continuation_id: str, **arguments: Unpack[t.DeleteThreadRequest]) -> t.Deleted:
        "Delete a thread and all its turns for good. Unused threads expire by themselves, so use this only when asked to forget a conversation."
        return cast("t.Deleted", self.call("delete_thread", continuation_id, **arguments))

    def get_transcript(self, continuation_id: str, **arguments: Unpack[t.GetTranscriptRequest]) -> t.Transcript:
        "Read a thread's turns in one shape whatever their dialect, for showing them to people. It does not renew the thread."
        return cast("t.Transcript", self.call("get_transcript", continuation_id, **arguments))

    def fork_thread(self, continuation_id: str, **arguments: Unpack[t.ForkThreadRequest]) -> t.CreatedThread:
        "Copy a thread, whole or up to one turn, to try another direction. Returns the copy, with its own continuation_id. The original does not change."
        return cast("t.CreatedThread", self.call("fork_thread", continuation_id, **arguments))

    def compact_thread(self, continuation_id: str, **arguments: Unpack[t.CompactThreadRequest]) -> t.ThreadContext:
        "Shorten a long thread's history: write a summary of its turns up to through_seq, including any earlier summary, and histories will show that in their place. The turns stay readable with get_thread."
        return cast("t.ThreadContext", self.call("compact_thread", continuation_id, **arguments))

    def update_turn(self, continuation_id: str, seq: int, **arguments: Unpack[t.UpdateTurnRequest]) -> t.ConversationTurn:
        "Merge into a turn's metadata, such as a rating."
        return cast("t.ConversationTurn", self.call("update_turn", continuation_id, seq, **arguments))

    def delete_turn(self, continuation_id: str, seq: int, **arguments: Unpack[t.DeleteTurnRequest]) -> t.DeletedTurn:
        "Delete a turn for good, and a summary that covers it. still_in lists the forks that have a copy."
        return cast("t.DeletedTurn", self.call("delete_turn", continuation_id, seq, **arguments))

    def rewind_thread(self, continuation_id: str, **arguments: Unpack[t.RewindThreadRequest]) -> t.ThreadContext:
        "Delete all turns after to_seq, in one step."
        return cast("t.ThreadContext", self.call("rewind_thread", continuation_id, **arguments))

    def start_run(self, continuation_id: str, **arguments: Unpack[t.StartRunRequest]) -> t.StartedRun:
        "Start an answer, and add its question in the same step. Until the run ends, the thread takes turns only with its run_id."
        return cast("t.StartedRun", self.call("start_run", continuation_id, **arguments))

    def add_chunks(self, continuation_id: str, run_id: str, **arguments: Unpack[t.AddChunksRequest]) -> t.AddedChunks:
        "Add pieces of a run's answer, which followers see at once. It renews the run's lease, also with no chunks."
        return cast("t.AddedChunks", self.call("add_chunks", continuation_id, run_id, **arguments))

    def finish_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.FinishRunRequest]) -> t.AddedTurns:
        "Store the answer and end the run. With no turns, the chunks' text becomes one assistant turn."
        return cast("t.AddedTurns", self.call("finish_run", continuation_id, run_id, **arguments))

    def cancel_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.CancelRunRequest]) -> t.Run:
        "Stop a run. What it has said is stored as one turn."
        return cast("t.Run", self.call("cancel_run", continuation_id, run_id, **arguments))

    def get_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.GetRunRequest]) -> t.Run:
        "Read a run's status and its text so far, until 15 minutes after its end."
        return cast("t.Run", self.call("get_run", continuation_id, run_id, **arguments))

    def create_task(self, **arguments: Unpack[t.CreateTaskRequest]) -> t.CreatedTask:
        "Record work that outlives its request. Do the work only if the reply says created: under an idempotency key, another worker may have it."
        return cast("t.CreatedTask", self.call("create_task", **arguments))

    def list_tasks(self, **arguments: Unpack[t.ListTasksRequest]) -> Pages[t.Task]:
        "List tasks, the newest first and without their results."
        return Pages(partial(self.call, "list_tasks"), arguments)

    def get_task(self, task_id: str, **arguments: Unpack[t.GetTaskRequest]) -> t.Task:
        "Read a task, at once or when it has changed."
        return cast("t.Task", self.call("get_task", task_id, **arguments))

    def report_progress(self, task_id: str, **arguments: Unpack[t.ReportProgressRequest]) -> t.Task:
        "Renew a task's lease, and say how it stands or ask for input. The reply says whether to stop, and has the input so far."
        return cast("t.Task", self.call("report_progress", task_id, **arguments))

    def send_input(self, task_id: str, **arguments: Unpack[t.SendInputRequest]) -> t.Task:
        "Answer some of a task's input_requests."
        return cast("t.Task", self.call("send_input", task_id, **arguments))

    def cancel_task(self, task_id: str, **arguments: Unpack[t.CancelTaskRequest]) -> t.Task:
        "Ask a task's worker to stop. Its status changes when the worker has."
        return cast("t.Task", self.call("cancel_task", task_id, **arguments))

    def finish_task(self, task_id: str, **arguments: Unpack[t.FinishTaskRequest]) -> t.Task:
        "End a task with a result, with an error or as cancelled."
        return cast("t.Task", self.call("finish_task", task_id, **arguments))

    def publish(self, **arguments: Unpack[t.PublishRequest]) -> t.PublishedEvent:
        "Send an event to those who listen to its topic now, on any replica."
        return cast("t.PublishedEvent", self.call("publish", **arguments))

    def start_session(self, **arguments: Unpack[t.StartSessionRequest]) -> t.StartedSession:
        "Start a session for work of several steps, which any later call can pick up. Keep the session_id that it returns, for state, artifacts, logs and a summary."
        return cast("t.StartedSession", self.call("start_session", **arguments))

    def list_sessions(self, **arguments: Unpack[t.ListSessionsRequest]) -> Pages[t.Session]:
        "Find a session when you do not have its session_id. Lists sessions, newest first."
        return Pages(partial(self.call, "list_sessions"), arguments)

    def get_session(self, session_id: str, **arguments: Unpack[t.GetSessionRequest]) -> t.Session:
        "Read a session: whether it is active or how it ended, what it was started with, and its summary."
        return cast("t.Session", self.call("get_session", session_id, **arguments))

    def close_session(self, session_id: str, **arguments: Unpack[t.CloseSessionRequest]) -> t.Closed:
        "End a session when its work is done. Its state and artifacts are deleted for good; its summary, logs and written docs stay."
        return cast("t.Closed", self.call("close_session", session_id, **arguments))

    def set_state(self, session_id: str, key: str, **arguments: Unpack[t.SetStateRequest]) -> t.StateValue:
        "Keep a small JSON value in an active session. To change one that others may also change, pass the version that you read as expected_version."
        return cast("t.StateValue", self.call("set_state", session_id, key, **arguments))

    def get_state(self, session_id: str, key: str, **arguments: Unpack[t.GetStateRequest]) -> t.StateValue:
        "Read a value that set_state kept, with its version."
        return cast("t.StateValue", self.call("get_state", session_id, key, **arguments))

    def delete_state(self, session_id: str, key: str, **arguments: Unpack[t.DeleteStateRequest]) -> t.Deleted:
        "Delete one value of an active session's state."
        return cast("t.Deleted", self.call("delete_state", session_id, key, **arguments))

    def list_state(self, session_id: str, **arguments: Unpack[t.ListStateRequest]) -> Pages[t.StateKey]:
        "List the keys of a session's state, with their versions."
        return Pages(partial(self.call, "list_state", session_id), arguments)

    def summarize_session(self, session_id: str, **arguments: Unpack[t.SummarizeSessionRequest]) -> t.Summary:
        "Leave notes for whoever continues this work. They replace any earlier summary and outlast the session. With none of topics, decisions, next_steps and key_files, it reads the summary."
        return cast("t.Summary", self.call("summarize_session", session_id, **arguments))

    def get_summary(self, session_id: str, **arguments: Unpack[t.GetSummaryRequest]) -> t.Summary:
        "Read a session's summary, also after its end."
        return cast("t.Summary", self.call("get_summary", session_id, **arguments))

    def log_tool_call(self, session_id: str, **arguments: Unpack[t.LogToolCallRequest]) -> t.Logged:
        "Record in a session's log that a tool was called, and how that went."
        return cast("t.Logged", self.call("log_tool_call", session_id, **arguments))

    def log_delegation(self, session_id: str, **arguments: Unpack[t.LogDelegationRequest]) -> t.Logged:
        "Record in a session's log that work was handed to another session, and how that went."
        return cast("t.Logged", self.call("log_delegation", session_id, **arguments))

    def list_events(self, session_id: str, **arguments: Unpack[t.ListEventsRequest]) -> Pages[t.Event]:
        "Read the tool calls and delegations of a session, oldest first."
        return Pages(partial(self.call, "list_events", session_id), arguments)

    def delete_artifact(self, session_id: str, name: str, **arguments: Unpack[t.DeleteArtifactRequest]) -> t.Deleted:
        "Delete one file of an active session for good."
        return cast("t.Deleted", self.call("delete_artifact", session_id, name, **arguments))

    def list_artifacts(self, session_id: str, **arguments: Unpack[t.ListArtifactsRequest]) -> Pages[t.Artifact]:
        "List the files of an active session, by name."
        return Pages(partial(self.call, "list_artifacts", session_id), arguments)

    def store_memory(self, **arguments: Unpack[t.StoreMemoryRequest]) -> t.StoredMemory:
        "Keep one fact, decision or lesson for later work on the project. Storing the same content again only adds its tags."
        return cast("t.StoredMemory", self.call("store_memory", **arguments))

    def get_memories(self, **arguments: Unpack[t.GetMemoriesRequest]) -> Pages[t.Memory]:
        "Read memories by their ids, or list a project's, newest first."
        return Pages(partial(self.call, "get_memories"), arguments)

    def search_memory(self, **arguments: Unpack[t.SearchMemoryRequest]) -> t.SearchResults:
        "Find what was noted or said: memories, session summaries, and titles and turns of threads. Hits are previews; get_memories, get_session and get_thread read them."
        return cast("t.SearchResults", self.call("search_memory", **arguments))

    def inject_context(self, **arguments: Unpack[t.InjectContextRequest]) -> t.InjectedContext:
        "Call this when you start on a project. Gives the last session's summary and next steps, and the memories and threads that matter, within a token budget."
        return cast("t.InjectedContext", self.call("inject_context", **arguments))

    def memory_timeline(self, memory_id: str, **arguments: Unpack[t.MemoryTimelineRequest]) -> t.Timeline:
        "Read a memory with those stored just before and after it, oldest first."
        return cast("t.Timeline", self.call("memory_timeline", memory_id, **arguments))

    def delete_memory(self, memory_id: str, **arguments: Unpack[t.DeleteMemoryRequest]) -> t.Deleted:
        "Delete a memory that is wrong or outdated, for good."
        return cast("t.Deleted", self.call("delete_memory", memory_id, **arguments))

    def list_projects(self, **arguments: Unpack[t.ListProjectsRequest]) -> Pages[t.Project]:
        "List the projects that have a thread, a session or a memory, most recently active first."
        return Pages(partial(self.call, "list_projects"), arguments)

    def list_docs(self, **arguments: Unpack[t.ListDocsRequest]) -> Pages[t.Doc]:
        "List a project's docs, by folder and name."
        return Pages(partial(self.call, "list_docs"), arguments)

    def delete_docs(self, **arguments: Unpack[t.DeleteDocsRequest]) -> t.DeletedDocs:
        "Delete one doc, a folder's, or all of a project's with its searchable code. No checkout is touched."
        return cast("t.DeletedDocs", self.call("delete_docs", **arguments))

    def read_doc(self, filename: str, **arguments: Unpack[t.ReadDocRequest]) -> t.DocContent:
        "Read one of a project's docs."
        return cast("t.DocContent", self.call("read_doc", filename, **arguments))

    def offer_doc(self, filename: str, **arguments: Unpack[t.OfferDocRequest]) -> t.Offered:
        "Make a checkout's file the project's version, unless that would lose a newer one."
        return cast("t.Offered", self.call("offer_doc", filename, **arguments))

    def whoami(self, **arguments: Unpack[t.WhoamiRequest]) -> t.Identity:
        "Say which tenant, user and role the request's credential stands for."
        return cast("t.Identity", self.call("whoami", **arguments))

    def erase_user(self, user_id: str, **arguments: Unpack[t.EraseUserRequest]) -> t.Erased:
        "Erase all records and objects of a user, and count them. It needs an admin."
        return cast("t.Erased", self.call("erase_user", user_id, **arguments))


class AsyncApi(ABC):
    @abstractmethod
    async def call(self, operation: str, /, *path: str | int, **arguments: Any) -> Any: ...

    async def create_thread(self, **arguments: Unpack[t.CreateThreadRequest]) -> t.CreatedThread:
        "Start a thread: a stored conversation that any later call can continue. Use it when you have no continuation_id. Keep the continuation_id that it returns, and pass it to the other thread tools."
        return cast("t.CreatedThread", await self.call("create_thread", **arguments))

    def list_threads(self, **arguments: Unpack[t.ListThreadsRequest]) -> AsyncPages[t.ListedThread]:
        "Find a thread when you do not have its continuation_id. Lists threads, most recently used first, each with a preview of its latest question."
        return AsyncPages(partial(self.call, "list_threads"), arguments)

    async def add_turn(self, continuation_id: str, **arguments: Unpack[t.AddTurnRequest]) -> t.AddedTurns:
        "Record what was said in a thread: one turn by its role and content, or several in turns. When remaining_turns is 0, each new turn pushes out the oldest. To retry safely, repeat the call with the same idempotency_key."
        return cast("t.AddedTurns", await self.call("add_turn", continuation_id, **arguments))

    async def build_conversation_history(self, continuation_id: str, **arguments: Unpack[t.BuildConversationHistoryRequest]) -> t.History:
        "Recall a thread before you continue it. Returns its newest turns that fit max_tokens, oldest first, as messages that a model accepts as they are, with the files that the thread has named."
        return cast("t.History", await self.call("build_conversation_history", continuation_id, **arguments))

    async def get_thread(self, continuation_id: str, **arguments: Unpack[t.GetThreadRequest]) -> t.ThreadPage:
        "Read a thread's details and its turns exactly as stored, oldest first, a page at a time. If has_more is true, hint says how to go on. To catch up on the latest turns, use build_conversation_history."
        return cast("t.ThreadPage", await self.call("get_thread", continuation_id, **arguments))

    async def update_thread(self, continuation_id: str, **arguments: Unpack[t.UpdateThreadRequest]) -> t.ThreadContext:
        "Change a thread's title, metadata, project, time to live or cap. The body is a JSON merge patch: null removes a field or restores the server's default."
        return cast("t.ThreadContext", await self.call("update_thread", continuation_id, **arguments))

    async def delete_thread(self, continuation_id: str, **arguments: Unpack[t.DeleteThreadRequest]) -> t.Deleted:
        "Delete a thread and all its turns for good. Unused threads expire by themselves, so use this only when asked to forget a conversation."
        return cast("t.Deleted", await self.call("delete_thread", continuation_id, **arguments))

    async def get_transcript(self, continuation_id: str, **arguments: Unpack[t.GetTranscriptRequest]) -> t.Transcript:
        "Read a thread's turns in one shape whatever their dialect, for showing them to people. It does not renew the thread."
        return cast("t.Transcript", await self.call("get_transcript", continuation_id, **arguments))

    async def fork_thread(self, continuation_id: str, **arguments: Unpack[t.ForkThreadRequest]) -> t.CreatedThread:
        "Copy a thread, whole or up to one turn, to try another direction. Returns the copy, with its own continuation_id. The original does not change."
        return cast("t.CreatedThread", await self.call("fork_thread", continuation_id, **arguments))

    async def compact_thread(self, continuation_id: str, **arguments: Unpack[t.CompactThreadRequest]) -> t.ThreadContext:
        "Shorten a long thread's history: write a summary of its turns up to through_seq, including any earlier summary, and histories will show that in their place. The turns stay readable with get_thread."
        return cast("t.ThreadContext", await self.call("compact_thread", continuation_id, **arguments))

    async def update_turn(self, continuation_id: str, seq: int, **arguments: Unpack[t.UpdateTurnRequest]) -> t.ConversationTurn:
        "Merge into a turn's metadata, such as a rating."
        return cast("t.ConversationTurn", await self.call("update_turn", continuation_id, seq, **arguments))

    async def delete_turn(self, continuation_id: str, seq: int, **arguments: Unpack[t.DeleteTurnRequest]) -> t.DeletedTurn:
        "Delete a turn for good, and a summary that covers it. still_in lists the forks that have a copy."
        return cast("t.DeletedTurn", await self.call("delete_turn", continuation_id, seq, **arguments))

    async def rewind_thread(self, continuation_id: str, **arguments: Unpack[t.RewindThreadRequest]) -> t.ThreadContext:
        "Delete all turns after to_seq, in one step."
        return cast("t.ThreadContext", await self.call("rewind_thread", continuation_id, **arguments))

    async def start_run(self, continuation_id: str, **arguments: Unpack[t.StartRunRequest]) -> t.StartedRun:
        "Start an answer, and add its question in the same step. Until the run ends, the thread takes turns only with its run_id."
        return cast("t.StartedRun", await self.call("start_run", continuation_id, **arguments))

    async def add_chunks(self, continuation_id: str, run_id: str, **arguments: Unpack[t.AddChunksRequest]) -> t.AddedChunks:
        "Add pieces of a run's answer, which followers see at once. It renews the run's lease, also with no chunks."
        return cast("t.AddedChunks", await self.call("add_chunks", continuation_id, run_id, **arguments))

    async def finish_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.FinishRunRequest]) -> t.AddedTurns:
        "Store the answer and end the run. With no turns, the chunks' text becomes one assistant turn."
        return cast("t.AddedTurns", await self.call("finish_run", continuation_id, run_id, **arguments))

    async def cancel_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.CancelRunRequest]) -> t.Run:
        "Stop a run. What it has said is stored as one turn."
        return cast("t.Run", await self.call("cancel_run", continuation_id, run_id, **arguments))

    async def get_run(self, continuation_id: str, run_id: str, **arguments: Unpack[t.GetRunRequest]) -> t.Run:
        "Read a run's status and its text so far, until 15 minutes after its end."
        return cast("t.Run", await self.call("get_run", continuation_id, run_id, **arguments))

    async def create_task(self, **arguments: Unpack[t.CreateTaskRequest]) -> t.CreatedTask:
        "Record work that outlives its request. Do the work only if the reply says created: under an idempotency key, another worker may have it."
        return cast("t.CreatedTask", await self.call("create_task", **arguments))

    def list_tasks(self, **arguments: Unpack[t.ListTasksRequest]) -> AsyncPages[t.Task]:
        "List tasks, the newest first and without their results."
        return AsyncPages(partial(self.call, "list_tasks"), arguments)

    async def get_task(self, task_id: str, **arguments: Unpack[t.GetTaskRequest]) -> t.Task:
        "Read a task, at once or when it has changed."
        return cast("t.Task", await self.call("get_task", task_id, **arguments))

    async def report_progress(self, task_id: str, **arguments: Unpack[t.ReportProgressRequest]) -> t.Task:
        "Renew a task's lease, and say how it stands or ask for input. The reply says whether to stop, and has the input so far."
        return cast("t.Task", await self.call("report_progress", task_id, **arguments))

    async def send_input(self, task_id: str, **arguments: Unpack[t.SendInputRequest]) -> t.Task:
        "Answer some of a task's input_requests."
        return cast("t.Task", await self.call("send_input", task_id, **arguments))

    async def cancel_task(self, task_id: str, **arguments: Unpack[t.CancelTaskRequest]) -> t.Task:
        "Ask a task's worker to stop. Its status changes when the worker has."
        return cast("t.Task", await self.call("cancel_task", task_id, **arguments))

    async def finish_task(self, task_id: str, **arguments: Unpack[t.FinishTaskRequest]) -> t.Task:
        "End a task with a result, with an error or as cancelled."
        return cast("t.Task", await self.call("finish_task", task_id, **arguments))

    async def publish(self, **arguments: Unpack[t.PublishRequest]) -> t.PublishedEvent:
        "Send an event to those who listen to its topic now, on any replica."
        return cast("t.PublishedEvent", await self.call("publish", **arguments))

    async def start_session(self, **arguments: Unpack[t.StartSessionRequest]) -> t.StartedSession:
        "Start a session for work of several steps, which any later call can pick up. Keep the session_id that it returns, for state, artifacts, logs and a summary."
        return cast("t.StartedSession", await self.call("start_session", **arguments))

    def list_sessions(self, **arguments: Unpack[t.ListSessionsRequest]) -> AsyncPages[t.Session]:
        "Find a session when you do not have its session_id. Lists sessions, newest first."
        return AsyncPages(partial(self.call, "list_sessions"), arguments)

    async def get_session(self, session_id: str, **arguments: Unpack[t.GetSessionRequest]) -> t.Session:
        "Read a session: whether it is active or how it ended, what it was started with, and its summary."
        return cast("t.Session", await self.call("get_session", session_id, **arguments))

    async def close_session(self, session_id: str, **arguments: Unpack[t.CloseSessionRequest]) -> t.Closed:
        "End a session when its work is done. Its state and artifacts are deleted for good; its summary, logs and written docs stay."
        return cast("t.Closed", await self.call("close_session", session_id, **arguments))

    async def set_state(self, session_id: str, key: str, **arguments: Unpack[t.SetStateRequest]) -> t.StateValue:
        "Keep a small JSON value in an active session. To change one that others may also change, pass the version that you read as expected_version."
        return cast("t.StateValue", await self.call("set_state", session_id, key, **arguments))

    async def get_state(self, session_id: str, key: str, **arguments: Unpack[t.GetStateRequest]) -> t.StateValue:
        "Read a value that set_state kept, with its version."
        return cast("t.StateValue", await self.call("get_state", session_id, key, **arguments))

    async def delete_state(self, session_id: str, key: str, **arguments: Unpack[t.DeleteStateRequest]) -> t.Deleted:
        "Delete one value of an active session's state."
        return cast("t.Deleted", await self.call("delete_state", session_id, key, **arguments))

    def list_state(self, session_id: str, **arguments: Unpack[t.ListStateRequest]) -> AsyncPages[t.StateKey]:
        "List the keys of a session's state, with their versions."
        return AsyncPages(partial(self.call, "list_state", session_id), arguments)

    async def summarize_session(self, session_id: str, **arguments: Unpack[t.SummarizeSessionRequest]) -> t.Summary:
        "Leave notes for whoever continues this work. They replace any earlier summary and outlast the session. With none of topics, decisions, next_steps and key_files, it reads the summary."
        return cast("t.Summary", await self.call("summarize_session", session_id, **arguments))

    async def get_summary(self, session_id: str, **arguments: Unpack[t.GetSummaryRequest]) -> t.Summary:
        "Read a session's summary, also after its end."
        return cast("t.Summary", await self.call("get_summary", session_id, **arguments))

    async def log_tool_call(self, session_id: str, **arguments: Unpack[t.LogToolCallRequest]) -> t.Logged:
        "Record in a session's log that a tool was called, and how that went."
        return cast("t.Logged", await self.call("log_tool_call", session_id, **arguments))

    async def log_delegation(self, session_id: str, **arguments: Unpack[t.LogDelegationRequest]) -> t.Logged:
        "Record in a session's log that work was handed to another session, and how that went."
        return cast("t.Logged", await self.call("log_delegation", session_id, **arguments))

    def list_events(self, session_id: str, **arguments: Unpack[t.ListEventsRequest]) -> AsyncPages[t.Event]:
        "Read the tool calls and delegations of a session, oldest first."
        return AsyncPages(partial(self.call, "list_events", session_id), arguments)

    async def delete_artifact(self, session_id: str, name: str, **arguments: Unpack[t.DeleteArtifactRequest]) -> t.Deleted:
        "Delete one file of an active session for good."
        return cast("t.Deleted", await self.call("delete_artifact", session_id, name, **arguments))

    def list_artifacts(self, session_id: str, **arguments: Unpack[t.ListArtifactsRequest]) -> AsyncPages[t.Artifact]:
        "List the files of an active session, by name."
        return AsyncPages(partial(self.call, "list_artifacts", session_id), arguments)

    async def store_memory(self, **arguments: Unpack[t.StoreMemoryRequest]) -> t.StoredMemory:
        "Keep one fact, decision or lesson for later work on the project. Storing the same content again only adds its tags."
        return cast("t.StoredMemory", await self.call("store_memory", **arguments))

    def get_memories(self, **arguments: Unpack[t.GetMemoriesRequest]) -> AsyncPages[t.Memory]:
        "Read memories by their ids, or list a project's, newest first."
        return AsyncPages(partial(self.call, "get_memories"), arguments)

    async def search_memory(self, **arguments: Unpack[t.SearchMemoryRequest]) -> t.SearchResults:
        "Find what was noted or said: memories, session summaries, and titles and turns of threads. Hits are previews; get_memories, get_session and get_thread read them."
        return cast("t.SearchResults", await self.call("search_memory", **arguments))

    async def inject_context(self, **arguments: Unpack[t.InjectContextRequest]) -> t.InjectedContext:
        "Call this when you start on a project. Gives the last session's summary and next steps, and the memories and threads that matter, within a token budget."
        return cast("t.InjectedContext", await self.call("inject_context", **arguments))

    async def memory_timeline(self, memory_id: str, **arguments: Unpack[t.MemoryTimelineRequest]) -> t.Timeline:
        "Read a memory with those stored just before and after it, oldest first."
        return cast("t.Timeline", await self.call("memory_timeline", memory_id, **arguments))

    async def delete_memory(self, memory_id: str, **arguments: Unpack[t.DeleteMemoryRequest]) -> t.Deleted:
        "Delete a memory that is wrong or outdated, for good."
        return cast("t.Deleted", await self.call("delete_memory", memory_id, **arguments))

    def list_projects(self, **arguments: Unpack[t.ListProjectsRequest]) -> AsyncPages[t.Project]:
        "List the projects that have a thread, a session or a memory, most recently active first."
        return AsyncPages(partial(self.call, "list_projects"), arguments)

    def list_docs(self, **arguments: Unpack[t.ListDocsRequest]) -> AsyncPages[t.Doc]:
        "List a project's docs, by folder and name."
        return AsyncPages(partial(self.call, "list_docs"), arguments)

    async def delete_docs(self, **arguments: Unpack[t.DeleteDocsRequest]) -> t.DeletedDocs:
        "Delete one doc, a folder's, or all of a project's with its searchable code. No checkout is touched."
        return cast("t.DeletedDocs", await self.call("delete_docs", **arguments))

    async def read_doc(self, filename: str, **arguments: Unpack[t.ReadDocRequest]) -> t.DocContent:
        "Read one of a project's docs."
        return cast("t.DocContent", await self.call("read_doc", filename, **arguments))

    async def offer_doc(self, filename: str, **arguments: Unpack[t.OfferDocRequest]) -> t.Offered:
        "Make a checkout's file the project's version, unless that would lose a newer one."
        return cast("t.Offered", await self.call("offer_doc", filename, **arguments))

    async def whoami(self, **arguments: Unpack[t.WhoamiRequest]) -> t.Identity:
        "Say which tenant, user and role the request's credential stands for."
        return cast("t.Identity", await self.call("whoami", **arguments))

    async def erase_user(self, user_id: str, **arguments: Unpack[t.EraseUserRequest]) -> t.Erased:
        "Erase all records and objects of a user, and count them. It needs an admin."
        return cast("t.Erased", await self.call("erase_user", user_id, **arguments))
