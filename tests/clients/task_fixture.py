"""As task_fixture.rs, with the Python package: on the SDK that the variable SDK names."""

import asyncio
import json
import os

from mcp.server.request_state import RequestStateSecurity
from mcp.shared.exceptions import MCPError
from mcp.types import ElicitRequest, ElicitRequestFormParams, InputRequiredResult

from threadkeep import AsyncThreadkeep
from threadkeep.mcp import TaskOptions

keep = AsyncThreadkeep(os.environ["THREADKEEP_URL"])
tasks = dict.fromkeys(["protocol_error_job", "confirm_delete", "multi_input"], TaskOptions())
tasks["slow_compute"] = TaskOptions(lease=os.environ["LEASE_SECONDS"])
tasks["failing_job"] = TaskOptions(required=True)
tasks["test_tool_with_task"] = TaskOptions(required=True, after_input=True)
security = RequestStateSecurity(keys=[os.environ["STATE_KEY"]])

if os.environ["SDK"] == "fastmcp":
    from fastmcp import Context, FastMCP
    from fastmcp.exceptions import ToolError

    from threadkeep.fastmcp import Replicated

    server = FastMCP("fixture", request_state_security=security)
    server.add_extension(Replicated(keep, tasks=tasks))
    serving = {"show_banner": False}
else:
    from mcp.server.mcpserver import Context, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError

    from threadkeep.mcp import Replicated

    shared = Replicated(keep, tasks=tasks)
    server = MCPServer(
        "fixture", extensions=[shared], subscriptions=shared.bus, request_state_security=security
    )
    serving = {}


def asking(context, **questions):
    if context.input_responses:
        return json.dumps([answer.content for answer in context.input_responses.values()])
    schema = {"type": "object", "properties": {"name": {"type": "string"}}}
    requests = {
        key: ElicitRequest(params=ElicitRequestFormParams(message=text, requested_schema=schema))
        for key, text in questions.items()
    }
    return InputRequiredResult(input_requests=requests)


@server.tool()
def greet(name: str) -> str:
    return f"Hello, {name}!"


@server.tool()
async def slow_compute(
    context: Context, seconds: float = 0, name: str = "", label: str = ""
) -> str:
    print(f"began {name}", flush=True)
    await context.report_progress(1, 2, "Computing")
    await asyncio.sleep(seconds)
    return f"Computed in process {os.getpid()}."


@server.tool()
async def failing_job() -> str:
    await asyncio.sleep(1)
    raise ToolError("The job failed.")


@server.tool()
async def protocol_error_job() -> str:
    raise MCPError(-32603, "As the scenario asks.")


@server.tool()
async def confirm_delete(context: Context, filename: str = "") -> str | InputRequiredResult:
    return asking(context, confirm="Delete it?")


@server.tool()
async def multi_input(context: Context) -> str | InputRequiredResult:
    return asking(context, one="First?", other="Second?")


@server.tool()
async def test_tool_with_task(context: Context) -> str | InputRequiredResult:
    return asking(context, user_name="Who?")


@server.tool()
async def remember(context: Context) -> str | InputRequiredResult:
    return context.request_state or InputRequiredResult(request_state="kept")


@server.tool()
async def touch(context: Context, name: str) -> str:
    notifier = context if os.environ["SDK"] != "fastmcp" else server
    await notifier.notify_resource_updated(name)
    await notifier.notify_tools_changed()
    return ""


server.run("streamable-http", port=int(os.environ["PORT"]), stateless_http=True, **serving)
