"""Replays a repository's last merges, and counts the passes that expire when the target moves.

Each merge's change is put on the target as it was some commits before, and reviewed there. The
target then moves on to where the merge really found it.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

from quality.model import HarnessError
from quality.stub import Stage, stage

CONFLICT = "does not apply to the earlier target"
STANDS = "the pass stands"
CAUSES = {
    "a new use of": "a new use",
    "which the change edits": "an edited function",
    "which the change uses": "a changed definition",
}


def replay(it: Stage, merge: str, before: str, earlier: str) -> str:
    """What became of one pass, in words."""
    moved = it.run("git", "merge-tree", "--write-tree", f"--merge-base={before}", earlier, merge)
    if moved.returncode != 0:
        return CONFLICT
    head = it.git("commit-tree", "-p", earlier, "-m", "A change", moved.stdout.split()[0])
    it.git("update-ref", f"refs/heads/{merge}", head)
    it.git("update-ref", "refs/heads/main", earlier)
    if it.rallygate("run", merge).tables("results")[0].get("state", str) != "APPROVED":
        return "did not pass"
    it.prompts.clear()
    it.git("update-ref", "refs/heads/main", before)
    it.rallygate("run", merge)
    if not it.prompts:
        return STANDS
    headings = "\n".join(re.findall(r"^=== .*", "\n".join(it.prompts), re.MULTILINE))
    causes = [cause for words, cause in CAUSES.items() if words in headings]
    return f"expired: {' and '.join(causes) or 'other guidance, or another diff'}"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m quality.expiry", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repository", type=Path, help="a clone with its whole history")
    parser.add_argument("--merges", type=int, default=200, metavar="N")
    parser.add_argument("--moves-by", type=int, default=10, metavar="COMMITS")
    given = parser.parse_args()
    try:
        with stage(given.binary, given.repository) as it:
            count = given.merges + given.moves_by + 1
            line = it.git("rev-list", "--first-parent", f"--max-count={count}", "main").split()
            merges = zip(line, line[1:], line[given.moves_by + 1 :], strict=False)
            results = Counter(replay(it, *commits) for commits in merges)
    except (HarnessError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    for result, times in results.most_common():
        print(f"{times:4} {result}")
    expired = sum(times for result, times in results.items() if result.startswith("expired"))
    passes = expired + results[STANDS]
    print(f"{expired} of {passes} passes expired ({expired / max(passes, 1):.1%}), up to {line[0]}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
