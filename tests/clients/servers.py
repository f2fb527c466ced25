"""Redis and Threadkeep as child processes, on free loopback ports."""

import os
import re
import socket
import subprocess
import time
from contextlib import ExitStack

DEADLINE_SECONDS = 60
SETTINGS = ("THREADKEEP_", "REDIS_URL", "CONVERSATION_TIMEOUT_HOURS", "MAX_CONVERSATION_TURNS")


class NotStartedError(Exception):
    pass


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


class Server:
    """A process that is ready once its output matches `ready`."""

    def __init__(self, command, log, ready, variables=None):
        self.log = log
        environment = {k: v for k, v in os.environ.items() if not k.startswith(SETTINGS)}
        environment |= variables or {}
        with log.open("w") as output:
            self.process = subprocess.Popen(
                command, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            self.greeting = self._wait_for(ready)
        except BaseException:
            self.kill()
            raise

    def _wait_for(self, pattern):
        deadline = time.monotonic() + DEADLINE_SECONDS
        while not (found := re.search(pattern, self.log.read_text())):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise NotStartedError(f"{self.process.args}:\n{self.log.read_text()}")
            time.sleep(0.01)
        return found

    @property
    def port(self):
        return int(self.greeting[1].rpartition(":")[2])

    def kill(self):
        """Sends SIGKILL, and returns when the process is gone."""
        self.process.kill()
        self.process.wait(DEADLINE_SECONDS)


class Redis(Server):
    def __init__(self, folder):
        (port,) = free_ports(1)
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port)]
        command += ["--dir", folder, "--save", ""]
        super().__init__(command, folder / "redis.log", "Ready to accept connections")
        self.url = f"redis://127.0.0.1:{port}"

    @classmethod
    def start(cls, folder):
        """Redis cannot pick its own port, and another process may take ours before it binds."""
        for _ in range(3):
            try:
                return cls(folder)
            except NotStartedError as error:
                if "Address already in use" not in str(error):
                    raise
        return cls(folder)


class S3(Server):
    """SeaweedFS with one bucket. `variables` lead a replica to it."""

    def __init__(self, folder):
        parts = ("s3", "master", "volume", "filer")
        flags = [f"-{part}.port{end}" for part in parts for end in ("", ".grpc")]
        ports = free_ports(len(flags))
        command = ["weed", "-logtostderr", "server", "-s3", f"-dir={folder}", "-volume.max=200"]
        command += ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"]
        command += ["-master.telemetry=false", "-master.peers=none", "-master.volumeSizeLimitMB=64"]
        command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
        keys = {"AWS_ACCESS_KEY_ID": "testkey", "AWS_SECRET_ACCESS_KEY": "testsecret123"}
        super().__init__(command, folder / "weed.log", "Start Seaweed S3 API Server", keys)
        self.variables = keys | {"AWS_ENDPOINT": f"http://127.0.0.1:{ports[0]}"}

    def send(self, method, rest, *more):
        command = ["curl", "-sf", "--noproxy", "*", "--retry", "30", "--retry-all-errors"]
        command += ["--retry-delay", "1", "--aws-sigv4", "aws:amz:us-east-1:s3", "-X", method]
        command += ["-u", "testkey:testsecret123", "-H", "x-amz-content-sha256: UNSIGNED-PAYLOAD"]
        url = f"{self.variables['AWS_ENDPOINT']}/bucket{rest}"
        return subprocess.check_output([*command, *more, url], text=True, timeout=DEADLINE_SECONDS)

    def make_bucket(self):
        self.send("PUT", "")
        # A new master holds one of the first two writes for up to 15 seconds.
        for _ in range(2):
            self.send("PUT", "/warm", "--data-binary", "x" * 4096)


class Replica(Server):
    def __init__(self, command, log, variables):
        command = [*command, "--listen", "127.0.0.1:0"]
        super().__init__(command, log, r'is listening on (http://[^"]+)"', variables)
        self.url = self.greeting[1]
        self.mcp_url = f"{self.url}/mcp"
