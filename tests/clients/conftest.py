"""Fixtures of the client suites. `scripts/test` installs their tools and runs them."""

import json
import os
import subprocess
import uuid
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client

from servers import DEADLINE_SECONDS, Redis, Replica, Server

pytest.register_assert_rewrite("described_api", "operation_tours", "tasks", "tool_tours")

MODES = {"2025-11-25": "legacy", "2026-07-28": "auto"}
NODE_MODULES = Path(__file__).parents[2] / ".tools/npm/node_modules"

# Some clients would send even loopback requests to a proxy that the environment names.
os.environ["NO_PROXY"] = os.environ["no_proxy"] = "127.0.0.1"


@pytest.fixture(scope="session")
def binary():
    if not os.environ.get("THREADKEEP_BIN"):
        pytest.exit("Run scripts/test, or set THREADKEEP_BIN to the binary to test.", returncode=1)
    return os.path.abspath(os.environ["THREADKEEP_BIN"])


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    server = Redis.start(tmp_path_factory.mktemp("redis"))
    yield server
    server.kill()


@pytest.fixture
def start_replica(binary, redis, tmp_path):
    """Starts replicas that share their data with each other, and with no other test."""
    key_prefix = uuid.uuid4().hex
    started = []

    def start(objects=None, variables=None):
        log = tmp_path / f"replica-{len(started)}.log"
        command = [binary, "serve", "--redis-url", redis.url, "--key-prefix", key_prefix]
        command += ["--objects-url", objects or (tmp_path / "objects").as_uri()]
        started.append(Replica([*command, "--repo-root", tmp_path], log, variables))
        return started[-1]

    yield start
    for replica in started:
        replica.kill()
        print(replica.log.read_text())  # Shown if the test failed.


@pytest.fixture
def replica(start_replica):
    return start_replica()


@pytest.fixture
def examples(binary):
    return Path(os.environ.get("THREADKEEP_EXAMPLES") or Path(binary).parent / "examples")


@pytest.fixture
def start_example(examples, redis, tmp_path):
    """Starts one of the library's example servers."""
    started = []

    def start(name, **variables):
        variables |= {"REDIS_URL": redis.url, "LISTEN": "127.0.0.1:0"}
        log = tmp_path / f"{name}-{len(started)}.log"
        started.append(Server([examples / name], log, r"127.0.0.1:(\d+)/mcp\n", variables))
        return started[-1]

    yield start
    for server in started:
        server.kill()


@pytest.fixture
def rest(replica):
    with httpx2.Client(base_url=replica.url, timeout=DEADLINE_SECONDS) as client:
        yield client


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=MODES)
def connect(request):
    """Connects the official Python client, in each era of the protocol."""
    version = request.param

    @asynccontextmanager
    async def connected(server):
        mode = MODES[version]
        async with Client(server, mode=mode, read_timeout_seconds=DEADLINE_SECONDS) as client:
            assert client.protocol_version == version
            yield client

    return connected


@pytest.fixture
def node(tmp_path):
    """Runs Node in `tmp_path`, which has the npm packages and is also its home folder."""
    (tmp_path / "node_modules").symlink_to(NODE_MODULES.resolve(strict=True))
    # `node` may be a version manager's shim, which works only with the real home folder.
    executable = subprocess.check_output(["node", "-p", "process.execPath"], text=True).strip()

    def run(*arguments):
        return subprocess.run(
            [executable, *arguments],
            cwd=tmp_path,
            env=os.environ | {"HOME": str(tmp_path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DEADLINE_SECONDS,
        )

    return run


@pytest.fixture
def conformance(node, tmp_path):
    """Gives the checks of one of the official suite's scenarios. Its exit status says nothing."""

    def run(url, scenario, version):
        runner = ["node_modules/.bin/conformance", "server", "--url", url, "-o", "reports"]
        done = node(*runner, "--scenario", scenario, "--spec-version", version, "--force")
        print(done.stdout, done.stderr)
        (report,) = tmp_path.glob("reports/*/checks.json")
        return json.loads(report.read_text())

    return run
