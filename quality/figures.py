"""Adds a panel's trials up. Pure."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from quality.model import Case, Cost, Gate, Kind, Score, Trial
from quality.panels import Panel


@dataclass(frozen=True)
class Ratio:
    count: int
    of: int

    @staticmethod
    def among(facts: Iterable[bool]) -> "Ratio":
        known = list(facts)
        return Ratio(sum(known), len(known))

    @property
    def value(self) -> float | None:
        return self.count / self.of if self.of else None


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    cached: float
    output: float


@dataclass(frozen=True)
class Figures:
    """A failed trial counts in `failed`, `seconds`, `cost` and `dollars`, and in nothing else."""

    panel: Panel
    trials: Sequence[Trial]
    failed: Ratio
    precision: Ratio
    recall: Ratio
    recall_by: Mapping[str, Ratio]
    false_alarms: Ratio
    gate_right: Ratio
    seconds: float
    cost: Cost
    dollars: tuple[float, float] | None


def expected_gate(case: Case) -> Gate | None:
    """None where all defects are minor, so that either answer is fair."""
    if not case.defects:
        return Gate.APPROVED
    return Gate.CHANGES if any(defect.blocking for defect in case.defects) else None


def add_up(panel: Panel, trials: Sequence[Trial], prices: Mapping[str, Price]) -> Figures:
    scored = [(it.case, it.outcome) for it in trials if isinstance(it.outcome, Score)]
    caught = [(it, i in score.hits) for case, score in scored for i, it in enumerate(case.defects)]
    recall = Ratio.among(hit for _, hit in caught)
    by_kind = {
        kind.value: Ratio.among(hit for defect, hit in caught if defect.kind is kind)
        for kind in Kind
    }
    outside = Ratio.among(hit for defect, hit in caught if defect.needs)
    cost = sum((trial.cost for trial in trials), Cost())
    return Figures(
        panel=panel,
        trials=trials,
        failed=Ratio(len(trials) - len(scored), len(trials)),
        precision=Ratio(recall.count, sum(len(score.raised) for _, score in scored)),
        recall=recall,
        recall_by={**by_kind, "outsideDiff": outside},
        false_alarms=Ratio.among(bool(score.raised) for case, score in scored if not case.defects),
        gate_right=Ratio.among(
            score.gate is expected_gate(case) for case, score in scored if expected_gate(case)
        ),
        seconds=sum(trial.seconds for trial in trials),
        cost=cost,
        dollars=dollars(cost, panel.metered, prices),
    )


def dollars(
    cost: Cost, metered: Sequence[str], prices: Mapping[str, Price]
) -> tuple[float, float] | None:
    """The least and the most that the tokens can have cost: rallygate pools a panel's tokens."""
    if not metered or any(name not in prices for name in metered):
        return None
    paid = [prices[name] for name in metered]
    charges = [
        [cost.input * price.input / 1e6 for price in paid],
        [cost.cached * price.cached / 1e6 for price in paid],
        [cost.output * price.output / 1e6 for price in paid],
    ]
    return sum(min(it) for it in charges), sum(max(it) for it in charges)
