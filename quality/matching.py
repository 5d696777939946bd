"""Decides which findings were raised, and which defect each one caught. Pure."""

from collections.abc import Callable, Sequence

from quality.model import Defect, Finding, Review, Score, Severity

Matcher = Callable[[Defect, Finding], bool]

DISMISSED = ("rejected", "duplicate")


def by_place(defect: Defect, finding: Finding) -> bool:
    """Whether the lines that the finding quotes overlap one of the defect's places."""
    last = finding.line + finding.quote.strip().count("\n")
    return any(
        place.path == finding.path and finding.line <= place.last and place.first <= last
        for place in defect.places
    )


def score(defects: Sequence[Defect], review: Review, same: Matcher, floor: Severity) -> Score:
    """Pairs findings with defects one to one, in as many pairs as there can be."""
    raised = tuple(
        finding
        for finding in review.findings
        if finding.state not in DISMISSED and finding.severity >= floor
    )
    fits = [[i for i, finding in enumerate(raised) if same(it, finding)] for it in defects]
    defect_of: dict[int, int] = {}

    def pair(defect: int, tried: set[int]) -> bool:
        for finding in fits[defect]:
            if finding not in tried:
                tried.add(finding)
                if finding not in defect_of or pair(defect_of[finding], tried):
                    defect_of[finding] = defect
                    return True
        return False

    for defect in range(len(defects)):
        pair(defect, set())
    return Score(review.gate, raised, {defect: raised[i] for i, defect in defect_of.items()})
