"""The chart under a kubelet. Its steps share one release, and so run in this order."""

import os
import time
from contextlib import contextmanager

import pytest
import yaml

from api_server import Namespace
from chart import CHART, decoded
from client import Client, status_of
from machine import SLOW_SECONDS
from node import cluster
from processes import free_port, run
from writers import Writers

VERSION = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
VERSION_1 = "c95d524"
TIMEOUT = f"--timeout={SLOW_SECONDS - 60}s"
SERVERS = "app.kubernetes.io/component=server"
REDIS = "threadkeep-redis-0"
# What docs/recovery.md allows a write for reaching object storage.
ARCHIVED_WITHIN_SECONDS = 15


@pytest.fixture(scope="module")
def node(binary, tmp_path_factory):
    binaries = {VERSION: binary, VERSION_1: os.environ["THREADKEEP_VERSION_1_BIN"]}
    with cluster(tmp_path_factory.mktemp("node"), binaries) as node:
        yield node


class Release(Namespace):
    def __init__(self, node, name, chart, *options):
        self.guest, env = node
        super().__init__(env, name, SLOW_SECONDS)
        self.helm("install", "threadkeep", chart, "--wait", TIMEOUT, *options)
        self.key = decoded(self.get("secrets").one("Secret", "threadkeep-keys"))["api-key"]
        address = self.get("services").one("Service", "threadkeep")["spec"]["clusterIP"]
        self.port = self.guest.tunnel("-L", free_port(), f"{address}:7411")
        self.guest.wait_until(lambda: status_of(self.port, "/readyz") == 200, "it is routed")

    def pods(self):
        return {pod["metadata"]["uid"]: pod for pod in self.get("pods")}

    @contextmanager
    def replacing(self, count):
        """Waits until that many pods have gone, and as many others are ready in their place."""
        before = self.pods()
        yield

        def is_settled():
            pods = self.pods()
            are_ready = all(map(is_ready, pods.values()))
            return are_ready and len(pods) == len(before) and len(pods.keys() - before) == count

        self.guest.wait_until(is_settled, "the pods are replaced")
        statuses = [pod["status"]["containerStatuses"][0] for pod in self.pods().values()]
        assert [status for status in statuses if status["restartCount"]] == []

    def assert_passes_its_test(self):
        logs = self.helm("test", "threadkeep", "--logs", TIMEOUT)
        assert "Continued a thread.\nStored a file.\n" in logs
        self.kubectl("delete", "pod", "threadkeep-test")


def is_ready(pod):
    conditions = {each["type"]: each["status"] for each in pod["status"].get("conditions", [])}
    return conditions.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]


@pytest.fixture(scope="class")
def release(node):
    release = Release(node, "current", CHART)
    yield release
    release.helm("uninstall", "threadkeep", "--wait", "--cascade=foreground", TIMEOUT)


@pytest.fixture(scope="class")
def writers(release):
    return Writers(release.port, release.key)


class TestRelease:
    def test_it_passes_helm_test(self, release):
        release.assert_passes_its_test()

    def test_deleting_a_server_fails_no_request(self, release, writers):
        with writers.writing("A server is deleted") as failures, release.replacing(1):
            pod = release.kubectl("get", "pods", "--selector", SERVERS, "--output=name").split()[0]
            release.kubectl("delete", pod)
        writers.assert_all_are_stored()
        assert not failures

    def test_restarting_the_deployment_fails_no_request(self, release, writers):
        with writers.writing("The Deployment is restarted") as failures, release.replacing(2):
            release.kubectl("rollout", "restart", "deployment/threadkeep")
        writers.assert_all_are_stored()
        assert not failures

    def test_deleting_redis_loses_nothing(self, release, writers):
        with writers.writing("Redis is deleted"), release.replacing(1):
            release.kubectl("delete", "pod", REDIS)
        writers.assert_all_are_stored()

    def test_archived_threads_come_back_after_redis_has_lost_its_volume(self, release, writers):
        with Client(release.port, release.key) as client:
            untouched = client.call("POST", "/v1/threads")["thread_id"]
            # This one has no archive, so its absence shows that Redis has lost everything.
            client.call("POST", "/v1/threads", {"ttl": "1h"})
        time.sleep(ARCHIVED_WITHIN_SECONDS)
        # A turn that the dying Redis acknowledged would be younger, so writers wait for its end.
        with release.replacing(1):
            release.kubectl("delete", "pvc", f"data-{REDIS}", "--wait=false")
            release.kubectl("delete", "pod", REDIS)
            with writers.writing("Redis is deleted with its volume"):
                pass

        def is_listing():
            return status_of(release.port, "/v1/threads", key=release.key) == 200

        release.guest.wait_until(is_listing, "all threads are restored")
        with Client(release.port, release.key) as client:
            listed = [thread["thread_id"] for thread in client.call("GET", "/v1/threads")["items"]]
        assert sorted(listed) == sorted([untouched, *writers.threads])
        writers.assert_all_are_stored()


def test_an_upgrade_from_version_1_loses_nothing(node, tmp_path):
    run("git", "archive", "--output", tmp_path / "chart.tar", VERSION_1, "helm/threadkeep")
    run("tar", "--extract", "--file", tmp_path / "chart.tar", "--directory", tmp_path)
    release = Release(node, "old", tmp_path / "helm/threadkeep", f"--set=image.tag={VERSION_1}")
    writers = Writers(release.port, release.key, max_turns=100_000)
    with writers.writing("The release is upgraded"), release.replacing(4):
        release.helm("upgrade", "threadkeep", CHART, "--reset-values", "--wait", TIMEOUT)
    writers.assert_all_are_stored()
    release.assert_passes_its_test()
