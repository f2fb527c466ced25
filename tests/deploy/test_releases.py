"""The chart against a real API server."""

import re
import uuid

import pytest
import yaml

from api_server import Namespace, api_server
from chart import CHART, EMBEDDED, PRODUCTION, Manifests, decoded, render
from processes import ROOT, run

NAME = "memory-threadkeep"
KINDS = "deployments,statefulsets,configmaps,secrets"
RESTRICTED = {
    "image": "other",
    "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
}
EVERY_OPTION = {
    "imagePullSecrets": [{"name": "pull"}],
    "service": {"type": "LoadBalancer", "port": 80, "annotations": {"a": "b"}},
    "ingress": {"enabled": True, "hosts": ["a.example.com"], "annotations": {"a": "b"}},
    "httpRoute": {"enabled": True, "hostnames": ["b.example.com"], "parentRefs": [{"name": "gw"}]},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
    "networkPolicy": {"ingressFrom": [{"podSelector": {}}], "egress": [{"ports": [{"port": 443}]}]},
    "serviceAccount": {"create": False, "name": "own"},
    "podDisruptionBudget": {"maxUnavailable": "25%"},
    "redis": {"bundled": {"storageClass": "fast"}},
    "priorityClassName": "high",
    "nodeSelector": {"pool": "a"},
    "tolerations": [{"key": "pool", "operator": "Exists"}],
    "affinity": {
        "podAntiAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": [
                {"topologyKey": "kubernetes.io/hostname", "labelSelector": {}}
            ]
        }
    },
    "podAnnotations": {"a": "1"},
    "podLabels": {"a": "1"},
    "extraEnv": [{"name": "OTEL_SERVICE_NAME", "value": "memory"}],
    "image": {"digest": "sha256:" + "0" * 64},
    "commonLabels": {"team": "1", "app.kubernetes.io/version": "own"},
    "probes": {"readiness": {"timeoutSeconds": 9}},
    "prometheusRule": {"enabled": True, "labels": {"release": "prometheus"}},
    "extraEnvFrom": [{"secretRef": {"name": "more"}}],
    "extraContainers": [{"name": "proxy"} | RESTRICTED],
    "extraInitContainers": [{"name": "prepare"} | RESTRICTED],
    "extraVolumes": [{"name": "ca", "configMap": {"name": "ca"}}],
    "extraVolumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("kubernetes")) as env:
        yield env


@pytest.fixture
def namespace(cluster):
    return Namespace(cluster, f"test-{uuid.uuid4().hex[:8]}")


def secrets_of(manifests):
    ours = [secret for secret in manifests.all("Secret") if secret["type"] == "Opaque"]
    return {secret["metadata"]["name"]: decoded(secret) for secret in ours}


def pods_of(manifests, kind):
    return [workload["spec"]["template"] for workload in manifests.all(kind)]


@pytest.mark.parametrize(
    ("values", "options", "release"),
    [
        pytest.param({}, (), "memory", id="default"),
        pytest.param({}, PRODUCTION, "memory", id="production"),
        pytest.param(EMBEDDED, (), "memory", id="embedded"),
        pytest.param(EVERY_OPTION, (), "memory", id="every option"),
        pytest.param({}, (), "m" * 53, id="the longest name"),
    ],
)
def test_passes_the_strict_gate(namespace, values, options, release):
    manifests = render(values, *options, release=release, namespace=namespace.name)
    done = namespace.gate(manifests)
    assert done.returncode == 0, done.stderr
    assert len(set(done.stdout.splitlines())) == len(manifests)


def test_the_plain_manifests_pass_the_strict_gate(cluster):
    manifests = Manifests(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
    done = Namespace(cluster, "threadkeep").gate(manifests)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"securityContext": {"allowPrivilegeEscalation": True}}, "PodSecurity"),
        ({"resources": {"limit": {}}}, "unknown field"),
    ],
)
def test_the_gate_catches_a_faulty_deployment(namespace, values, complaint):
    done = namespace.gate(render(values, namespace=namespace.name).all("Deployment"))
    assert done.returncode != 0
    assert complaint in done.stderr


