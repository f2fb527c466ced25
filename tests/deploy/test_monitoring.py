"""The alert rules and the dashboard, against a real server and a real Prometheus."""

import json
import re
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
import yaml

from client import Client, status_of
from processes import ROOT, Process, free_port, run, wait_until

ALERTS = ROOT / "deploy/alerts.yaml"
CASES = ROOT / "tests/deploy/alert_cases.yaml"
RULES = yaml.safe_load(ALERTS.read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((ROOT / "deploy/dashboard.json").read_text())
QUERIES = [target["expr"] for panel in DASHBOARD["panels"] for target in panel["targets"]]
VARIABLES = {"$namespace": ".*", "$job": ".*", "$__rate_interval": "5m"}


@pytest.fixture(scope="module")
def server(binary, tmp_path_factory):
    """A server that has been asked for one of everything."""
    folder, port = tmp_path_factory.mktemp("server"), free_port()
    keys = folder / "keys.json"
    key = run(binary, "keys", "add", "--keys-file", keys, "--tenant=acme").strip()
    command = [binary, "serve", f"--listen=127.0.0.1:{port}", "--data-dir=.", "--keys-file", keys]
    with Process(command, folder) as process:
        process.wait_until(lambda: status_of(port, "/readyz") == 200, "it is ready")
        with Client(port, key) as client:
            client.call("POST", "/v1/threads")
            assert client.send("GET", "/v1/threads?limit=0")[0] == 400
            session = "/v1/sessions/" + client.call("POST", "/v1/sessions")["session_id"]
            client.call("PUT", f"{session}/artifacts/a", "text")
            client.call("POST", f"{session}/close")

            def scrape_after_a_job():
                text = client.send("GET", "/metrics")[1]
                return "threadkeep_jobs_total{" in text and text

            scrape = process.wait_until(scrape_after_a_job, "a job has run")
        yield SimpleNamespace(port=port, key=key, keys=keys, scrape=scrape)


@pytest.fixture(scope="module")
def prometheus(server, tmp_path_factory):
    """Yields a function that calls its API."""
    folder, port = tmp_path_factory.mktemp("prometheus"), free_port()
    job = {"job_name": "threadkeep", "authorization": {"credentials": server.key}}
    job["static_configs"] = [{"targets": [f"127.0.0.1:{server.port}"]}]
    config = {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
    config |= {"rule_files": [str(ALERTS)], "scrape_configs": [job]}
    (folder / "config.yaml").write_text(json.dumps(config))
    command = ["prometheus", "--config.file=config.yaml", "--storage.tsdb.path=data"]

    def ask(what, **parameters):
        with Client(port) as client:
            return client.call("GET", f"/api/v1/{what}?{urlencode(parameters)}")["data"]

    with Process([*command, f"--web.listen-address=127.0.0.1:{port}"], folder) as process:
        process.wait_until(lambda: status_of(port, "/-/ready") == 200, "it is ready")
        yield ask


def test_promtool_accepts_the_rules():
    assert f"SUCCESS: {len(RULES)} rules found" in run("promtool", "check", "rules", ALERTS)


def test_each_alert_fires_in_its_case_and_none_on_a_healthy_server():
    assert "SUCCESS" in run("promtool", "test", "rules", CASES)
    assert set(re.findall(r'alertname="(\w+)"', CASES.read_text())) == {r["alert"] for r in RULES}


def test_each_alert_is_explained():
    page = (ROOT / "docs/production.md").read_text()
    assert re.findall(r"^\| `(Threadkeep\w+)`", page, re.MULTILINE) == [r["alert"] for r in RULES]


def test_every_metric_and_label_is_in_a_real_scrape(server):
    labels = {}
    for name, pairs in re.findall(r"^(threadkeep_\w+)(\S*) ", server.scrape, re.MULTILINE):
        labels.setdefault(name, {"namespace", "job", "instance"}).update(
            re.findall(r"(\w+)=", pairs)
        )
    expressions = QUERIES + [rule["expr"] for rule in RULES]
    expressions += [variable["query"] for variable in DASHBOARD["templating"]["list"]]
    for expression in expressions:
        for name, matchers in re.findall(r"(threadkeep_\w+)(\{.*?\})?", expression):
            assert name in labels
            groups = ",".join(re.findall(r"by \((.*?)\)", expression))
            used = re.findall(r"(\w+)[=!]", matchers) + re.findall(r"\w+", groups)
            assert set(used) <= labels[name], expression
    assert 'door="probes"' in server.scrape


def test_every_code_in_the_alerts_is_one_that_the_server_describes(server):
    with Client(server.port, server.key) as client:
        description = client.send("GET", "/openapi.json")[1]
    codes = "|".join(re.findall(r'code=~?"(.*?)"', ALERTS.read_text())).split("|")
    assert len(set(codes)) == 4
    for code in codes:
        assert re.search(rf'["`]{code}["`]', description), code


def test_every_query_of_the_dashboard_has_data(prometheus):
    for query in QUERIES:
        query = re.sub(r"\$\w+", lambda found: VARIABLES[found[0]], query)
        wait_until(lambda query=query: prometheus("query", query=query)["result"], query)


def test_a_broken_keys_file_raises_its_alert(server, prometheus):
    def raised():
        return [alert["labels"]["alertname"] for alert in prometheus("alerts")["alerts"]]

    assert "ThreadkeepKeysFileStale" not in raised()
    server.keys.write_text("{")
    wait_until(lambda: "ThreadkeepKeysFileStale" in raised(), "the alert is pending")
