"""What the chart renders, and what it refuses to."""

import pytest
import yaml

from chart import (
    CHART,
    EMBEDDED,
    NO_REDIS,
    NO_S3,
    ONE_WITH_A_VOLUME,
    PRODUCTION,
    Manifests,
    render,
    selects,
    template,
)
from processes import ROOT, run

AUTOSCALING = {"autoscaling": {"enabled": True}}


def objects_at(url):
    return {"objects": {"url": url, "bundled": {"enabled": False}}}


def redis_at(url):
    return {"redis": {"url": url, "bundled": {"enabled": False}}}


def pod_of(manifests):
    return manifests.one("Deployment")["spec"]["template"]


REFUSED = {
    "replicas on the embedded store": (EMBEDDED | {"replicaCount": 2}, "its own threads"),
    "autoscaling on the embedded store": (EMBEDDED | AUTOSCALING, "its own threads"),
    "the embedded store with no volume": (NO_REDIS | {"replicaCount": 1}, "go with their pod"),
    "replicas on a folder": (objects_at("file:///data/objects"), "its own objects"),
    "a folder with no volume": (
        objects_at("file:///data/objects") | {"replicaCount": 1},
        "go with their pod",
    ),
    "a folder outside the volume": (
        objects_at("file:///data/../tmp/objects") | ONE_WITH_A_VOLUME,
        "go with their pod",
    ),
    "a volume that nothing uses": (ONE_WITH_A_VOLUME, "neither is in use"),
    "two Redis servers": ({"redis": {"url": "redis://other"}}, "redis.bundled.enabled=false"),
    "two object stores": ({"objects": {"url": "s3://other"}}, "objects.bundled.enabled=false"),
    "a password in the URL": (redis_at("redis://:hunter2@other"), "redis.existingSecret"),
    "waiting for no Redis replica": ({"settings": {"durability": "replicated"}}, "with a replica"),
    "a folder by way of settings": ({"settings": {"objects-url": "file:///tmp"}}, "objects.url"),
    "no Redis by way of extraEnv": (
        {"extraEnv": [{"name": "THREADKEEP_REDIS_URL", "value": ""}]},
        "redis.url",
    ),
    "a setting spelt as a variable": ({"settings": {"THREAD_TTL": "1h"}}, "THREAD_TTL"),
    "another port": ({"settings": {"listen": "0.0.0.0:80"}}, "listen"),
    "too little memory": ({"resources": {"limits": {"memory": "100Mi"}}}, "at least 256Mi"),
    "a misspelt value": ({"replicas": 3}, "replicas"),
    "an Ingress with no host": ({"ingress": {"enabled": True}}, "hosts"),
    "a wildcard host": ({"ingress": {"enabled": True, "hosts": ["*.example.com"]}}, "hosts"),
    "a route with no gateway": ({"httpRoute": {"enabled": True, "hostnames": ["a"]}}, "parentRefs"),
    "an empty range of replicas": (
        {"autoscaling": {"enabled": True, "minReplicas": 11}},
        "minReplicas",
    ),
}


@pytest.mark.parametrize(("values", "hint"), REFUSED.values(), ids=REFUSED)
def test_refuses(values, hint):
    done = template(values)
    assert done.returncode != 0
    assert hint in done.stderr
    assert "hunter2" not in done.stderr


@pytest.mark.parametrize("options", [(), PRODUCTION], ids=["default", "production"])
def test_passes_lint(options):
    assert "0 chart(s) failed" in run("helm", "lint", "--strict", CHART, *options)


def test_is_of_the_binarys_version(binary):
    version = run(binary, "--version").split()[1]
    assert pod_of(render())["spec"]["containers"][0]["image"] == f"threadkeep:{version}"


def test_settings_become_variables():
    settings = {"thread-ttl": "24h", "max-turns": 1000000, "toolsets": ["threads", "sessions"]}
    env = render({"settings": settings | {"log": None}}).data("ConfigMap")
    assert env["THREADKEEP_THREAD_TTL"] == "24h"
    assert env["THREADKEEP_MAX_TURNS"] == "1000000"
    assert env["THREADKEEP_TOOLSETS"] == "threads,sessions"
    assert "THREADKEEP_LOG" not in env


def test_a_redis_url_may_name_a_user_and_several_nodes():
    url = "rediss+sentinel://app@a:26379,b:26379/main"
    assert render(redis_at(url)).data("ConfigMap")["THREADKEEP_REDIS_URL"] == url


