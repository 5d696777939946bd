"""Has every panel review one case, and scores each review."""

import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from quality import matching, scratch
from quality.binary import Binary
from quality.model import Case, Failure, Review, Score, Severity, Trees, Trial, TrialError
from quality.panels import Panel


@dataclass(frozen=True)
class Bench:
    binary: Binary
    panels: Sequence[Panel]
    same: matching.Matcher
    floor: Severity

    def try_case(self, case: Case) -> list[Trial]:
        """One trial for each panel, in their order."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name) / "project"
            folder.mkdir()
            if isinstance(case.change, Trees):
                scratch.build(folder, case.change)
                target = [scratch.BRANCH, "--repo", str(folder)]
            else:
                target = [case.change.url]
            return [self._trial(case, panel, target, folder) for panel in self.panels]

    def _trial(self, case: Case, panel: Panel, target: Sequence[str], folder: Path) -> Trial:
        started = time.monotonic()
        review, cost = self.binary.review(target, panel.seats, folder)
        seconds = time.monotonic() - started
        outcome = self._score(case, review)
        news = "failed" if isinstance(outcome, Failure) else f"{len(outcome.raised)} raised"
        sys.stderr.write(f"{case.name}: {panel.name}: {news}\n")
        return Trial(case, outcome, cost, seconds)

    def _score(self, case: Case, review: Review | Failure) -> Score | Failure:
        if isinstance(review, Failure):
            return review
        try:
            return matching.score(case.defects, review, self.same, self.floor)
        except TrialError as error:
            return Failure(str(error))
