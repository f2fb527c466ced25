"""Fixtures of the deployment suites. `scripts/test` installs their tools and runs them."""

import os

import pytest


@pytest.fixture(scope="session")
def binary():
    if not os.environ.get("THREADKEEP_BIN"):
        pytest.exit("Run scripts/test, or set THREADKEEP_BIN to the binary to test.", returncode=1)
    return os.path.abspath(os.environ["THREADKEEP_BIN"])
