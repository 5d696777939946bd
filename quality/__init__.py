"""Measures a panel of reviewers on changes with known defects. See docs/quality.md."""

import sys

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("error: the quality harness needs Python 3.11 or later")
