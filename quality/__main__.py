"""Wires the options to a run, and gives the exit code."""

import functools
import json
import os
import shlex
import shutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from quality import figures, matching, meaning, options, panels, report, suite
from quality.binary import Binary
from quality.fields import Fields
from quality.model import Case, HarnessError, Severity
from quality.trials import Bench


def main() -> int:
    given = options.parse()
    try:
        cases = suite.load(given.folder, given.case)
        if given.list:
            print(report.listing(cases))
            return 0
        return _measure(given, cases)
    except (HarnessError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _measure(given: Namespace, cases: Sequence[Case]) -> int:
    policy = Fields.of_toml(given.policy)
    seated = panels.of_policy(policy, given.reviewer)
    prices = dict(given.price)
    for name in prices:
        if name not in policy.table("agents"):
            raise policy.error(f"--price names `{name}`, which is not an agent here")
    matcher, same = _matcher(given, cases)
    program = shutil.which(given.binary)
    if program is None:
        raise HarnessError(f"cannot find `{given.binary}`; name the rallygate binary with --binary")
    if given.json:
        # Found out before anything is spent.
        given.json.touch()

    binary = Binary(Path(program).absolute(), given.policy.absolute())
    bench = Bench(binary, seated, functools.cache(same), Severity[given.min_severity.upper()])
    with ThreadPoolExecutor(given.jobs) as pool:
        by_case = list(pool.map(bench.try_case, cases))
    totals = [
        figures.add_up(panel, [trials[column] for trials in by_case], prices)
        for column, panel in enumerate(seated)
    ]
    print(report.table(totals, matcher))
    if given.json:
        document = report.document(totals, matcher, given.min_severity)
        given.json.write_text(json.dumps(document, indent=2) + "\n")
    return 1 if any(total.failed.count for total in totals) else 0


def _matcher(given: Namespace, cases: Sequence[Case]) -> tuple[str, matching.Matcher]:
    if command := given.match_command:
        if shutil.which(command[0]) is None:
            raise HarnessError(f"cannot find `{command[0]}`; check --match-command")
        return f"meaning ({shlex.join(command)})", meaning.by_command(command)
    if given.match_url:
        key = os.environ.get(given.match_key_env, "").strip() if given.match_key_env else None
        if key == "":
            raise HarnessError(f"{given.match_key_env} is not set; put the matcher's key in it")
        same = meaning.by_endpoint(given.match_url, given.match_model, key)
        return f"meaning ({given.match_model})", same
    if any(not defect.places for case in cases for defect in case.defects):
        raise HarnessError("these defects have no place; give --match-url or --match-command")
    return "place", matching.by_place


if __name__ == "__main__":
    sys.exit(main())
