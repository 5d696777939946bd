"""Our own cases, and the layout that they are written in."""

import tomllib

from quality import casefile, suite
from quality.model import HarnessError, Kind, Place
from quality.tests.support import Scratch

CASE = """description = "Add"
base = { "a.py" = "one\\ntwo\\n", "old.py" = "" }
edit = [{ path = "a.py", old = "two", new = "three\\nfour" }]
delete = ["old.py"]
defect = [{ path = "a.py", quote = "three\\nfo", summary = "Wrong" }]
"""


class Cases(Scratch):
    def test_the_set_is_as_the_manual_describes_it(self):
        cases = suite.load(suite.OWN_CASES)
        clean = [case for case in cases if not case.defects]
        defects = [defect for case in cases for defect in case.defects]
        self.assertEqual((len(cases), len(clean), len(defects)), (30, 10, 22))
        self.assertEqual([sum(it.kind is kind for it in defects) for kind in Kind], [18, 2, 2])
        self.assertEqual(sum(bool(defect.needs) for defect in defects), 7)
        self.assertEqual([case.name for case in clean if not case.note], [])

    def test_every_labelled_quote_is_at_its_place_in_a_changed_file(self):
        for case in suite.load(suite.OWN_CASES):
            source = (suite.OWN_CASES / f"{case.name}.toml").read_text(encoding="utf-8")
            labels = tomllib.loads(source).get("defect", [])
            for label, defect in zip(labels, case.defects, strict=True):
                for quoted, at in zip([label, *label.get("also", [])], defect.places, strict=True):
                    text = case.change.head[at.path]
                    lines = text.split("\n")[at.first - 1 : at.last]
                    self.assertIn(quoted["quote"], "\n".join(lines), case.name)
                    self.assertNotEqual(text, case.change.base.get(at.path), case.name)

    def test_edits_and_deletions_make_the_head(self):
        case = casefile.read(self.write("case.toml", CASE))
        self.assertEqual(case.change.head, {"a.py": "one\nthree\nfour\n"})
        self.assertEqual(case.defects[0].places, (Place("a.py", 2, 3),))

    def test_a_faulty_case_is_refused_with_its_cause(self):
        for old, new, cause in [
            ('three\\nfo"', 'five"', "defect 1: 'five' occurs 0 times"),
            ('old = "two"', 'old = "o"', "edit 1: 'o' occurs 2 times"),
            ("defect =", "defects =", "unknown key `defects`"),
            ('"old.py" =', '"../old.py" =', "relative path inside"),
            ('"old.py" =', '".git/config" =', "relative path inside"),
            ("summary =", 'needs = ["a.py"], summary =', "not a file outside the diff"),
            ("summary =", 'kind = "style", summary =', "`kind` must be one of"),
            ('"Add"', "3", "`description` must be of type str"),
            ('"Add"', "", "not valid TOML"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(HarnessError, cause):
                casefile.read(self.write("case.toml", CASE.replace(old, new)))
