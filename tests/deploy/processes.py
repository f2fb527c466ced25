"""Child processes, their ports, and waiting for them."""

import os
import random
import socket
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
DEADLINE_SECONDS = 120

# Above the ports that Linux gives to outgoing connections, so one stays free across a restart.
_ports = iter(random.sample(range(61000, 65536), 4536))


def free_port():
    for port in _ports:
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
            return port
    raise AssertionError("no port is free")


def wait_until(condition, what, seconds=DEADLINE_SECONDS, pause=0.1):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
    return value


def environment(variables):
    """Only PATH is inherited: no cluster, cloud credential, proxy or setting of the caller's."""
    return {"PATH": os.environ["PATH"]} | {name: str(value) for name, value in variables.items()}


def attempt(*command, env=None, stdin="", seconds=DEADLINE_SECONDS):
    return subprocess.run(
        [str(word) for word in command],
        cwd=ROOT,
        env=environment(env or {}),
        input=stdin,
        capture_output=True,
        text=True,
        timeout=seconds,
    )


def run(*command, **options):
    """The output of a command that must succeed."""
    done = attempt(*command, **options)
    assert done.returncode == 0, f"{done.args}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Process:
    """A server, which is killed at the end of its `with` block."""

    def __init__(self, command, folder, env=None):
        self.log = folder / f"{Path(command[0]).name}.log"
        with self.log.open("a") as output:
            self.child = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=environment(env or {}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def wait_until(self, condition, what, **pace):
        def holds():
            assert self.child.poll() is None, "it has exited"
            return condition()

        try:
            return wait_until(holds, what, **pace)
        except AssertionError as error:
            error.args = (f"{self.child.args}: {error}\n{self.log.read_text()[-4000:]}",)
            raise

    def terminate(self):
        """Sends SIGTERM, and returns the exit status."""
        self.child.terminate()
        return self.child.wait(DEADLINE_SECONDS)

    def kill(self):
        self.child.kill()
        self.child.wait(DEADLINE_SECONDS)