def test_allows_every_host_that_leads_to_it():
    values = {
        "clusterDomain": "corp.test",
        "ingress": {"enabled": True, "hosts": ["in.example.com"]},
        "httpRoute": {"enabled": True, "hostnames": ["gw.example.com"], "parentRefs": [{}]},
        "settings": {"allowed-hosts": ["a.example.com", "b.example.com:8443"]},
    }
    assert render(values).data("ConfigMap")["THREADKEEP_ALLOWED_HOSTS"].split(",") == [
        "memory-threadkeep",
        "memory-threadkeep.agents",
        "memory-threadkeep.agents.svc",
        "memory-threadkeep.agents.svc.corp.test",
        "in.example.com",
        "gw.example.com",
        "a.example.com",
        "b.example.com:8443",
    ]


def test_the_grace_period_outlasts_the_delay_and_the_drain():
    manifests = render({"shutdownDelaySeconds": 40})
    assert manifests.data("ConfigMap")["THREADKEEP_SHUTDOWN_DELAY"] == "40s"
    assert pod_of(manifests)["spec"]["terminationGracePeriodSeconds"] > 40 + 20


def test_an_autoscaler_alone_decides_the_replicas():
    manifests = render(AUTOSCALING)
    target = manifests.one("HorizontalPodAutoscaler")["spec"]["scaleTargetRef"]
    assert "replicas" not in manifests.one(target["kind"], target["name"])["spec"]


def test_one_replica_has_no_disruption_budget():
    assert not render({"replicaCount": 1}).all("PodDisruptionBudget")


def test_selectors_of_the_server_select_no_other_pod():
    manifests = render({"podLabels": {"app.kubernetes.io/component": "other", "team": "a"}})
    others = [each["spec"]["template"] for each in manifests.all("StatefulSet")]
    others.append(manifests.one("Pod"))
    server = pod_of(manifests)
    for selector in (
        manifests.one("Service", "memory-threadkeep")["spec"]["selector"],
        manifests.one("Deployment")["spec"]["selector"]["matchLabels"],
        manifests.one("PodDisruptionBudget")["spec"]["selector"]["matchLabels"],
        server["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"],
    ):
        assert selects(selector, server["metadata"]["labels"])
        assert not any(selects(selector, pod["metadata"]["labels"]) for pod in others)


def test_network_policies_leave_open_only_what_the_chart_needs():
    elsewhere = {"podSelector": {"matchLabels": {"app": "elsewhere"}}}
    manifests = render(
        {"networkPolicy": {"ingressFrom": [elsewhere], "egress": [{"to": [elsewhere]}]}}
    )
    pods = [each["spec"]["template"] for each in manifests.all("Deployment", "StatefulSet")]
    pods = [pod["metadata"]["labels"] for pod in (*pods, manifests.one("Pod"))]

    def components(peer):
        selector = peer["podSelector"]["matchLabels"]
        return [pod["app.kubernetes.io/component"] for pod in pods if selects(selector, pod)]

    def paths(direction, side):
        return {
            (own, other, port["port"])
            for policy in manifests.all("NetworkPolicy")
            for own in components(policy["spec"])
            for rule in policy["spec"].get(direction, [])
            for peer in rule.get(side, [{"podSelector": {"matchLabels": {}}}])
            for other in components(peer)
            for port in rule["ports"]
            if port["port"] != 53
        }

    assert paths("egress", "to") == {("server", "redis", 6379), ("server", "s3", 8333)}
    assert paths("ingress", "from") == {
        ("server", "test", 7411),
        ("redis", "server", 6379),
        ("s3", "server", 8333),
    }


def test_redis_without_objects_is_tested_without_a_workspace():
    env = render(NO_S3).one("Pod")["spec"]["containers"][0]["env"]
    assert {"name": "WORKSPACES", "value": "false"} in env


def test_no_two_installs_share_a_secret():
    secrets = [secret for _ in range(2) for secret in render().all("Secret")]
    values = [value for secret in secrets for value in secret["data"].values()]
    assert len(set(values)) == len(values) == 14


def test_production_makes_no_secret_and_no_store():
    assert not render({}, *PRODUCTION).all("Secret", "StatefulSet")


def test_the_plain_manifests_are_up_to_date_and_hold_no_secret():
    committed = (ROOT / "deploy/kubernetes.yaml").read_text()
    assert committed == run("scripts/manifests"), "run scripts/manifests >deploy/kubernetes.yaml"
    assert not Manifests(yaml.safe_load_all(committed)).all("Secret")


