"""The harness's command line."""

import argparse
import math
import shlex
from pathlib import Path

from quality.figures import Price
from quality.model import Severity
from quality.suite import OWN_CASES


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m quality",
        description="Measures reviewers on changes with known defects, alone and together.",
    )
    add = parser.add_argument
    add("folder", nargs="?", type=Path, default=OWN_CASES, help="the cases (default: our own)")
    task = parser.add_mutually_exclusive_group(required=True).add_argument
    task("--policy", type=Path, metavar="FILE", help="the policy that defines the agents")
    task("--list", action="store_true", help="check and list the cases, and review nothing")
    add("--reviewer", type=_names, default=[], metavar="A,B", help="default: the policy's seats")
    add("--case", action="append", default=[], metavar="GLOB", help="only these cases")
    add("--binary", default="rallygate", metavar="PATH", help="default: rallygate on PATH")
    add("--jobs", type=int, default=1, metavar="N", help="cases to review at once")
    severities = [severity.name.lower() for severity in Severity]
    add("--min-severity", choices=severities, default="nit", help="leave lesser findings out")
    add(
        "--price",
        type=_price,
        action="append",
        default=[],
        metavar="AGENT=IN,CACHED,OUT",
        help="dollars for a million tokens",
    )
    add("--json", type=Path, metavar="FILE", help="also write the figures and each case as JSON")
    matcher = parser.add_mutually_exclusive_group().add_argument
    matcher("--match-command", type=shlex.split, metavar="COMMAND", help="match by meaning")
    matcher("--match-url", metavar="URL", help="match by meaning, at an OpenAI-compatible /v1")
    add("--match-model", metavar="MODEL", help="the model to ask at --match-url")
    add("--match-key-env", metavar="NAME", help="the variable with the key for --match-url")

    options = parser.parse_args()
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if bool(options.match_url) != bool(options.match_model):
        parser.error("--match-url and --match-model go together")
    if options.match_url and not options.match_url.startswith(("http://", "https://")):
        parser.error("--match-url must start with http:// or https://")
    return options


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _price(text: str) -> tuple[str, Price]:
    name, _, rest = text.partition("=")
    try:
        amounts = [float(amount) for amount in rest.split(",")]
    except ValueError:
        amounts = []
    if len(amounts) != 3 or not all(0 <= amount < math.inf for amount in amounts):
        raise argparse.ArgumentTypeError(f"`{text}` is not a price such as claude=3,0.3,15")
    return name, Price(*amounts)
