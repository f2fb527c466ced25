"""The rendered pods, run as processes with their own arguments, variables and secrets."""

import base64

import pytest
import yaml

from chart import EMBEDDED, PRODUCTION, Manifests, render, selects
from client import Client, status_of
from containers import assert_refuses_grpc
from pods import Pods
from processes import ROOT, run, wait_until

NAME = "memory-threadkeep"
PASSED = "Continued a thread.\nStored a file.\n"


def secret(name, data):
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return {"kind": "Secret", "metadata": {"name": name}, "data": encoded}


def assert_passes_helm_test(pods):
    done = pods.run_test()
    assert (done.returncode, done.stdout) == (0, PASSED), done.stderr


@pytest.fixture(scope="module")
def evaluation(binary, tmp_path_factory):
    manifests = render({"serviceMonitor": {"enabled": True}})
    with Pods(manifests, tmp_path_factory.mktemp("pods"), binary) as pods:
        pods.start()
        yield pods


@pytest.fixture
def key(evaluation):
    return evaluation.manifests.data("Secret", f"{NAME}-keys")["api-key"]


def test_a_plain_install_passes_its_probes_and_its_test(evaluation):
    assert_passes_helm_test(evaluation)


def test_the_charts_test_fails_with_a_wrong_key(evaluation):
    done = evaluation.run_test(KEY="tk_wrong")
    assert done.returncode != 0
    assert "unauthorized" in done.stderr


def test_doctor_finds_no_failure(evaluation):
    container = evaluation.containers[NAME]
    done = container.execute([container.command[0], "doctor"])
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_call_needs_a_key_and_an_allowed_host(evaluation, key):
    host = f"{NAME}.agents.svc.cluster.local:7411"
    assert status_of(evaluation.port, "/v1/threads", key=key, host=host) == 200
    assert status_of(evaluation.port, "/v1/threads", host=host) == 401
    assert status_of(evaluation.port, "/v1/threads", key=key, host="other.example.com") == 403


def test_the_bundled_servers_need_their_secrets(evaluation):
    assert status_of(evaluation.port_of(f"{NAME}-s3", "s3"), "/threadkeep") == 403
    assert "NOAUTH" in run("redis-cli", "-p", evaluation.port_of(f"{NAME}-redis", "redis"), "ping")
    assert_refuses_grpc(evaluation.containers[f"{NAME}-s3"])


def test_the_service_monitors_key_scrapes_and_sees_no_thread(evaluation, key):
    manifests = evaluation.manifests
    monitor = manifests.one("ServiceMonitor")["spec"]
    (service,) = (
        service
        for service in manifests.all("Service")
        if selects(monitor["selector"]["matchLabels"], service["metadata"]["labels"])
    )
    (endpoint,) = monitor["endpoints"]
    assert endpoint["port"] == service["spec"]["ports"][0]["name"]
    source = endpoint["authorization"]["credentials"]
    with Client(evaluation.port, key) as client:
        client.call("POST", "/v1/threads")
    with Client(evaluation.port, manifests.data("Secret", source["name"])[source["key"]]) as client:
        assert "threadkeep_store_up 1" in client.send("GET", endpoint["path"])[1]
        assert client.call("GET", "/v1/threads")["items"] == []
        assert client.send("POST", "/v1/threads")[0] == 403


def test_without_redis_a_pod_is_alive_but_not_ready_and_then_recovers(evaluation, key):
    with Client(evaluation.port, key) as client:
        thread = client.call("POST", "/v1/threads", {"title": "Kept"})["thread_id"]
    assert evaluation.containers[f"{NAME}-redis"].process.terminate() == 0
    assert not evaluation.passes(NAME, "readinessProbe")
    assert evaluation.passes(NAME, "livenessProbe")

    evaluation.start(f"{NAME}-redis")
    evaluation.await_probe(NAME, "readinessProbe")
    with Client(evaluation.port, key) as client:
        assert client.call("GET", f"/v1/threads/{thread}")["title"] == "Kept"


class KeysFile:
    """The Secret that docs/production.md has an operator make."""

    def __init__(self, binary, folder):
        self.binary, self.path = binary, folder / "keys.json"
        self.test_key = self.add("--tenant=helm-test")

    def add(self, *options):
        return run(self.binary, "keys", "add", "--keys-file", self.path, *options).strip()

    def revoke(self, key):
        run(self.binary, "keys", "revoke", "--keys-file", self.path, key.split("_")[1])

    def secret(self):
        data = {"keys.json": self.path.read_text(), "test-key": self.test_key}
        return secret("threadkeep-api-keys", data)


def test_production_runs_on_outside_servers_and_follows_its_keys(evaluation, binary, tmp_path):
    # The bundled servers play the managed ones, without TLS and with static keys.
    values = {
        "redis": {"url": "redis://redis.example.com:6379"},
        "objects": {"url": "s3://threadkeep/production", "existingSecret": "bucket"},
        "settings": {"key-prefix": "production"},
    }
    outside = {
        "redis.example.com:6379": evaluation.addresses[f"{NAME}-redis:6379"],
        "s3.example.com:80": evaluation.addresses[f"{NAME}-s3:8333"],
    }
    redis, s3 = (evaluation.manifests.data("Secret", f"{NAME}-{each}") for each in ("redis", "s3"))
    keys = KeysFile(binary, tmp_path)
    manifests = render(values, *PRODUCTION)
    manifests += [
        secret("threadkeep-redis-auth", redis),
        secret("bucket", s3 | {"AWS_ENDPOINT": "http://s3.example.com:80"}),
        keys.secret(),
    ]
    with Pods(manifests, tmp_path, binary, outside) as pods:
        pods.start()
        assert_passes_helm_test(pods)

        def status_after_update(key):
            manifests[-1] = keys.secret()
            pods.update_secret_volumes()
            return status_of(pods.port, "/v1/threads", key=key, host="memory.example.com")

        key = keys.add("--tenant=acme", "--user=ada")
        assert status_after_update(key) == 200
        keys.revoke(key)
        wait_until(lambda: status_after_update(key) == 401, "the key is refused")


def test_the_plain_manifests_run_with_the_three_secrets(binary, tmp_path):
    manifests = Manifests(yaml.safe_load_all((ROOT / "deploy/kubernetes.yaml").read_text()))
    values = {"auth": {"existingSecret": "threadkeep-api-keys"}}
    manifests += [
        KeysFile(binary, tmp_path).secret(),
        secret("threadkeep-redis-auth", {"password": "p@ss word"}),
        secret("threadkeep-s3-auth", {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "key"}),
        render(values, release="threadkeep", namespace="threadkeep").one("Pod"),
    ]
    with Pods(manifests, tmp_path, binary) as pods:
        pods.start()
        assert_passes_helm_test(pods)


def test_the_embedded_store_is_on_the_volume(binary, tmp_path):
    with Pods(render(EMBEDDED), tmp_path, binary) as pods:
        pods.start()
        assert_passes_helm_test(pods)
        mounts = {mount["name"]: mount["mountPath"] for mount in pods.spec(NAME)["volumeMounts"]}
        assert (pods.containers[NAME].mount(mounts["data"]) / "objects").is_dir()
        claim = pods.manifests.one("PersistentVolumeClaim")["metadata"]["name"]
        volume = {"name": "data", "persistentVolumeClaim": {"claimName": claim}}
        assert volume in pods.templates[NAME]["spec"]["volumes"]
