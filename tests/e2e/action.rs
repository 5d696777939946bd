//! The action: its scripts alone and, on request, the shipped workflows under `act`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::contract::change::{faulty, fix, sound};
use crate::support::forge::{Forge as _, State};
use crate::support::github::{FULL, GitHub};
use crate::support::models::KEY_ENV;
use crate::support::pull::Pull;
use crate::support::server::Server;
use crate::support::world::{PANEL, World};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const TARGETS: [&str; 2] = ["unknown-linux-musl", "apple-darwin"];

/// A copy of the action, as a runner would download it, and a server for its releases.
struct Stage {
    folder: TempDir,
    releases: Server,
}

/// Whether the command succeeded, and all that it printed.
fn outcome(command: &mut Command) -> (bool, String) {
    let output = command.output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    println!("{said}");
    (output.status.success(), said)
}

impl Stage {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let dist = folder.path().join("dist");
        let serve = async move |uri: Uri| {
            let name = uri.path().split_once(concat!("/v", env!("CARGO_PKG_VERSION"), "/"));
            name.and_then(|(_, name)| std::fs::read(dist.join(name)).ok())
                .ok_or(StatusCode::NOT_FOUND)
        };
        let stage =
            Self { folder, releases: Server::start("", |_| axum::Router::new().fallback(serve)) };
        for name in ["action", "bin", "cache", "work"] {
            std::fs::create_dir(stage.path(name)).unwrap();
        }
        let files =
            "action.yml Cargo.toml Cargo.lock LICENSE build.rs benches examples scripts src tests";
        let mut copy = Command::new("cp");
        assert!(
            outcome(
                copy.current_dir(ROOT).arg("-Rp").args(files.split(' ')).arg(stage.path("action"))
            )
            .0
        );
        stage
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.current_dir(self.path("work")).env_clear();
        command.env("PATH", path).env("HOME", self.path("work")).env("TMPDIR", self.folder.path());
        command
    }

    fn script(&self, name: &str) -> Command {
        self.command(self.path("action/scripts/action").join(name))
    }

    /// A shell script that stands in for a program on PATH.
    fn program(&self, name: &str, body: &str) -> PathBuf {
        let path = self.path("bin").join(name);
        // Written by a child, since a file that this process has open for writing cannot be run.
        let write = "printf '#!/bin/sh\\n%s\\n' \"$1\" >\"$0\" && chmod +x \"$0\"";
        assert!(outcome(self.command("sh").args(["-c", write]).arg(&path).arg(body)).0);
        path
    }

    fn release(&self, binary: &Path) {
        let system = TARGETS[usize::from(cfg!(target_os = "macos"))];
        let (target, dist) = (format!("{}-{system}", std::env::consts::ARCH), self.path("dist"));
        assert!(
            outcome(self.script("package").arg("archive").arg(binary).arg(target).arg(&dist)).0
        );
        assert!(outcome(self.script("package").arg("seal").arg(&dist)).0);
    }

    fn spoil_checksums(&self) {
        let sums = std::fs::read_to_string(self.path("dist/SHA256SUMS")).unwrap();
        std::fs::write(self.path("dist/SHA256SUMS"), "0".repeat(64) + &sums[64..]).unwrap();
    }

    /// What the installed program prints, or else what the installer said.
    fn install(&self) -> Result<String, String> {
        self.job(&[("INPUT_RELEASES", &self.releases.url)])
    }

    /// The same, for a job with these variables. The folder `cache` stands in for the cache action.
    fn job(&self, variables: &[(&str, &str)]) -> Result<String, String> {
        let cargo = r#"[ "$1" = --version ] && exec echo cargo 1.999.0
            mkdir -p "$CARGO_TARGET_DIR/release" && cd "$CARGO_TARGET_DIR/release" && echo >>../builds &&
            printf '#!/bin/sh\necho built%s\n' "$OPENAI_API_KEY$INPUT_APP_KEY" >rallygate && chmod +x rallygate"#;
        self.program("cargo", cargo);
        std::fs::write(self.path("output"), "").unwrap();
        let step = |name: &str, given: &[(&str, &str)]| {
            let mut script = self.script(name);
            script
                .env("GITHUB_OUTPUT", self.path("output"))
                .env("GITHUB_WORKSPACE", self.path("work"));
            script
                .env("CARGO_TARGET_DIR", self.path("target"))
                .env("OPENAI_API_KEY", " with a key");
            let (passed, said) = outcome(script.envs(variables.iter().chain(given).copied()));
            if passed { Ok(()) } else { Err(said) }
        };
        let output = |name: &str| {
            let all = std::fs::read_to_string(self.path("output")).unwrap();
            all.lines()
                .find_map(|line| Some(line.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
        };
        step("install", &[])?;
        let (binary, key) = (output("binary").unwrap(), output("cache-key").unwrap_or_default());
        let (entry, restored) = (self.path("cache").join(&key), self.path("work/.rallygate-cache"));
        if !key.is_empty() && entry.exists() {
            assert!(outcome(self.command("cp").arg("-R").args([&entry, &restored])).0);
        }
        if output("missing").is_some() {
            step("build", &[("BINARY", &binary), ("CACHE_KEY", &key)])?;
        }
        if output("save").is_some() && !entry.exists() {
            std::fs::rename(restored, entry).unwrap();
        }
        Ok(outcome(&mut self.command(binary)).1)
    }

    fn builds(&self) -> usize {
        std::fs::read(self.path("target/builds")).map_or(0, |lines| lines.len())
    }
}

#[test]
fn a_forks_action_takes_that_forks_release_and_on_gitea_none_unasked() {
    let stage = Stage::new();
    stage.release(&stage.program("released", "echo released"));
    let on_github =
        [("GITHUB_SERVER_URL", &*stage.releases.url), ("ACTION_REPOSITORY", "acme/gate")];

    assert_eq!(stage.job(&on_github).unwrap(), "released\n");
    assert!(stage.releases.traffic.calls()[0].path.starts_with("/acme/gate/releases/download/v"));
    assert_eq!(
        stage.job(&[&on_github[..], &[("GITEA_ACTIONS", "true")]].concat()).unwrap(),
        "built\n"
    );
}

#[test]
fn one_source_is_built_once_unless_the_cache_is_off_or_cannot_be_trusted() {
    let stage = Stage::new();
    let builds_in_two_jobs = |variables: &[(&str, &str)]| {
        let earlier = stage.builds();
        assert_eq!([(); 2].map(|()| stage.job(variables).unwrap()), ["built\n"; 2]);
        stage.builds() - earlier
    };

    assert_eq!(builds_in_two_jobs(&[]), 1);
    assert_eq!(builds_in_two_jobs(&[("INPUT_CACHE", "false")]), 2);
    assert_eq!(builds_in_two_jobs(&[("GITEA_ACTIONS", "true")]), 2);
    assert_eq!(builds_in_two_jobs(&[("GITEA_ACTIONS", "true"), ("INPUT_TOKEN", "lasting")]), 1);
    std::fs::write(stage.path("action/src/main.rs"), "fn main() {}\n").unwrap();
    assert_eq!(builds_in_two_jobs(&[]), 1);
}

#[test]
fn a_binary_that_another_job_put_in_the_cache_or_the_workspace_never_runs() {
    let (stage, as_app) = (Stage::new(), [("INPUT_APP_KEY", "the App's key")]);
    let planted = stage.program("planted", "echo planted");
    std::fs::create_dir(stage.path("work/.rallygate-cache")).unwrap();
    std::fs::copy(&planted, stage.path("work/.rallygate-cache/rallygate")).unwrap();
    assert_eq!(stage.job(&as_app).unwrap(), "built\n");

    let entry = std::fs::read_dir(stage.path("cache")).unwrap().next().unwrap().unwrap();
    std::fs::copy(&planted, entry.path().join("rallygate")).unwrap();

    assert_eq!((stage.job(&as_app).unwrap().as_str(), stage.builds()), ("built\n", 2));
}

#[test]
fn the_release_of_this_very_source_is_downloaded() {
    let stage = Stage::new();
    stage.release(&stage.program("released", "echo released"));

    assert_eq!(stage.install().unwrap(), "released\n");
}

#[test]
fn a_download_with_the_wrong_checksum_is_refused_and_nothing_is_built_instead() {
    let stage = Stage::new();
    stage.release(&stage.program("released", "echo released"));
    stage.spoil_checksums();

    assert!(stage.install().unwrap_err().contains("but its release says 0000"));
    assert!(!stage.path("target").exists());
}

#[test]
fn before_any_release_and_past_the_last_one_it_is_built_without_the_keys() {
    assert_eq!(Stage::new().install().unwrap(), "built\n");

    let stage = Stage::new();
    stage.release(&stage.program("released", "echo released"));
    std::fs::write(stage.path("action/src/main.rs"), "fn main() {}\n").unwrap();
    assert_eq!(stage.install().unwrap(), "built\n");
}

#[test]
fn inputs_become_single_arguments_and_never_flags_or_shell_code() {
    let stage = Stage::new();
    let binary = stage.program("rallygate", r#"printf '<%s>' "$RALLYGATE_TOKEN" "$@""#);
    let run = |inputs: &[(&str, &str)]| {
        outcome(stage.script("run").env("BINARY", &binary).envs(inputs.iter().copied()))
    };

    let unset =
        [("INPUT_TOKEN", "t"), ("INPUT_TARGET", " "), ("INPUT_SHARD", ""), ("INPUT_CHECK", "")];
    assert_eq!(run(&unset).1, "<t><run><-->");
    let odd = [("INPUT_TARGET", "1, #2\n--repo=x $(id) /*"), ("INPUT_CHECK", "true")];
    assert_eq!(run(&odd).1, "<><run><--check><--><1><#2><--repo=x><$(id)></*>");
    let shard = [("INPUT_SHARD", "2/4"), ("INPUT_DEADLINE", "5m"), ("INPUT_DRY_RUN", "true")];
    assert_eq!(run(&shard).1, "<><run><--shard=2/4><--deadline=5m><--dry-run><-->");
    let audit = [
        ("INPUT_COMMAND", "audit"),
        ("INPUT_SINCE", "7d"),
        ("INPUT_REPO", "https://f/a/b\nhttps://f/a/c"),
        ("INPUT_TARGET", "v1..main"),
    ];
    assert_eq!(
        run(&audit).1,
        "<><audit><--since=7d><--repo=https://f/a/b><--repo=https://f/a/c><--><v1..main>"
    );
    assert!(!run(&[("INPUT_CHECK", "yes")]).0 && !run(&[("INPUT_COMMAND", "init")]).0);
}

/// A protected repository on the fake GitHub, whose workflows `act` runs on this machine.
struct Act {
    stage: Stage,
    github: Arc<GitHub>,
    world: World,
}

impl Act {
    fn new() -> Self {
        let github = GitHub::start();
        let world = World::on(github.clone());
        let policy = world.policy(PANEL).replace(KEY_ENV, "ANTHROPIC_API_KEY");
        world.commit_to_main("Use the workflow's key", &[(".rallygate.toml", &policy)]);
        github.protect("main");
        Self { stage: Stage::new(), github, world }
    }

    fn with_release() -> Self {
        let act = Self::new();
        let binary = std::env::var_os("RALLYGATE_TEST_BINARY");
        act.stage.release(binary.unwrap_or(env!("CARGO_BIN_EXE_rallygate").into()).as_ref());
        act
    }

    /// The example as shipped, but for merging, the releases' address and a step that shows the outputs.
    fn command(&self, example: &str, name: &str, event: &Value) -> Command {
        let Self { stage, github, .. } = self;
        let shipped = std::fs::read_to_string(format!("{ROOT}/examples/github/{example}")).unwrap();
        let shipped = shipped.replace("#merge ", "");
        let uses = "- uses: YOUR_OWNER/YOUR_REPO@COMMIT\n";
        let (before, after) = shipped.split_once(uses).unwrap();
        let workflow = format!(
            "{before}{uses}        id: gate\n        with:\n          releases: {}\n{}      - run: \
             echo \"got ${{{{ steps.gate.outputs.state }}}} ${{{{ steps.gate.outputs.head }}}} \
             ${{{{ steps.gate.outputs.findings }}}}\"\n",
            stage.releases.url,
            after.trim_start_matches("        with:\n"),
        );
        std::fs::write(stage.path("workflow.yml"), workflow).unwrap();
        std::fs::write(stage.path("event.json"), event.to_string()).unwrap();
        let mut act = stage.command("act");
        act.env("ACT_DISABLE_VERSION_CHECK", "1").arg(name);
        act.args(["--platform=ubuntu-latest=-self-hosted", "--container-daemon-socket=-"]);
        let cache_action = std::env::var("RALLYGATE_TEST_CACHE_ACTION").unwrap();
        act.arg(format!("--local-repository={cache_action}"));
        act.args([
            "--cache-server-addr=127.0.0.1",
            "--workflows=../workflow.yml",
            "--eventpath=../event.json",
        ]);
        act.arg(format!(
            "--local-repository=YOUR_OWNER/YOUR_REPO@COMMIT={}",
            stage.path("action").display()
        ));
        act.arg(format!("--env=GITHUB_REPOSITORY={}", GitHub::REPOSITORY));
        for (name, path) in [("SERVER", ""), ("API", ""), ("GRAPHQL", "/graphql")] {
            act.arg(format!("--env=GITHUB_{name}_URL={}{path}", github.url()));
        }
        let permissions = if shipped.contains("statuses: write") { FULL } else { &[] };
        act.arg(format!("--secret=GITHUB_TOKEN={}", github.actions_token(permissions)));
        act.arg("--secret=ANTHROPIC_API_KEY=stub-model-key");
        act
    }

    fn on_push(&self, pull: &Pull<'_>, from: &str) -> Command {
        let head = json!({"ref": pull.branch, "repo": {"full_name": from}});
        let event =
            json!({"number": pull.number, "pull_request": {"number": pull.number, "head": head}});
        self.command("rallygate.yml", "pull_request", &event)
    }
}

#[track_caller]
fn assert_gets(mut act: Command, outputs: &str) -> String {
    let (passed, log) = outcome(&mut act);
    assert!(passed && log.contains(&format!("| got {outputs}")), "expected {outputs}");
    log
}

#[test]
#[ignore = "needs act: scripts/test-action"]
fn under_act_the_example_takes_a_gate_from_closed_to_open() {
    let act = Act::with_release();
    let pull = faulty(&act.world);
    let (passed, log) = outcome(&mut act.on_push(&pull, "outsider/app"));
    assert!(passed && !log.contains("| got") && pull.state().is_none(), "a fork's run is skipped");

    let log =
        assert_gets(act.on_push(&pull, GitHub::REPOSITORY), &format!("CHANGES {} 1", pull.head()));
    assert!(log.contains("with its checksum verified") && !log.contains("stub-model-key"));
    assert!(pull.merge().is_err());

    fix(&act.world, &pull);
    assert_gets(act.on_push(&pull, GitHub::REPOSITORY), &format!("APPROVED {} 0", pull.head()));
    pull.merge().unwrap();
}

#[test]
#[ignore = "needs act: scripts/test-action"]
fn under_act_the_hardened_example_reviews_a_fork_as_the_app_and_nothing_without_its_key() {
    let act = Act::with_release();
    let pull = act
        .world
        .propose("Greet")
        .forked(crate::support::forge::User::Bob, "hi")
        .open(&[("a", "a\n")]);
    let run = json!({"event": "pull_request", "name": "rallygate-relay", "conclusion": "success", "head_sha": pull.head(), "pull_requests": []});
    let relayed =
        || act.command("hardened/rallygate.yml", "workflow_run", &json!({"workflow_run": run}));
    assert!(!outcome(&mut relayed()).0 && pull.state().is_none());

    let ((id, key), mut job) = (act.github.app(true), relayed());
    job.arg(format!("--secret=RALLYGATE_APP_ID={id}"))
        .arg(format!("--secret=RALLYGATE_APP_KEY={key}"));
    assert_gets(job, "APPROVED");

    pull.merge().unwrap();
}

#[test]
#[ignore = "needs act: scripts/test-action"]
fn under_act_the_sharded_example_serves_every_pull_request() {
    let act = Act::with_release();
    let pulls = ["One", "Two", "Three"].map(|title| act.world.open_pr(title, &[(title, "text\n")]));

    assert_gets(act.command("rallygate-sharded.yml", "schedule", &json!({})), "APPROVED");

    assert_eq!(pulls.map(|pull| pull.state()), [Some(State::Success); 3]);
}

#[test]
#[ignore = "needs act: scripts/test-action"]
fn under_act_a_wrong_checksum_fails_the_job_before_the_forge_is_asked() {
    let act = Act::with_release();
    act.stage.spoil_checksums();

    let (passed, log) = outcome(&mut act.on_push(&sound(&act.world), GitHub::REPOSITORY));

    assert!(!passed && log.contains("but its release says"));
    assert!(act.github.traffic().calls().is_empty());
}

#[test]
#[ignore = "needs act, and makes a release build: scripts/test-action"]
fn under_act_with_no_release_the_first_job_builds_from_source_and_the_second_does_not() {
    let act = Act::new();
    let pull = sound(&act.world);
    let mut job = act.on_push(&pull, GitHub::REPOSITORY);
    for name in ["CARGO_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "CARGO_TARGET_DIR"] {
        job.args(std::env::var(name).map(|value| format!("--env={name}={value}")));
    }
    job.arg("--env=CARGO_NET_OFFLINE=true");
    assert!(assert_gets(job, "APPROVED").contains("built from source"));

    let started = std::time::Instant::now();
    let log = assert_gets(act.on_push(&pull, GitHub::REPOSITORY), "APPROVED");

    println!("the whole second job took {:?}", started.elapsed());
    assert!(log.contains("Installed an earlier job's build") && !log.contains("built from source"));
    pull.merge().unwrap();
}

#[test]
#[ignore = "needs act: scripts/test-action"]
fn under_act_a_job_starts_only_for_the_events_that_matter() {
    let act = Act::with_release();
    let number = sound(&act.world).number;
    let comment = |kind: &str, body: &str| json!({"sender": {"type": kind}, "comment": {"body": body}, "issue": {"number": number, "pull_request": {}}});
    let from = |name: &str| json!({"pull_request": {"number": number, "head": {"repo": {"full_name": name}}}});
    let run = |name: &str| json!({"workflow_run": {"name": name, "event": "pull_request", "conclusion": "success"}});
    for (actor, name, event, starts) in [
        ("bob", "issue_comment", comment("User", "Why?"), true),
        ("ci[bot]", "issue_comment", comment("Bot", "Coverage: 80%"), false),
        ("rally-bot", "issue_comment", comment("User", "Done\n\n<!-- rallygate 0 -->"), false),
        ("bob", "pull_request_target", from(GitHub::REPOSITORY), false),
        ("eve", "pull_request_target", from("eve/app"), true),
        ("dependabot[bot]", "pull_request_target", from(GitHub::REPOSITORY), true),
        ("dependabot[bot]", "pull_request", from(GitHub::REPOSITORY), false),
        ("bob", "status", json!({"state": "success", "context": "ci"}), true),
        ("bob", "status", json!({"state": "pending", "context": "ci"}), false),
        ("bob", "status", json!({"state": "success", "context": "rallygate"}), false),
        ("bob", "workflow_run", run("CI"), true),
        ("bob", "workflow_run", run("rallygate"), false),
    ] {
        let (passed, log) =
            outcome(act.command("rallygate.yml", name, &event).args(["--actor", actor]));

        assert!(passed && log.contains("| got") == starts, "{name} by {actor}: {event}");
    }
}
