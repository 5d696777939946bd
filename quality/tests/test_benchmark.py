"""The public benchmark's layout, and matching by meaning. A script stands in for rallygate."""

import json
import shlex
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from quality import suite
from quality.tests.support import Scratch, counts

URL = "https://example.com/acme/app/pull/7"
PULL = {
    "pr_title": "Add a cache",
    "url": URL,
    "original_url": "https://example.com/acme/app/commit/abc",
    "az_comment": "made of two changes",
    "comments": [
        {"comment": "The cache is stale after a write", "severity": "High"},
        {"comment": "A name is misspelt", "severity": "Low"},
    ],
}
FINDING = {"id": "F1", "severity": "blocker", "state": "open", "path": "a", "title": "Not evicted"}
COST = {"calls": 2, "inputTokens": 1_000_000, "cachedTokens": 500_000, "outputTokens": 100_000}
OUTPUT = {"results": [{"state": "CHANGES", "findings": [FINDING], "cost": COST}]}


class Benchmark(Scratch):
    def setUp(self):
        super().setUp()
        self.write("offline/golden_comments/app.json", json.dumps([PULL]))
        self.write("offline/pyproject.toml", "")
        self.policy = self.write("policy.toml", '[agents.a]\napi = "openai"\nmodel = "m"')
        script = f"#!/bin/sh\n[ \"$1 $2\" = 'review {URL}' ] && echo '{json.dumps(OUTPUT)}'"
        self.binary = self.write("rallygate", script)
        self.binary.chmod(0o755)

    def measure(self, *arguments, **variables):
        options = [self.folder, "--policy", self.policy, *arguments]
        return self.harness(*options, binary=self.binary, **variables)

    def test_it_is_read_from_any_of_its_folders(self):
        for inner in ("", "offline", "offline/golden_comments"):
            [case] = suite.load(self.folder / inner)
            self.assertEqual((case.name, case.change.url), ("app-01", URL))
            self.assertEqual([it.blocking for it in case.defects], [True, False])

    def test_comments_without_a_place_need_a_matcher(self):
        done, _ = self.measure()
        self.assertEqual(done.returncode, 2)
        self.assertIn("give --match-url or --match-command", done.stderr)

    def test_a_command_matches_by_meaning(self):
        script = """grep -q 'stale.*evicted' && same=true; echo "{\\"same\\": ${same:-false}}" """
        command = shlex.join(["sh", "-c", script])
        done, [panel] = self.measure("--match-command", command, "--price", "a=3,1,10")
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertEqual(counts(panel, "precision", "recall"), [(1, 1), (1, 2)])
        self.assertEqual((panel["cost"], panel["dollars"]), (COST, {"least": 4.5, "most": 4.5}))

    def test_a_matcher_that_fails_is_not_a_miss(self):
        for command in ("false", "echo maybe", """echo '{"same": "no"}'"""):
            done, [panel] = self.measure("--match-command", command)
            self.assertEqual(done.returncode, 1)
            self.assertEqual(counts(panel, "failed", "recall"), [(1, 1), (0, 0)])

    def test_an_endpoint_matches_by_meaning(self):
        asked = []

        class Model(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                asked.append((self.path, self.headers["Authorization"], body["model"]))
                answer = json.dumps({"same": "stale" in body["messages"][-1]["content"]})
                reply = {"choices": [{"message": {"content": f"```json\n{answer}\n```"}}]}
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps(reply).encode())

            def log_message(self, *_):
                pass

        server = self.enterContext(HTTPServer(("127.0.0.1", 0), Model))
        threading.Thread(target=server.serve_forever).start()
        self.addCleanup(server.shutdown)
        url = f"http://127.0.0.1:{server.server_port}/v1"
        options = ["--match-url", url, "--match-model", "m", "--match-key-env", "KEY"]
        _, [panel] = self.measure(*options, KEY="dummy")
        self.assertEqual(counts(panel, "precision", "recall"), [(1, 1), (1, 2)])
        self.assertEqual(asked, [("/v1/chat/completions", "Bearer dummy", "m")] * 2)
