"""The MCP inspector's lint for tool schemas that some clients cannot read."""

import json

import pytest


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_tool_schemas_are_portable(node, replica, era):
    inspector = ["node_modules/.bin/mcp-inspector", "--cli", replica.mcp_url, "--format", "json"]
    run = node(*inspector, "--protocol-era", era, "--method", "tools/list", "--strict")
    assert run.returncode == 0, run.stderr
    linted = {tool["name"] for tool in json.loads(run.stdout)["result"]["tools"]}
    assert {"create_thread", "start_session", "write_artifact"} <= linted
    # Only errors change the exit status. Warnings are just printed.
    assert run.stderr == ""
