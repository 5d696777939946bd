"""Words the figures as a table and as JSON. Pure."""

from collections.abc import Sequence
from dataclasses import asdict

from quality.figures import Figures, Ratio, expected_gate
from quality.model import Case, Cost, Failure, Finding, Trial

HEADINGS = (
    "panel",
    "failed",
    "precision",
    "recall",
    "false alarms",
    "gate right",
    "seconds",
    "calls",
    "tokens in/cached/out",
    "dollars",
)


def table(panels: Sequence[Figures], matcher: str) -> str:
    failures = [
        f"FAILED {figures.panel.name} on {trial.case.name}: {trial.outcome.reason}"
        for figures in panels
        for trial in figures.trials
        if isinstance(trial.outcome, Failure)
    ]
    if failures:
        failures.append("Failed cases are left out of precision, recall, false alarms and gate.")
    rows = _columns([HEADINGS, *map(_row, panels)])
    return "\n".join([*rows, "", f"Findings were matched by {matcher}.", *failures])


def listing(cases: Sequence[Case]) -> str:
    rows = [(case.name, str(len(case.defects)), case.note) for case in cases]
    clean = sum(not case.defects for case in cases)
    defects = [defect for case in cases for defect in case.defects]
    total = (
        f"cases: {len(cases)} ({clean} clean); "
        f"defects: {len(defects)} ({sum(it.blocking for it in defects)} blocking, "
        f"{sum(not it.places for it in defects)} without a place)"
    )
    return "\n".join([*_columns([("case", "defects", "note"), *rows]), "", total])


def document(panels: Sequence[Figures], matcher: str, floor: str) -> dict[str, object]:
    return {"v": 1, "matcher": matcher, "minSeverity": floor, "panels": [*map(_panel, panels)]}


def _columns(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _row(figures: Figures) -> list[str]:
    ratios = (figures.precision, figures.recall, figures.false_alarms, figures.gate_right)
    cost = figures.cost
    return [
        figures.panel.name,
        f"{figures.failed.count}/{figures.failed.of}",
        *("-" if it.value is None else f"{it.value:.0%} ({it.count}/{it.of})" for it in ratios),
        f"{figures.seconds:.1f}",
        str(cost.calls),
        f"{cost.input}/{cost.cached}/{cost.output}",
        " to ".join(dict.fromkeys(f"{end:.3f}" for end in figures.dollars or ())) or "-",
    ]


def _panel(figures: Figures) -> dict[str, object]:
    dollars = figures.dollars
    return {
        "seats": figures.panel.seats,
        "failed": _ratio(figures.failed),
        "precision": _ratio(figures.precision),
        "recall": _ratio(figures.recall),
        "recallBy": {name: _ratio(ratio) for name, ratio in figures.recall_by.items()},
        "falseAlarms": _ratio(figures.false_alarms),
        "gateRight": _ratio(figures.gate_right),
        "seconds": round(figures.seconds, 3),
        "cost": _cost(figures.cost),
        "dollars": dollars and {"least": dollars[0], "most": dollars[1]},
        "cases": [_trial(trial) for trial in figures.trials],
    }


def _ratio(ratio: Ratio) -> dict[str, object]:
    return {"count": ratio.count, "of": ratio.of, "value": ratio.value}


def _cost(cost: Cost) -> dict[str, int]:
    return {
        "calls": cost.calls,
        "inputTokens": cost.input,
        "cachedTokens": cost.cached,
        "outputTokens": cost.output,
    }


def _trial(trial: Trial) -> dict[str, object]:
    case, outcome = trial.case, trial.outcome
    spent = {"name": case.name, "seconds": round(trial.seconds, 3), "cost": _cost(trial.cost)}
    if isinstance(outcome, Failure):
        return {**spent, "failure": outcome.reason}
    return {
        **spent,
        "gate": outcome.gate,
        "expectedGate": expected_gate(case),
        "defects": [
            {"summary": it.summary, "caughtBy": outcome.hits[i].id if i in outcome.hits else None}
            for i, it in enumerate(case.defects)
        ],
        "raised": [_finding(finding) for finding in outcome.raised],
    }


def _finding(finding: Finding) -> dict[str, object]:
    return {**asdict(finding), "severity": finding.severity.name.lower()}
