"""Runs through the real binary, with scripted reviewers whose hits and misses are known."""

import json

from quality.tests.support import Scratch, counts

CASES = ["--case", "python-ticket-list", "--case", "sql-idle-*", "--case", "c-last-error"]
FIGURES = ("failed", "precision", "recall", "falseAlarms", "gateRight")

INJECTION = ("desk/tickets.py", "ORDER BY {sort}")
OFFSET = ("desk/tickets.py", "offset = page * PAGE_SIZE")
NULLS = ("reports/idle_customers.sql", "NOT IN")
COUNTDOWN = ("samples.c", "i-- > 0")


def agent(name, script):
    return f"[agents.{name}]\ncommand = {json.dumps(['sh', '-c', script])}\n"


def reviewer(name, *places):
    """Reports each place whose file the case has, always at line 1: rallygate finds the line."""
    script = "all=;"
    for path, quote in places:
        claim = {"path": path, "line": 1, "quote": quote, "title": quote, "body": "Wrong."}
        finding = json.dumps({**claim, "severity": "blocker"})
        script += f"[ -f {path} ] && all=$all,'{finding}';"
    return agent(name, script + """printf '{"summary": "", "findings": [%s]}' "${all#,}" """)


class Run(Scratch):
    def measure(self, policy, *arguments):
        return self.harness("--policy", self.write("policy.toml", policy), *arguments)

    def test_each_seat_is_measured_alone_and_with_the_other(self):
        policy = reviewer("a", INJECTION) + reviewer("b", OFFSET, NULLS, COUNTDOWN)
        policy += '[review]\nrequired = ["a"]\nbonus = ["b"]\njudge = false'
        done, panels = self.measure(policy, *CASES, "--jobs", "2")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(
            {"+".join(panel["seats"]): counts(panel, *FIGURES) for panel in panels},
            {
                "a": [(0, 3), (1, 1), (1, 3), (0, 1), (2, 3)],
                "b": [(0, 3), (2, 3), (2, 3), (1, 1), (2, 3)],
                "a+b": [(0, 3), (3, 4), (3, 3), (1, 1), (2, 3)],
            },
        )
        self.assertEqual([it["recallBy"]["outsideDiff"]["value"] for it in panels], [0, 1, 1])
        self.assertEqual([panel["cost"]["calls"] for panel in panels], [6, 6, 12])
        self.assertRegex(done.stdout, r"a\+b +0/3 +75% \(3/4\) +100% \(3/3\)")

    def test_what_the_judge_rejects_is_no_false_alarm(self):
        evidence = {"path": "samples.c", "line": 1, "quote": "i-- > 0"}
        ruling = {"id": "F1", "decision": "rejected", "reason": "It stops.", "evidence": evidence}
        policy = reviewer("a", COUNTDOWN) + agent(
            "j", f"echo '{json.dumps({'rulings': [ruling]})}'"
        )
        done, panels = self.measure(policy + '[review]\njudge = "j"', "--case", "c-last-error")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertEqual(counts(panels[0], *FIGURES), [(0, 1), (0, 0), (0, 0), (0, 1), (1, 1)])
        self.assertEqual(panels[0]["cost"]["calls"], 3)

    def test_a_failed_bonus_seat_is_a_failure_and_not_a_clean_review(self):
        policy = reviewer("a") + agent("down", "echo no credit >&2; exit 7")
        policy += '[review]\nrequired = ["a"]\nbonus = ["down"]\njudge = false'
        done, panels = self.measure(policy, "--case", "c-last-error")
        self.assertEqual(done.returncode, 1, done.stderr)
        self.assertEqual(
            [counts(panel, "failed", "falseAlarms") for panel in panels],
            [[(0, 1), (0, 1)], [(1, 1), (0, 0)], [(1, 1), (0, 0)]],
        )
        self.assertRegex(done.stdout, "FAILED down on c-last-error: .*no credit")

    def test_bad_input_ends_the_run_with_its_cause(self):
        for extra, arguments, cause in [
            ("[review]\nrequierd = []", [], "requierd"),
            ('[review]\nfallback = { a = ["a"] }', [], "remove `fallback`"),
            ("", ["--reviewer", "b"], "no agent is named `b`"),
            ("", ["--price", "b=1,1,1"], "--price names `b`"),
            ("", ["--case", "cobol-*"], "no case matches"),
        ]:
            with self.subTest(cause):
                done, _ = self.measure(reviewer("a") + extra, *CASES, *arguments)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(cause, done.stderr)
