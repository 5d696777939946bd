//! The OpenAI-compatible path against a real llama.cpp server. `scripts/test-llama` runs it.
//!
//! The model is far too small to review well. This tests the wire, not the verdict.

mod gguf;

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use crate::support::run::{Outcome, wait_until};
use crate::support::world::World;

struct Llama {
    server: Child,
    port: u16,
}

impl Llama {
    fn start() -> Self {
        let path = |name| PathBuf::from(std::env::var_os(name).expect("run scripts/test-llama"));
        let model = gguf::converted(&path("RALLYGATE_TEST_LLAMA_MODEL"));
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let log = tempfile::NamedTempFile::new().unwrap();
        let mut command = Command::new(path("RALLYGATE_TEST_LLAMA_SERVER"));
        command.env_clear().env("OMP_NUM_THREADS", "1").arg("--model").arg(model);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--offline"]);
        command.args(["--threads", "1", "--parallel", "1", "--ctx-size", "4096"]);
        command.args(["--temp", "0", "--repeat-penalty", "1.3"]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().unwrap());
        let mut llama = Self { server: command.spawn().unwrap(), port };
        wait_until("llama.cpp has loaded the model", || {
            let said = std::fs::read_to_string(&log).unwrap();
            assert!(llama.server.try_wait().unwrap().is_none(), "llama.cpp ended:\n{said}");
            said.contains("server is listening")
        });
        llama
    }

    fn review(&self, max_output_tokens: u32, content: &str) -> Outcome {
        let world = World::local();
        world.set_policy(&format!(
            "[review]\nrequired = [\"llama\"]\njudge = false\naxes = [\"standards\"]\n\
             [agents.llama]\napi = \"openai\"\nmodel = \"smollm2\"\n\
             base_url = \"http://127.0.0.1:{}/v1\"\nmax_output_tokens = {max_output_tokens}\n",
            self.port
        ));
        world.try_run(&world.open_pr("Add", &[("add.py", content)]))
    }
}

impl Drop for Llama {
    fn drop(&mut self) {
        if self.server.kill().is_ok() {
            self.server.wait().unwrap();
        }
    }
}

#[test]
#[ignore = "needs llama.cpp and a model; run scripts/test-llama"]
fn a_real_server_gives_a_report_and_its_cut_offs_and_overflows_are_understood() {
    let (llama, change) = (Llama::start(), "def add(a, b):\n    return a - b\n");

    let cut_off = llama.review(4, change).exits(1);
    assert_eq!(cut_off.state(), "PENDING");
    assert!(cut_off.stdout.contains("raise `max_output_tokens`"));

    let whole = llama.review(400, change).exits(0);
    assert_eq!(whole.result()["pendingRequired"], serde_json::json!([]));
    assert_eq!(whole.result()["unreviewed"], serde_json::json!([]));

    let overflow = llama.review(4, &format!("x = {}\n", "1".repeat(4000)));
    assert_eq!(overflow.state(), "PENDING");
    assert!(overflow.stdout.contains("finds the prompt too large"));
}
