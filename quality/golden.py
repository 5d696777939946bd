"""Reads the golden comments of withmartian/code-review-benchmark.

A file is a list of pull requests by URL. A comment has a text and a severity, and no place.
"""

import json
from pathlib import Path

from quality.fields import Fields, read_text
from quality.model import Case, Defect, HarnessError, PullRequest

BLOCKS = {"low": False, "medium": False, "high": True, "critical": True}


def read(path: Path) -> list[Case]:
    try:
        pulls = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise HarnessError(f"{path}: not valid JSON: {error}") from error
    if not isinstance(pulls, list):
        raise HarnessError(f"{path}: expected a list of pull requests with golden comments")
    return [
        _case(f"{path.stem}-{number:02}", Fields(pull, f"{path}: pull request {number}"))
        for number, pull in enumerate(pulls, 1)
    ]


def _case(name: str, pull: Fields) -> Case:
    # `original_url` may be a bare commit, and is not always the change that was labelled.
    url = pull.get("url", str)
    if not url.startswith(("https://", "http://")):
        raise pull.error("`url` must be a pull request's web address")
    if pull.raw("comments") is None:
        raise pull.error("`comments` is missing")
    defects = tuple(_defect(comment) for comment in pull.tables("comments"))
    return Case(name, PullRequest(url), defects, pull.get("az_comment", str, ""))


def _defect(comment: Fields) -> Defect:
    severity = comment.get("severity", str).lower()
    if severity not in BLOCKS:
        raise comment.error(f"`severity` must be one of {', '.join(BLOCKS)}")
    return Defect(comment.get("comment", str), blocking=BLOCKS[severity])
