"""Which lines count as shown."""

import unittest

from quality.context import lines_in_diff, lines_in_prompt


class ShownLines(unittest.TestCase):
    def test_a_prompt_shows_its_numbered_lines_and_its_listed_uses(self):
        prompt = (
            "=== a.c (modified)\n@@ f()\n    7   x\n      - gone\n    8 + y\n"
            "`f`, edited in a.c: 1 use outside the diff\n  b.c:12: f();  [in g]\n"
            "=== c.h\n    3   int h();\n"
        )
        self.assertEqual(lines_in_prompt(prompt), {("a.c", 7), ("a.c", 8), ("b.c", 12), ("c.h", 3)})

    def test_a_diff_shows_the_new_side_of_its_hunks(self):
        diff = "--- a/a.c\n+++ b/a.c\n@@ -1,3 +7,2 @@ f()\n@@ -9 +20 @@\n"
        self.assertEqual(lines_in_diff(diff), {("a.c", 7), ("a.c", 8), ("a.c", 20)})