@pytest.mark.parametrize(
    ("options", "secret_count"), [((), 3), (PRODUCTION, 0)], ids=["default", "production"]
)
def test_installs_upgrades_and_rolls_back(namespace, options, secret_count):
    namespace.helm("install", "memory", CHART, *options)
    installed = namespace.get(KINDS)
    assert len(secrets_of(installed)) == secret_count

    namespace.helm("upgrade", "memory", CHART, *options)
    assert pods_of(namespace.get(KINDS), "Deployment") == pods_of(installed, "Deployment")

    namespace.helm("upgrade", "memory", CHART, *options, "--set=settings.thread-ttl=24h")
    upgraded = namespace.get(KINDS)
    assert upgraded.data("ConfigMap", NAME)["THREADKEEP_THREAD_TTL"] == "24h"
    assert pods_of(upgraded, "Deployment") != pods_of(installed, "Deployment")
    assert pods_of(upgraded, "StatefulSet") == pods_of(installed, "StatefulSet")
    assert secrets_of(upgraded) == secrets_of(installed)

    namespace.helm("rollback", "memory", "1")
    restored = namespace.get(KINDS)
    assert restored.data("ConfigMap", NAME) == installed.data("ConfigMap", NAME)
    assert pods_of(restored, "Deployment") == pods_of(installed, "Deployment")
    assert secrets_of(restored) == secrets_of(installed)


def test_a_later_chart_upgrades_without_restarting_the_stores(namespace, tmp_path):
    namespace.helm("install", "memory", CHART)
    installed = namespace.get(KINDS)
    namespace.helm("package", CHART, "--version=9.0.0", "--app-version=9.0.0", "-d", tmp_path)
    namespace.helm("upgrade", "memory", tmp_path / "threadkeep-9.0.0.tgz")
    upgraded = namespace.get(KINDS)
    (pod,) = pods_of(upgraded, "Deployment")
    assert pod["spec"]["containers"][0]["image"] == "threadkeep:9.0.0"
    assert pods_of(upgraded, "StatefulSet") == pods_of(installed, "StatefulSet")


def test_an_upgrade_can_move_onto_a_volume(namespace):
    namespace.helm("install", "memory", CHART)
    values = "redis.bundled.enabled=false,persistence.enabled=true,replicaCount=1"
    namespace.helm("upgrade", "memory", CHART, "--set", values)
    assert namespace.get(KINDS).one("Deployment")["spec"]["strategy"] == {"type": "Recreate"}


def test_secrets_outlive_an_uninstall(namespace):
    namespace.helm("install", "memory", CHART)
    before = secrets_of(namespace.get("secrets"))
    namespace.helm("uninstall", "memory")
    namespace.helm("install", "memory", CHART)
    assert secrets_of(namespace.get("secrets")) == before


def test_the_manuals_steps_rotate_the_generated_keys_and_no_other_secret(namespace):
    namespace.helm("install", "threadkeep", CHART)
    before = secrets_of(namespace.get("secrets"))
    section = (ROOT / "docs/deploy.md").read_text().partition("To rotate the generated keys:")[2]
    script = section.split("```")[1].removeprefix("sh")
    run("sh", "-ec", script.replace("-n threadkeep", f"-n {namespace.name}"), env=namespace.env)
    after = secrets_of(namespace.get("secrets"))
    old, new = before.pop("threadkeep-keys"), after.pop("threadkeep-keys")
    assert after == before
    for name in ("api-key", "test-key", "metrics-key"):
        listed = [key[name].split("_")[1] in new["keys.json"] for key in (old, new)]
        assert listed == [False, True]
    assert len(yaml.safe_load(namespace.helm("history", "threadkeep", "--output=yaml"))) == 1


def key_from(notes, namespace, setup=""):
    """Runs the commands that the notes give for getting a key."""
    section = notes.partition("Get a key:")[2].partition("Connect:")[0]
    commands = re.findall(r"^  (.+)", section, re.MULTILINE)
    script = "\n".join([setup, *commands, 'echo "$KEY"'])
    return run("sh", "-ec", script, env=namespace.env).splitlines()[-1]


def test_the_notes_fetch_the_generated_key(namespace):
    key = key_from(namespace.helm("install", "memory", CHART), namespace)
    assert key == secrets_of(namespace.get("secrets"))[f"{NAME}-keys"]["api-key"]


def test_the_notes_add_a_key_to_an_existing_secret(namespace, binary, tmp_path):
    literals = ["--from-literal=keys.json=", "--from-literal=metrics-key=kept"]
    namespace.kubectl("create", "secret", "generic", "threadkeep-api-keys", *literals)
    notes = namespace.helm("install", "memory", CHART, *PRODUCTION)
    key = key_from(notes, namespace, f'cd "{tmp_path}"; threadkeep() {{ "{binary}" "$@"; }}')
    secret = secrets_of(namespace.get("secrets"))["threadkeep-api-keys"]
    assert key.split("_")[1] in secret["keys.json"]
    assert secret["metrics-key"] == "kept"
    assert "https://memory.example.com/mcp" in notes
