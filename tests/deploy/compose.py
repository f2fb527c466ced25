"""Stands in for `docker compose up`: runs the compose file's services as processes on loopback."""

import json
from graphlib import TopologicalSorter
from pathlib import Path

from containers import IMAGE, Container
from processes import free_port, run

# What the compose file leaves to the images: the port of each, and what its entry point runs.
PORTS = {"threadkeep": IMAGE.port, "haproxy": 7411, "redis": 6379, "chrislusf/seaweedfs": 8333}
ENTRY_POINTS = {"threadkeep": IMAGE.entrypoint, "chrislusf/seaweedfs": ["weed"]}


def read_services(*files):
    """The services as Compose understands them."""
    files = [f"--file={file}" for file in ("docker-compose.yml", *files)]
    text = run("docker-compose", *files, "--env-file=/dev/null", "config", "--format=json")
    return json.loads(text.replace("$$", "$"))["services"]


def image_of(service):
    return service["image"].partition(":")[0]


class Project:
    """The containers, by the name of their service. They are killed after the `with` block."""

    def __init__(self, services, folder, binary):
        self.services = services
        self.ports = {name: free_port() for name in services}
        self.replicas = [name for name in services if image_of(services[name]) == "threadkeep"]
        self.containers = {name: self._container(name, folder, binary) for name in services}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for container in self.containers.values():
            container.kill()

    def up(self):
        order = TopologicalSorter({k: v.get("depends_on", {}) for k, v in self.services.items()})
        order.prepare()
        while names := order.get_ready():
            self.start(*names)
            order.done(*names)

    def start(self, *names):
        for name in names:
            self.containers[name].start()
        for name in names:
            self.await_health(name)

    def await_health(self, name):
        self.containers[name].process.wait_until(lambda: self.is_healthy(name), "it is healthy")

    def is_healthy(self, name):
        default = ["CMD", *IMAGE.health_check] if name in self.replicas else None
        form, *command = self.services[name].get("healthcheck", {}).get("test", default)
        command = ["sh", "-c", *command] if form == "CMD-SHELL" else command
        return self.containers[name].execute(command).returncode == 0

    def _container(self, name, folder, binary):
        service = self.services[name]
        image = image_of(service)
        peers = {
            f"{other}:{PORTS[image_of(peer)]}": self.ports[other]
            for other, peer in self.services.items()
            if peer["networks"].keys() & service["networks"].keys()
        }
        command = ENTRY_POINTS.get(image, []) + (service["command"] or IMAGE.command)
        ports = {PORTS[image]: self.ports[name]}
        container = Container(folder / name, command, service.get("environment", {}), ports, peers)
        if name in self.replicas:
            container.use_our_image(binary)
        for volume in service.get("volumes", []):
            source = Path(volume["source"]) if volume["type"] == "bind" else None
            if source and source.is_file():
                text, source = source.read_text(), container.folder / source.name
                source.write_text(container.translate(text))
            container.mount(volume["target"], source)
        return container
