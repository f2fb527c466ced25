"""The compose file under Docker, with the commands of docs/deploy.md."""

import re
import shutil

import pytest

from chart import CHART
from compose import read_services
from machine import STAND_IN, machine, threadkeep_image
from processes import ROOT, attempt, free_port
from writers import Writers

WHY = "docker inspect -f '{{.Name}} {{json .State}}' $(docker ps -aq); cd /kit; docker compose logs"


def start_docker(guest):
    # Under emulation, runc's own start takes most of the processor.
    guest.start("dockerd", "--add-runtime=crun=/usr/bin/crun", "--default-runtime=crun")
    guest.wait_until(lambda: guest.attempt("docker version").returncode == 0, "Docker is up")


@pytest.fixture(scope="module")
def guest(binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("docker")
    kit = folder / "kit"
    (kit / "deploy").mkdir(parents=True)
    for file in ("docker-compose.yml", "deploy/haproxy.cfg"):
        shutil.copy(ROOT / file, kit / file)
    shutil.copy(shutil.which("docker-compose"), kit)
    threadkeep_image(binary, "local", kit / "local.tar", folder)
    with machine("docker", kit, folder, start_docker, "docker load --input") as guest:
        guest.run("docker load --input /kit/local.tar")
        for image in {service["image"] for service in read_services().values()}:
            if not image.startswith("threadkeep:"):
                guest.run(f"docker tag {STAND_IN} {image}")
        guest.run("mkdir -p .docker/cli-plugins && ln -s /kit/docker-compose .docker/cli-plugins")
        done = guest.attempt("cd /kit && docker compose up --wait")
        assert done.returncode == 0, done.stderr + guest.run(WHY)
        yield guest


@pytest.fixture(scope="module")
def port(guest):
    return guest.tunnel("-L", free_port(), "127.0.0.1:7411")


def test_it_passes_the_charts_test(port):
    env = {"URL": f"http://127.0.0.1:{port}", "KEY": "unused", "WORKSPACES": "true"}
    done = attempt("sh", CHART / "files/test.sh", env=env)
    assert done.stdout == "Continued a thread.\nStored a file.\n", done.stderr


def test_the_rolling_restart_fails_no_request_and_loses_no_turn(guest, port):
    page = (ROOT / "docs/deploy.md").read_text()
    (restart,) = re.findall(r"^for n in .*", page, re.MULTILINE)
    writers, before = Writers(port), set(guest.run("docker ps --quiet").split())
    with writers.writing("The replicas are replaced") as failures:
        guest.run(f"set -e; cd /kit; {restart}")
    assert len(set(guest.run("docker ps --quiet").split()) - before) == 3
    writers.assert_all_are_stored()
    assert not failures
