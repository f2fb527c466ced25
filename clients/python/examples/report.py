"""A long tool call that any replica can follow or cancel.

It needs `threadkeep[mcp]`. Set THREADKEEP_URL and PORT.
"""

import asyncio
import os
from typing import Any

from mcp.server.context import ServerRequestContext
from mcp.server.mcpserver import Context, MCPServer

from threadkeep import AsyncThreadkeep
from threadkeep.mcp import Replicated, TaskOptions


def user_of(context: ServerRequestContext[Any, Any]) -> str:
    """This stands for your authentication, such as a gateway that sets the header."""
    return str(context.request.headers.get("X-User", "local")) if context.request else "local"


keep = AsyncThreadkeep(
    os.getenv("THREADKEEP_URL", "http://localhost:7411"), os.getenv("THREADKEEP_KEY")
)
shared = Replicated(keep, user=user_of, tasks={"report": TaskOptions(lease=10)})
server = MCPServer("reports", extensions=[shared], subscriptions=shared.bus)


@server.tool()
async def report(pages: int, context: Context[Any, Any]) -> str:
    """Write a report, which takes a second for each page."""
    for page in range(1, pages + 1):
        await context.report_progress(page, pages, "Writing")
        await asyncio.sleep(1)
    return f"The report has {pages} pages."


if __name__ == "__main__":
    server.run("streamable-http", port=int(os.getenv("PORT", "8000")), stateless_http=True)
