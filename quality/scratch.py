"""Builds a case's git repository, with nothing in it that names the case or its labels."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from quality.model import HarnessError, Trees

BRANCH = "change"
SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{
        f"GIT_{role}_{key}": value
        for role in ("AUTHOR", "COMMITTER")
        for key, value in (
            ("NAME", "alice"),
            ("EMAIL", "alice@example.com"),
            ("DATE", "2025-01-01T00:00:00Z"),
        )
    },
}


def build(repo: Path, trees: Trees) -> None:
    _git(repo, "init", "--quiet", "--template=", "--initial-branch=main")
    _commit(repo, {}, trees.base, "Start the project")
    _git(repo, "checkout", "--quiet", "-b", BRANCH)
    _commit(repo, trees.base, trees.head, trees.description)


def _commit(repo: Path, before: Mapping[str, str], after: Mapping[str, str], message: str) -> None:
    for path in before.keys() - after.keys():
        (repo / path).unlink()
    for path, text in after.items():
        file = repo / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        file.chmod(0o755 if text.startswith("#!") else 0o644)
    _git(repo, "add", "--all", "--force")
    _git(repo, "-c", "maintenance.auto=false", "commit", "--quiet", "--allow-empty", "-m", message)


def _git(repo: Path, *arguments: str) -> None:
    env = {"PATH": os.environ.get("PATH", os.defpath), **SETTINGS}
    done = subprocess.run(["git", *arguments], cwd=repo, env=env, capture_output=True, check=False)
    if done.returncode != 0:
        raise HarnessError(f"git failed in a scratch repository: {done.stderr.decode().strip()}")
