"""Matching and adding up."""

import unittest

from quality import figures, matching
from quality.figures import Price, Ratio
from quality.model import (
    Case,
    Cost,
    Defect,
    Failure,
    Finding,
    Gate,
    Place,
    PullRequest,
    Review,
    Severity,
    Trial,
)
from quality.panels import Panel


def defect(first, last, **more):
    return Defect("wrong", (Place("a.py", first, last),), **more)


def finding(line, quote="x", state="open", path="a.py", severity=Severity.BLOCKER):
    return Finding(f"F{line}", severity, state, path, line, quote, "title", "body", ("a",))


def score(defects, findings, gate=Gate.CHANGES, floor=Severity.NIT):
    return matching.score(defects, Review(gate, tuple(findings)), matching.by_place, floor)


def trial(defects, outcome):
    case = Case("case", PullRequest("https://example.com/1"), tuple(defects))
    return Trial(case, outcome, Cost(1, 10, 20, 30), 1.5)


class Matching(unittest.TestCase):
    def test_a_finding_must_overlap_the_place(self):
        hits = [line for line in range(9) if matching.by_place(defect(4, 5), finding(line))]
        self.assertEqual(hits, [4, 5])
        self.assertTrue(matching.by_place(defect(4, 5), finding(3, "x\ny")))
        self.assertFalse(matching.by_place(defect(4, 5), finding(3, "x\n")))
        self.assertFalse(matching.by_place(defect(4, 5), finding(4, path="b.py")))

    def test_a_repeat_is_raised_but_catches_nothing(self):
        result = score([defect(4, 5)], [finding(4), finding(5)])
        self.assertEqual((len(result.hits), len(result.raised)), (1, 2))

    def test_one_wide_finding_catches_one_defect(self):
        self.assertEqual(len(score([defect(1, 1), defect(2, 2)], [finding(1, "x\ny")]).hits), 1)

    def test_the_order_of_findings_costs_no_hit(self):
        wide, narrow = finding(1, "x\ny"), finding(1)
        for findings in ([wide, narrow], [narrow, wide]):
            self.assertEqual(
                score([defect(1, 1), defect(2, 2)], findings).hits, {0: narrow, 1: wide}
            )

    def test_dismissed_and_lesser_findings_are_not_raised(self):
        findings = [
            finding(1, state="rejected"),
            finding(2, state="duplicate"),
            finding(3, severity=Severity.NIT),
            finding(4, state="deferred", severity=Severity.SHOULD),
        ]
        result = score([defect(1, 3)], findings, floor=Severity.SHOULD)
        self.assertEqual((result.raised, result.hits), ((findings[3],), {}))


class AddingUp(unittest.TestCase):
    def add_up(self, *trials):
        return figures.add_up(Panel(("a",), ()), trials, {})

    def test_a_failure_costs_but_is_neither_a_miss_nor_a_pass(self):
        total = self.add_up(trial([defect(1, 1)], Failure("down")), trial([], Failure("down")))
        self.assertEqual(total.failed, Ratio(2, 2))
        for ratio in (total.precision, total.recall, total.false_alarms, total.gate_right):
            self.assertIsNone(ratio.value)
        self.assertEqual((total.cost, total.seconds), (Cost(2, 20, 40, 60), 3))

    def test_minor_defects_count_for_recall_and_not_for_the_gate(self):
        minor = [defect(1, 1, blocking=False)]
        total = self.add_up(trial(minor, score(minor, [], Gate.APPROVED)))
        self.assertEqual((total.recall, total.gate_right), (Ratio(0, 1), Ratio(0, 0)))

    def test_dollars_are_exact_for_one_price_and_a_range_for_two(self):
        cost = Cost(1, 1_000_000, 2_000_000, 3_000_000)
        prices = {"a": Price(3, 0.5, 10), "b": Price(1, 1, 20)}
        self.assertEqual(figures.dollars(cost, ["a"], prices), (34, 34))
        self.assertEqual(figures.dollars(cost, ["a", "b"], prices), (32, 65))
        self.assertIsNone(figures.dollars(cost, ["a", "unpriced"], prices))