def test_embeddings_have_a_writable_folder_and_their_key_stays_in_its_secret():
    def variables(manifests):
        maps = [each["data"] for each in manifests.all("ConfigMap")]
        return next(data for data in maps if "THREADKEEP_LISTEN" in data)

    local = variables(render({"embeddings": {"source": "local"}}))
    assert (local["THREADKEEP_EMBEDDINGS"], local["THREADKEEP_MODELS_DIR"]) == (
        "local",
        "/tmp/models",
    )
    remote = {"source": "http://ollama:11434/v1", "model": "m", "existingSecret": "mine"}
    manifests = render({"embeddings": remote})
    pod = pod_of(manifests)["spec"]
    (mount,) = (m for m in pod["containers"][0]["volumeMounts"] if m["name"] == "embeddings")
    (volume,) = (v for v in pod["volumes"] if v["name"] == "embeddings")
    assert variables(manifests)["THREADKEEP_EMBEDDINGS_KEY_FILE"] == mount["mountPath"] + "/key"
    assert variables(manifests)["THREADKEEP_EMBEDDINGS_MODEL"] == "m"
    assert volume["secret"]["secretName"] == "mine"


@pytest.mark.parametrize(
    ("limit", "bounds"),
    [
        ("1Gi", ["256MiB", "1024", "10000"]),
        ("0.5Gi", ["128MiB", "512", "5000"]),
        ("2G", ["476MiB", "1907", "18623"]),
        (268435456, ["64MiB", "256", "2500"]),
        (None, [None, None, None]),
    ],
)
def test_memory_bounds_follow_the_limit_unless_they_are_set(limit, bounds):
    values = {"resources": {"limits": {"memory": limit}}}
    names = [f"THREADKEEP_{name}" for name in ("SEARCH_CACHE", "MAX_IN_FLIGHT", "MAX_FOLLOWERS")]
    variables = render(values).data("ConfigMap")
    assert list(map(variables.get, names)) == bounds
    assert variables.get("THREADKEEP_MAX_BUFFERED_BYTES") == bounds[0]
    own = render(values | {"settings": {"max-in-flight": 7}})
    assert own.data("ConfigMap")["THREADKEEP_MAX_IN_FLIGHT"] == "7"


def test_an_operators_additions_reach_the_pods_and_no_selector():
    digest = "sha256:" + "0" * 64
    manifests = render(
        {
            "commonLabels": {"team": "a", "app.kubernetes.io/name": "other"},
            "image": {"digest": digest},
            "probes": {"readiness": {"timeoutSeconds": 9}},
            "extraEnvFrom": [{"secretRef": {"name": "more"}}],
            "extraContainers": [{"name": "proxy"}],
        }
    )
    workloads = manifests.all("Deployment", "StatefulSet")
    for each in [*manifests, *(workload["spec"]["template"] for workload in workloads)]:
        assert selects(
            {"team": "a", "app.kubernetes.io/name": "threadkeep"}, each["metadata"]["labels"]
        )
    assert all("team" not in each["spec"]["selector"]["matchLabels"] for each in workloads)
    server, proxy = pod_of(manifests)["spec"]["containers"]
    assert (server["image"], proxy) == (f"threadkeep@{digest}", {"name": "proxy"})
    assert server["envFrom"][0] == {"secretRef": {"name": "more"}}
    probe = server["readinessProbe"]
    assert (probe["timeoutSeconds"], probe["httpGet"]["path"]) == (9, "/readyz")


def test_no_probe_takes_a_bundled_server_out_of_its_service():
    for store in render().all("StatefulSet"):
        (container,) = store["spec"]["template"]["spec"]["containers"]
        assert [field for field in container if field.endswith("Probe")] == ["startupProbe"]


def test_the_prometheus_rule_has_the_alerts_for_its_own_job():
    rule = render({"nameOverride": "own", "prometheusRule": {"enabled": True}}).one(
        "PrometheusRule"
    )
    (ours,) = rule["spec"]["groups"]
    (plain,) = yaml.safe_load((ROOT / "deploy/alerts.yaml").read_text())["groups"]
    assert [each["alert"] for each in ours["rules"]] == [each["alert"] for each in plain["rules"]]
    assert 'absent(up{job="memory-own"})' in ours["rules"][0]["expr"]


def test_the_bundled_store_signs_no_urls_unless_told_to():
    def setting(values):
        return render(values).data("ConfigMap").get("THREADKEEP_NO_SIGNED_URLS")

    assert setting({}) == "true"
    assert setting({"settings": {"no-signed-urls": False}}) == "false"
    assert setting(objects_at("s3://other")) is None
