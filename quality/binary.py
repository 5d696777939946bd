"""Runs `rallygate review`, and reads what it prints."""

import json
import os
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from quality.fields import Fields
from quality.model import Cost, Failure, Finding, Gate, HarnessError, Review, Severity

BAD_USAGE = 2
# These would point the binary at another repository than the case's.
REDIRECTS = ("RALLYGATE_REPO", "RALLYGATE_FORGE", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


@dataclass(frozen=True)
class Binary:
    program: Path
    policy: Path

    def review(
        self, target: Sequence[str], seats: Sequence[str], folder: Path
    ) -> tuple[Review | Failure, Cost]:
        # Named seats are all required, so that the failure of a bonus seat shows too.
        options = ["--policy", str(self.policy), "--json", f"--reviewer={','.join(seats)}"]
        done = subprocess.run(
            [str(self.program), "review", *target, *options],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in REDIRECTS},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
        return interpret(done.returncode, done.stdout, done.stderr)


def interpret(code: int, stdout: str, stderr: str) -> tuple[Review | Failure, Cost]:
    last_words = f"rallygate exited with {code}: {stderr.strip()[-400:]}"
    if code == BAD_USAGE:
        raise HarnessError(last_words)
    try:
        results = Fields(json.loads(stdout), "rallygate's output").tables("results")
        if len(results) != 1:
            return Failure(last_words), Cost()
        result = results[0]
        keys = ("calls", "inputTokens", "cachedTokens", "outputTokens")
        cost = Cost(*(result.table("cost").get(key, int, 0) for key in keys))
        gate = Gate(result.get("state", str))
        if code != 0 or gate is Gate.UNKNOWN or result.strings("pendingRequired"):
            return Failure(" ".join(result.strings("reasons")) or last_words), cost
        return Review(gate, tuple(_finding(it) for it in result.tables("findings"))), cost
    except (ValueError, KeyError, HarnessError) as error:
        return Failure(f"{last_words} (its output is not a review: {error})"), Cost()


def _finding(finding: Fields) -> Finding:
    return Finding(
        id=finding.get("id", str),
        severity=Severity[finding.get("severity", str).upper()],
        state=finding.get("state", str),
        path=finding.get("path", str),
        line=finding.get("line", int, 0),
        quote=finding.get("quote", str, ""),
        title=finding.get("title", str),
        body=finding.get("body", str, ""),
        reviewers=finding.strings("reviewers"),
    )
