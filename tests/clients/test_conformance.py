"""The scenarios of the official MCP conformance suite that apply to any server.

The others call fixture tools, which a real server does not have.
"""

from functools import partial

import pytest

from story import OPENING

OLD, NEW = "2025-11-25", "2026-07-28"

# How many checks succeed, by scenario and protocol version.
SUCCESSES = {
    ("server-initialize", OLD): 2,
    ("ping", OLD): 2,
    ("tools-list", OLD): 3,
    ("tools-list", NEW): 4,
    ("resources-list", OLD): 2,
    ("resources-list", NEW): 2,
    ("prompts-list", OLD): 2,
    ("prompts-list", NEW): 2,
    ("server-sse-multiple-streams", NEW): 1,
    ("dns-rebinding-protection", OLD): 2,
    ("dns-rebinding-protection", NEW): 2,
    ("caching", NEW): 8,
    ("http-header-validation", NEW): 14,
    ("sep-2164-resource-not-found", NEW): 4,
}

# Checks of server-stateless that cannot run without a fixture tool, and the tool that each calls.
NEED_FIXTURES = {
    "sep-2575-server-rejects-undeclared-capability": "test_missing_capability",
    "sep-2575-missing-capability-http-400": "test_missing_capability",
    "sep-2575-http-server-no-independent-requests-on-stream": "test_streaming_elicitation",
    "sep-2575-server-no-log-without-loglevel": "test_logging_tool",
}

# Checks of server-stateless that the runner skips for a server whose lists never change.
NEED_CHANGING_LISTS = {
    "sep-2575-server-sends-prompts-list-changed-on-subscription",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
}


@pytest.fixture
def run_scenario(conformance, replica, rest):
    # With no resource to list, the checks that read one are skipped.
    rest.post("/v1/threads", json={"turns": OPENING}).raise_for_status()
    return partial(conformance, replica.mcp_url)


def having(checks, *statuses):
    return [check for check in checks if check["status"] in statuses]


def other_than(checks, *statuses):
    return [check for check in checks if check["status"] not in statuses]


@pytest.mark.parametrize(("scenario", "version"), SUCCESSES)
def test_scenario_passes(run_scenario, scenario, version):
    checks = run_scenario(scenario, version)
    assert other_than(checks, "SUCCESS", "INFO") == []
    assert len(having(checks, "SUCCESS")) == SUCCESSES[scenario, version]


def test_stateless_scenario_passes_every_check_that_applies(run_scenario):
    checks = run_scenario("server-stateless", NEW)
    assert {check["id"] for check in having(checks, "SKIPPED")} == NEED_CHANGING_LISTS
    excused = other_than(checks, "SUCCESS", "SKIPPED")
    assert {check["id"] for check in excused} == set(NEED_FIXTURES)
    for check in excused:
        assert check["details"]["untestable"]
        assert NEED_FIXTURES[check["id"]] in check["errorMessage"]
    assert len(having(checks, "SUCCESS")) == 24


@pytest.mark.parametrize(
    ("scenario", "only_check", "status"),
    [
        ("server-session-lifecycle", "server-session-lifecycle-skipped", "INFO"),
        ("server-sse-multiple-streams", "server-sse-multiple-streams-session", "WARNING"),
    ],
)
def test_session_scenario_finds_no_session_to_check(run_scenario, scenario, only_check, status):
    """Sessions are optional, and one would tie its client to a replica."""
    checks = run_scenario(scenario, OLD)
    assert [(check["id"], check["status"]) for check in checks] == [(only_check, status)]
