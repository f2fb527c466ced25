"""A cluster of one node: the control plane as processes on loopback, and the kubelet in a guest."""

import json
import shutil
from contextlib import contextmanager

import yaml

from api_server import api_server
from chart import CHART
from machine import STAND_IN, machine, threadkeep_image
from processes import Process, attempt, free_port, run

IMAGES = "ctr --namespace k8s.io images"
VOLUMES = 6


def _start_containerd(guest):
    guest.start("containerd", "--config=/kit/containerd.toml")
    guest.wait_until(lambda: guest.attempt("ctr version").returncode == 0, "containerd is up")


@contextmanager
def cluster(folder, binaries):
    """Yields the guest and kubectl's variables. Each of `binaries` is an image, under its tag."""
    kit = folder / "kit"
    kit.mkdir()
    for tag, binary in binaries.items():
        threadkeep_image(binary, tag, kit / f"{tag}.tar", folder)
    certificate, key = kit / "kubelet-client.crt", folder / "kubelet-client.key"
    files = ["-out", certificate, "-keyout", key]
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=api", *files)
    flags = [f"--kubelet-client-certificate={certificate}", f"--kubelet-client-key={key}"]
    with api_server(folder, *flags, "--kubelet-preferred-address-types=Hostname") as env:
        for file in (env["KUBECONFIG"], folder / "apiserver.crt"):
            shutil.copy(file, kit)
        for program in ("kubelet", "kube-proxy", "coredns"):
            shutil.copy(shutil.which(program), kit)
        alone = [f"--kubeconfig={env['KUBECONFIG']}", "--secure-port=0", "--leader-elect=false"]
        with (
            Process(["kube-scheduler", *alone], folder),
            Process(["kube-controller-manager", *alone, "--node-monitor-grace-period=5m"], folder),
            machine("node", kit, folder, _start_containerd, f"{IMAGES} import") as guest,
        ):
            _load_images(guest, binaries)
            _add_volumes(guest, env)
            _join(guest, env)
            yield guest, env


def _load_images(guest, tags):
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    images = [values[store]["bundled"]["image"] for store in ("redis", "objects")]
    images.append(values["tests"]["image"])
    names = [f"docker.io/{'' if '/' in image else 'library/'}{image}" for image in images]
    guest.run(f"{IMAGES} tag {STAND_IN} {' '.join(names)}")
    for tag in tags:
        guest.run(f"{IMAGES} import /kit/{tag}.tar")


def _add_volumes(guest, env):
    default = {"storageclass.kubernetes.io/is-default-class": "true"}
    storage = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass"}
    storage |= {"metadata": {"name": "local", "annotations": default}}
    resources = [storage | {"provisioner": "kubernetes.io/no-provisioner"}]
    linux = {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]}
    spec = {"storageClassName": "local", "accessModes": ["ReadWriteOnce"]}
    spec |= {"capacity": {"storage": "8Gi"}}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [linux]}]}}}
    for name in (f"volume-{number}" for number in range(VOLUMES)):
        guest.run(f"mkdir /srv/{name}")
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name}}
        resources.append(volume | {"spec": spec | {"local": {"path": f"/srv/{name}"}}})
    run("kubectl", "create", "--filename=-", env=env, stdin="\n".join(map(json.dumps, resources)))


def _join(guest, env):
    server = json.loads(env["KUBECONFIG"].read_text())["clusters"][0]["cluster"]["server"]
    api_port, kubelet_port = server.rpartition(":")[2], free_port()
    guest.tunnel("-R", api_port, f"127.0.0.1:{api_port}")
    guest.tunnel("-L", kubelet_port, f"127.0.0.1:{kubelet_port}")
    config = "--kubeconfig=/kit/config"
    guest.start("/kit/kubelet", config, "--config=/kit/kubelet.yaml", f"--port={kubelet_port}")
    guest.start("/kit/kube-proxy", config, "--proxy-mode=nftables")
    guest.start("/kit/coredns", "-conf", "/kit/Corefile")
    ready = ["kubectl", "wait", "node/localhost", "--for=condition=Ready", "--timeout=0"]
    guest.wait_until(lambda: attempt(*ready, env=env).returncode == 0, "the node is ready")
