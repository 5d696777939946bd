"""Measures how many of the lines that a later fix mended are in the first prompt of a review."""

import argparse
import re
import statistics
import sys
from dataclasses import dataclass
from pathlib import Path

from quality.fields import Fields
from quality.model import HarnessError
from quality.stub import Stage, stage

Line = tuple[str, int]


@dataclass(frozen=True)
class Measure:
    mended: int
    in_diff: int
    in_prompt: int
    prompt_bytes: int
    is_revert: bool


def lines_in_prompt(prompt: str) -> set[Line]:
    """The numbered lines of the diff and of definitions, and the listed uses."""
    lines, path = set(), ""
    for text in prompt.split("\n"):
        if heading := re.match(r"=== (.*?)(?: \(.*)?$", text):
            path = heading[1]
        elif use := re.match(r"  (\S+):(\d+): ", text):
            lines.add((use[1], int(use[2])))
        elif re.match(r"[ \d]{4}\d [ +]", text):
            lines.add((path, int(text[:5])))
    return lines


def lines_in_diff(diff: str) -> set[Line]:
    """The lines after the change that git's own diff shows."""
    lines: set[Line] = set()
    path = ""
    for text in diff.split("\n"):
        if text.startswith("+++ b/"):
            path = text.removeprefix("+++ b/")
        elif hunk := re.match(r"@@ \S+ \+(\d+)(?:,(\d+))?", text):
            first = int(hunk[1])
            lines.update((path, number) for number in range(first, first + int(hunk[2] or 1)))
    return lines


def measure(it: Stage, case: Fields) -> Measure:
    cause, by_path = case.get("cause", str), case.get("mended", dict)
    mended = {(path, number) for path, numbers in by_path.items() for number in numbers}
    summaries = case.table("review").tables("summaries")
    prompts = [it.prompts[int(summary.get("text", str))] for summary in summaries]
    shown = {line for prompt in prompts for line in lines_in_prompt(prompt)}
    messages = it.git("show", "--no-patch", "--format=%B", *case.strings("fixes"))
    return Measure(
        mended=len(mended),
        in_diff=len(mended & lines_in_diff(it.git("diff", f"{cause}^", cause))),
        in_prompt=len(mended & shown),
        prompt_bytes=sum(len(prompt.encode()) for prompt in prompts),
        is_revert="This reverts commit" in messages,
    )


def row(name: str, cases: list[Measure]) -> str:
    def shares(found: list[int]) -> str:
        mean = statistics.mean(part / it.mended for part, it in zip(found, cases, strict=True))
        return f"{mean:.1%} | {sum(found) / sum(it.mended for it in cases):.1%}"

    size = statistics.median(it.prompt_bytes for it in cases) / 1000
    diff, prompt = shares([it.in_diff for it in cases]), shares([it.in_prompt for it in cases])
    return f"| {name} | {len(cases)} | {diff} | {prompt} | {size:.1f} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m quality.context", description=__doc__)
    parser.add_argument("binary", type=Path)
    parser.add_argument("repository", type=Path, help="a clone with its whole history")
    parser.add_argument("drill", nargs=argparse.REMAINDER, help="options of `rallygate drill`")
    given = parser.parse_args()
    try:
        with stage(given.binary, given.repository) as it:
            drilled = it.rallygate("drill", *given.drill)
            cases = [measure(it, case) for case in drilled.tables("cases")]
    except (HarnessError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    print("| | cases | diff, mean | diff, pooled | prompt, mean | prompt, pooled | median kB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name, chosen in (("all", cases), ("no reverts", [it for it in cases if not it.is_revert])):
        if chosen:
            print(row(name, chosen))
    return 0


if __name__ == "__main__":
    sys.exit(main())
