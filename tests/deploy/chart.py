"""Renders the chart, and looks into the result."""

import base64
import json

import yaml

from processes import ROOT, attempt

CHART = ROOT / "helm/threadkeep"
PRODUCTION = ("--values", CHART / "values-production.yaml")
NO_REDIS = {"redis": {"bundled": {"enabled": False}}}
NO_S3 = {"objects": {"bundled": {"enabled": False}}}
ONE_WITH_A_VOLUME = {"replicaCount": 1, "persistence": {"enabled": True}}
EMBEDDED = NO_REDIS | NO_S3 | ONE_WITH_A_VOLUME


def template(values=None, *options, release="memory", namespace="agents"):
    command = ["helm", "template", release, CHART, "--namespace", namespace, *options]
    return attempt(*command, "--values", "-", stdin=json.dumps(values or {}))


def render(values=None, *options, **names):
    done = template(values, *options, **names)
    assert done.returncode == 0, done.stderr
    return Manifests(yaml.safe_load_all(done.stdout))


def decoded(secret):
    return {name: base64.b64decode(value).decode() for name, value in secret["data"].items()}


def selects(selector, labels):
    return selector.items() <= labels.items()


class Manifests(list):
    def __init__(self, documents):
        super().__init__(filter(None, documents))

    def all(self, *kinds):
        return [resource for resource in self if resource["kind"] in kinds]

    def one(self, kind, name=None):
        found = [each for each in self.all(kind) if name in (None, each["metadata"]["name"])]
        assert len(found) == 1, f"{len(found)} of {kind} {name or ''}"
        return found[0]

    def data(self, kind, name=None):
        resource = self.one(kind, name)
        return decoded(resource) if kind == "Secret" else resource["data"]
