"""A scratch folder, and the harness run as a user runs it."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
BINARY = os.environ.get("RALLYGATE_TEST_BINARY") or TARGET / "debug" / "rallygate"


class Scratch(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def harness(self, *arguments, binary=BINARY, **variables):
        output = self.folder / "figures.out"
        options = ["--binary", binary, "--json", output, *arguments]
        done = subprocess.run(
            [sys.executable, "-m", "quality", *options],
            cwd=ROOT,
            env={"PATH": os.environ["PATH"], "HOME": str(self.folder), **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        written = output.read_text() if output.exists() else ""
        return done, json.loads(written)["panels"] if written else None


def counts(panel, *names):
    return [(panel[name]["count"], panel[name]["of"]) for name in names]
