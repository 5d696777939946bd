//! The OpenAI-compatible path against a real llama.cpp server. `scripts/test-llama` runs it.
//!
//! The model is far too small to review well. This tests the wire, not the verdict.

mod gguf;

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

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
        command.args(["--temp", "0"]);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.reopen().unwrap());
        let mut llama = Self { server: command.spawn().unwrap(), port };
        wait_until("llama.cpp has loaded the model", || {
            let said = std::fs::read_to_string(&log).unwrap();
            assert!(llama.server.try_wait().unwrap().is_none(), "llama.cpp ended:\n{said}");
            said.contains("server is listening")
        });
        llama
    }

    fn url(&self) -> String {
        format!("http://127.0.0.1:{}", self.port)
    }

    /// Left alone, this model rambles for minutes, and llama.cpp takes a bias only in a request. So
    /// this relay adds one towards the shortest answer that the schema allows, and changes nothing else.
    fn hurried(&self) -> mockito::ServerGuard {
        // Losing this race means that another test has installed the same provider.
        #[expect(deprecated, reason = "the binary uses the same provider")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let (mut relay, url) = (mockito::Server::new(), self.url());
        let pass_on = move |request: &mockito::Request| {
            let mut body: Value = serde_json::from_slice(request.body().unwrap()).unwrap();
            body["logit_bias"] = json!([["\"", 100], ["[", 50], ["]", 50], ["}", 50]]);
            let url = format!("{url}{}", request.path());
            let ask = move || {
                let client =
                    reqwest::blocking::Client::builder().no_proxy().timeout(None).build()?;
                client.post(url).json(&body).send()?.error_for_status()?.bytes()
            };
            std::thread::spawn(ask).join().unwrap().unwrap().to_vec()
        };
        relay.mock("POST", mockito::Matcher::Any).with_body_from_request(pass_on).create();
        relay
    }
}

/// Without tools, so that the server enforces the schema from the first request.
fn review(url: &str, max_output_tokens: u32, content: &str) -> Outcome {
    let world = World::local();
    world.set_policy(&format!(
        "[review]\nrequired = [\"llama\"]\njudge = false\naxes = [\"standards\"]\n\
         [agents.llama]\napi = \"openai\"\nmodel = \"smollm2\"\n\
         base_url = \"{url}/v1\"\nmax_output_tokens = {max_output_tokens}\ntools = false\n"
    ));
    let pull = world.open_pr("Add", &[("add.py", content)]);
    let mut running = world.rallygate(&["run", "--json", &pull.target()]).spawn();
    // One thread may need longer than the harness waits. The agent's own timeout bounds this.
    running.child.wait().unwrap();
    running.finish()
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
fn a_real_server_gives_a_report_and_its_cut_off_is_understood() {
    let (llama, change) = (Llama::start(), "def add(a, b):\n    return a - b\n");

    let cut_off = review(&llama.url(), 4, change).exits(1);
    assert_eq!(cut_off.state(), "PENDING");
    assert!(cut_off.stdout.contains("raise `max_output_tokens`"));

    let relay = llama.hurried();
    let whole = review(&relay.url(), 40, change).exits(0);
    assert_eq!(whole.state(), "APPROVED");
}
