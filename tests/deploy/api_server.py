"""A real kube-apiserver on etcd. By itself it has no kubelet and no controller, so no pod runs."""

import json
import secrets
from contextlib import contextmanager

from chart import Manifests
from processes import DEADLINE_SECONDS, Process, attempt, free_port, run

# The chart's custom resources. These definitions have no schema, and so accept any spec.
CUSTOM_KINDS = {
    "PrometheusRule": "monitoring.coreos.com",
    "ServiceMonitor": "monitoring.coreos.com",
    "HTTPRoute": "gateway.networking.k8s.io",
}


class Namespace:
    """Runs kubectl and helm in a new namespace that enforces Pod Security `restricted`."""

    def __init__(self, env, name, seconds=DEADLINE_SECONDS):
        self.env, self.name, self.seconds = env, name, seconds
        self.kubectl("create", "namespace", name)
        modes = [f"pod-security.kubernetes.io/{mode}=restricted" for mode in ("enforce", "warn")]
        self.kubectl("label", "namespace", name, *modes)
        # A controller, if there is one, may be quicker.
        attempt("kubectl", "--namespace", name, "create", "serviceaccount", "default", env=env)

    def kubectl(self, *arguments):
        return run(
            "kubectl", "--namespace", self.name, *arguments, env=self.env, seconds=self.seconds
        )

    def helm(self, *arguments):
        return run("helm", "--namespace", self.name, *arguments, env=self.env, seconds=self.seconds)

    def get(self, kinds):
        return Manifests(json.loads(self.kubectl("get", kinds, "--output=json"))["items"])

    def gate(self, manifests):
        """Stricter than `helm install`, which lets a violation of Pod Security pass."""
        strict = ["--dry-run=server", "--validate=strict", "--warnings-as-errors"]
        command = ["kubectl", "--namespace", self.name, "apply", *strict, "--filename=-"]
        return attempt(*command, env=self.env, stdin="\n".join(map(json.dumps, manifests)))


@contextmanager
def api_server(folder, *flags):
    """Yields the variables that point kubectl and helm at it."""
    etcd_url, peer_url = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    etcd = ["etcd", "--data-dir=etcd", f"--initial-cluster=default={peer_url}"]
    etcd += [f"--listen-client-urls={etcd_url}", f"--advertise-client-urls={etcd_url}"]
    etcd += [f"--listen-peer-urls={peer_url}", f"--initial-advertise-peer-urls={peer_url}"]

    port, token = free_port(), secrets.token_hex()
    (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
    run("openssl", "genrsa", "-out", folder / "key", "2048")
    server = ["kube-apiserver", f"--etcd-servers={etcd_url}", f"--secure-port={port}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir=."]
    server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/24"]
    server += ["--token-auth-file=tokens", "--service-account-issuer=https://127.0.0.1"]
    server += ["--service-account-key-file=key", "--service-account-signing-key-file=key"]

    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
    }
    (folder / "config").write_text(json.dumps(config))
    (folder / "config").chmod(0o600)
    env = {"KUBECONFIG": folder / "config", "HOME": folder}

    def is_ready():
        return attempt("kubectl", "get", "--raw=/readyz", env=env).returncode == 0

    with Process(etcd, folder), Process([*server, *flags], folder) as process:
        process.wait_until(is_ready, "it is ready")
        for kind, group in CUSTOM_KINDS.items():
            run("kubectl", "create", "--filename=-", env=env, stdin=_definition(kind, group))
        process.wait_until(lambda: _serves_custom_kinds(env), "it serves the custom resources")
        yield env


def _serves_custom_kinds(env):
    return attempt("kubectl", "get", ",".join(CUSTOM_KINDS), env=env).returncode == 0


def _definition(kind, group):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    approval = {"api-approved.kubernetes.io": "unapproved, for a test"}
    definition = {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}", "annotations": approval},
        "spec": {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        },
    }
    return json.dumps(definition)
