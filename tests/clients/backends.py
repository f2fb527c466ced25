"""Servers that are made with the packages, as child processes."""

import sys
from contextlib import contextmanager
from pathlib import Path

from servers import Server

CLIENTS = Path(__file__).parents[2] / "clients"
SOURCES = {
    "python": str(CLIENTS / "python/examples/{}.py"),
    "typescript": str(CLIENTS / "typescript/examples/{}.ts"),
}


@contextmanager
def processes(source, count, replicas, folder, **variables):
    variables |= {"THREADKEEP_URL": ",".join(replica.url for replica in replicas), "PORT": "0"}
    variables |= {"PYTHONPATH": str(CLIENTS / "python/src"), "OPENAI_API_KEY": "none"}
    program = sys.executable if str(source).endswith(".py") else "node"
    ready, started = r"(?:running|Listening) on http://127.0.0.1:([1-9]\d*)", []
    try:
        for number in range(count):
            started.append(Server([program, source], folder / f"{number}.log", ready, variables))
        yield started
    finally:
        for process in started:
            process.kill()
            print(process.log.read_text()[-5000:])  # Shown if the test failed.
