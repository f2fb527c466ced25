"""Tasks in the terms of MCP's extension."""

import json
from typing import Any

from mcp.types import RequestParams

from .. import types as t
from .._transport import seconds

TASKS = "io.modelcontextprotocol/tasks"
POLL_MILLIS = 500


class TaskParams(RequestParams):
    task_id: str


class UpdateParams(TaskParams):
    input_responses: dict[str, Any]


def heading(task: t.Task | t.CreatedTask) -> dict[str, Any]:
    fields = {
        "taskId": task["task_id"],
        "status": task["status"],
        "createdAt": task["created_at"],
        "lastUpdatedAt": task["updated_at"],
        "ttlMs": round(seconds(task["ttl"]) * 1000),
        "pollIntervalMs": POLL_MILLIS,
    }
    return fields | ({"statusMessage": message} if (message := task.get("status_message")) else {})


def details(task: t.Task) -> dict[str, Any]:
    parts = {"inputRequests": task.get("input_requests"), "error": task.get("error")}
    if task["status"] == "completed":
        # A worker that is no MCP server may have stored any JSON.
        result = task.get("result")
        as_text = {"content": [{"type": "text", "text": json.dumps(result)}]}
        parts["result"] = {
            "resultType": "complete",
            **(result if isinstance(result, dict) else as_text),
        }
    return heading(task) | {name: part for name, part in parts.items() if part is not None}
