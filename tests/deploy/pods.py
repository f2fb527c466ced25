"""Stands in for the kubelet: runs the pods of some manifests as processes on loopback."""

import re
from functools import partial
from urllib.parse import urlsplit

from chart import selects
from client import status_of
from containers import IMAGE, Container
from processes import free_port

PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


class Pods:
    """One pod of each workload, by the workload's name. They are killed after the `with` block."""

    def __init__(self, manifests, folder, binary, outside=None):
        """`outside` maps the `host:port` of servers that are not in the manifests to loopback."""
        self.manifests, self.folder, self.binary = manifests, folder, binary
        workloads = manifests.all("StatefulSet", "Deployment")
        self.templates = {each["metadata"]["name"]: each["spec"]["template"] for each in workloads}
        self.ports = {
            name: {port["containerPort"]: free_port() for port in self.spec(name)["ports"]}
            for name in self.templates
        }
        self.addresses = dict(outside or {})
        for service in manifests.all("Service"):
            self.addresses |= self._addresses_of(service)
        self.containers = {
            name: self._container(name, template["spec"], self.ports[name], self.addresses)
            for name, template in self.templates.items()
        }
        self.server = manifests.one("Deployment")["metadata"]["name"]
        self.port = self.port_of(self.server, "http")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for container in self.containers.values():
            container.kill()

    def spec(self, name):
        (container,) = self.templates[name]["spec"]["containers"]
        return container

    def port_of(self, name, port_name):
        (port,) = (port for port in self.spec(name)["ports"] if port["name"] == port_name)
        return self.ports[name][port["containerPort"]]

    def start(self, *names):
        """Starts these pods, or all, at once, and waits until they have passed their probes."""
        for name in names or self.containers:
            self.containers[name].start()
        for name in names or self.containers:
            for probe in filter(self.spec(name).get, PROBES):
                self.await_probe(name, probe)

    def await_probe(self, name, probe):
        passes = partial(self.passes, name, probe)
        self.containers[name].process.wait_until(passes, f"{name} passes its {probe}")

    def passes(self, name, probe):
        probe = self.spec(name)[probe]
        if "exec" in probe:
            return self.containers[name].execute(probe["exec"]["command"]).returncode == 0
        port = self.port_of(name, probe["httpGet"]["port"])
        # The kubelet names the pod's address, which is no allowed host.
        return status_of(port, probe["httpGet"]["path"], host="192.0.2.1:7411") == 200

    def run_test(self, **changes):
        """Runs the pod of `helm test`. It keeps the Service's name, and so sends it as the Host."""
        name = f"test-{free_port()}"
        test = self._container(name, self.manifests.one("Pod")["spec"], {}, {})
        address = urlsplit(test.env["URL"]).netloc
        route = f"connect-to = {address}:127.0.0.1:{self.addresses[address]}\n"
        (test.folder / ".curlrc").write_text(route)
        test.env |= {"CURL_HOME": str(test.folder)} | changes
        return test.execute(test.command)

    def update_secret_volumes(self):
        """Brings the server's volumes up to date with the Secrets in the manifests."""
        self._mount(self.containers[self.server], self.templates[self.server]["spec"])

    def _addresses_of(self, service):
        (target,) = (
            name
            for name, template in self.templates.items()
            if selects(service["spec"]["selector"], template["metadata"]["labels"])
        )
        name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
        return {
            f"{host}:{port['port']}": self.port_of(target, port["targetPort"])
            for host in (name, f"{name}.{namespace}.svc")
            for port in service["spec"]["ports"]
        }

    def _container(self, name, pod, ports, peers):
        (spec,) = pod["containers"]
        env = self._variables(spec)

        def expand(found):
            return env.get(found[1], found[0]) if found[1] else "$"

        command = spec.get("command", IMAGE.entrypoint) + spec.get("args", [])
        command = [re.sub(r"\$\$|\$\((\w+)\)", expand, word) for word in command]
        container = Container(self.folder / name, command, env, ports, peers)
        if "command" not in spec:
            container.use_our_image(self.binary)
        self._mount(container, pod)
        return container

    def _variables(self, spec):
        env = {}
        for source in spec.get("envFrom", []):
            if "secretRef" in source:
                env |= self.manifests.data("Secret", source["secretRef"]["name"])
            else:
                env |= self.manifests.data("ConfigMap", source["configMapRef"]["name"])
        for variable in spec.get("env", []):
            if "value" in variable:
                env[variable["name"]] = variable["value"]
            else:
                source = variable["valueFrom"]["secretKeyRef"]
                env[variable["name"]] = self.manifests.data("Secret", source["name"])[source["key"]]
        return env

    def _mount(self, container, pod):
        secrets = {volume["name"]: volume.get("secret") for volume in pod.get("volumes", [])}
        for mount in pod["containers"][0].get("volumeMounts", []):
            assert "subPath" not in mount, "the kubelet would never update it"
            folder = container.mount(mount["mountPath"])
            if secret := secrets.get(mount["name"]):
                data = self.manifests.data("Secret", secret["secretName"])
                for item in secret["items"]:
                    (folder / ".new").write_text(data[item["key"]])
                    (folder / ".new").replace(folder / item["path"])
