"""Finds the cases in a folder of either layout."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from quality import casefile, golden
from quality.model import Case, HarnessError

OWN_CASES = Path(__file__).parent / "cases"


def load(folder: Path, patterns: Sequence[str] = ()) -> list[Case]:
    cases = _all(folder)
    if not cases:
        raise HarnessError(f"no cases in {folder}; name a folder of cases or golden comments")
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            raise HarnessError(f"no case matches `{pattern}`; --list shows their names")
    return [case for case in cases if any(fnmatchcase(case.name, it) for it in patterns or ["*"])]


def _all(folder: Path) -> list[Case]:
    for inner in (folder / "offline" / "golden_comments", folder / "golden_comments"):
        if inner.is_dir():
            return _all(inner)
    own = [casefile.read(path) for path in sorted(folder.glob("*.toml"))]
    return own or [case for path in sorted(folder.glob("*.json")) for case in golden.read(path)]
