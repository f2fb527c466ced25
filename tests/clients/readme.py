"""Runs the README's conversation in one of the packages' languages."""

import subprocess
from pathlib import Path

import httpx2

from servers import DEADLINE_SECONDS

ROOT = Path(__file__).parents[2]


def hold_conversation(language, program, folder, replica):
    sample = (ROOT / "README.md").read_text().split(f"```{language}\n")[1].split("```")[0]
    sample = sample.replace("http://localhost:7411", replica.url)
    printed = subprocess.check_output(
        [*program, sample], cwd=folder, text=True, timeout=DEADLINE_SECONDS
    )
    thread = httpx2.get(f"{replica.url}/v1/threads/{printed.strip()}?user_id=u-17").json()
    assert [turn["content"] for turn in thread["turns"]] == [
        "Why is the build red?",
        "A flaky test.",
    ]
