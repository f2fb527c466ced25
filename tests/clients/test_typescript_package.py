"""The TypeScript package: its own tests, and its tarball."""

import os
import subprocess

from readme import ROOT, hold_conversation

PACKAGE = ROOT / "clients/typescript"


def test_its_own_tests_pass(start_replica):
    variables = os.environ | {"THREADKEEP_URL": f"{start_replica().url},{start_replica().url}"}
    tests = sorted(PACKAGE.glob("test/*.test.ts"))
    assert tests
    subprocess.run(
        ["node", "--test", "--test-timeout=120000", *tests], env=variables, check=True, timeout=300
    )


def test_its_tarball_installs_alone_and_holds_the_readmes_conversation(replica, tmp_path):
    subprocess.run(["npm", "pack", "--pack-destination", tmp_path], cwd=PACKAGE, check=True)
    (tarball,) = tmp_path.glob("*.tgz")
    (tmp_path / "package.json").write_text("{}")
    subprocess.run(["npm", "install", "--offline", "--no-audit", tarball], cwd=tmp_path, check=True)
    assert [found.name for found in tmp_path.glob("node_modules/[!.]*")] == ["threadkeep"]
    hold_conversation("js", ["node", "--input-type=module", "--eval"], tmp_path, replica)
