"""Runs a container's command as a plain process, since the tests have no container engine.

The program comes from PATH. Its command, variables and files are the container's, except that
addresses become ports on loopback, and mount points become folders.
"""

import json
import re
import socket
from urllib.parse import urlsplit

from processes import ROOT, Process, attempt, free_port


class Image:
    """What deploy/Dockerfile sets for a container."""

    def __init__(self):
        text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
        last = dict(re.findall(r"^([A-Z]+) (.*)", text, re.MULTILINE))
        self.entrypoint = json.loads(last["ENTRYPOINT"])
        self.command = json.loads(last["CMD"])
        self.health_check = json.loads(last["HEALTHCHECK"].partition(" CMD ")[2])
        self.env = dict(pair.split("=") for pair in last["ENV"].split())
        self.port = int(last["EXPOSE"])
        self.workdir = last["WORKDIR"]


IMAGE = Image()


class Container:
    def __init__(self, folder, command, env, ports, peers):
        """`ports` maps its own ports to loopback's, and `peers` the `host:port` of others."""
        self.folder, self.command, self.env, self.ports = folder, command, env, ports
        self.process = None
        folder.mkdir(parents=True)
        self.translations = {"0.0.0.0": "127.0.0.1"}
        self.translations |= {str(port): str(local) for port, local in ports.items()}
        self.translations |= {peer: f"127.0.0.1:{local}" for peer, local in peers.items()}

    def mount(self, target, source=None):
        """Has `target` stand for `source`, or else for a new folder."""
        if source is None:
            source = self.folder / target.strip("/").replace("/", "-")
            source.mkdir(exist_ok=True)
        self.translations[target] = str(source)
        return source

    def use_our_image(self, binary):
        self.mount(IMAGE.entrypoint[0], binary)
        self.mount(IMAGE.workdir)
        self.env = IMAGE.env | self.env

    def translate(self, text):
        words = "|".join(map(re.escape, sorted(self.translations, key=len, reverse=True)))
        pattern = rf"(?<![\w.-])({words})(?![\w.-])"
        return re.sub(pattern, lambda found: self.translations[found[0]], text)

    def variables(self):
        return {name: self.translate(value) for name, value in self.env.items()}

    def start(self):
        command, env = [self.translate(word) for word in self.command], self.variables()
        _require_loopback(env)
        if command[0] == "weed":
            command += _private_addresses_of_seaweedfs()
        self.process = Process(command, self.folder, env)

    def execute(self, command):
        return attempt(*map(self.translate, command), env=self.variables())

    def kill(self):
        if self.process:
            self.process.kill()


def assert_refuses_grpc(seaweedfs):
    """Its S3 gateway's port, where a call could add credentials."""
    (port,) = re.findall(r"-s3.port.grpc=(\d+)", " ".join(seaweedfs.process.child.args))
    socket.create_connection(("127.0.0.1", port)).close()
    curl = ["curl", "-sik", "-m2", "--http2-prior-knowledge", "-Hcontent-type:application/grpc"]
    for scheme in ("http", "https"):
        url = f"{scheme}://127.0.0.1:{port}/messaging_pb.SeaweedS3IamCache/PutIdentity"
        done = attempt(*curl, "--data-binary", "@-", url, stdin="\0" * 5)
        assert (done.returncode != 0, done.stdout) == (True, "")


def _require_loopback(env):
    """A name that is left would be looked up, and S3 without keys would ask the cloud for some."""
    urls = [env.get("THREADKEEP_REDIS_URL")]
    if not env.get("THREADKEEP_OBJECTS_URL", "file:").startswith("file:"):
        assert env["THREADKEEP_OBJECTS_URL"].startswith("s3:")
        assert env["AWS_ACCESS_KEY_ID"]
        assert env["AWS_SECRET_ACCESS_KEY"]
        urls.append(env["AWS_ENDPOINT"])
    for url in filter(None, urls):
        assert urlsplit(url).hostname == "127.0.0.1", f"nothing in the set-up is at {url}"


def _private_addresses_of_seaweedfs():
    """It leaves these at their defaults, which only a container has to itself."""
    parts = ("master", "volume", "filer")
    ports = [f"{part}.port" for part in parts] + [f"{part}.port.grpc" for part in (*parts, "s3")]
    sockets = ["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]
    return [f"-{port}={free_port()}" for port in ports] + sockets
