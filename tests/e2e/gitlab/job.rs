//! The shipped CI files, run by gitlab-ci-local with its shell executor.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use super::{blocker, head_pipeline, open_fee, stage};
use crate::support::checkout::Checkout;
use crate::support::forge::{Forge as _, State, User};
use crate::support::gitlab::{GitLab, Kind, REVIEW_JOB, TOKEN};
use crate::support::models::{KEY_ENV, Reply};
use crate::support::traffic::Fate;

const SWEEP_JOB: &str = "rallygate-sweep";
const SECRETS: [(&str, &str); 2] = [("RALLYGATE_TOKEN", TOKEN), (KEY_ENV, "stub-model-key")];

/// A project whose `.gitlab-ci.yml` is one of the examples.
struct Runner<'a> {
    gitlab: &'a GitLab,
    project: Checkout,
}

impl<'a> Runner<'a> {
    fn new(gitlab: &'a GitLab, example: &str) -> Self {
        let read = |path: &str| {
            std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()
        };
        let example = read(&format!("examples/gitlab/{example}.gitlab-ci.yml"));
        let remote = example.lines().find(|line| line.contains("- remote:")).unwrap();
        let example = example.replace(remote, "  - local: rallygate.yml");
        let project = Checkout::new();
        project.commit(
            "Start",
            &[(".gitlab-ci.yml", &example), ("rallygate.yml", &read(".gitlab-ci.yml"))],
        );
        project.git(&["remote", "add", "origin", &format!("{}.git", gitlab.project().url)]);
        project.git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        Self { gitlab, project }
    }

    /// The project's own jobs that gitlab-ci-local starts with this file and these variables.
    fn own_jobs(&self, file: &str, variables: &[(&str, &str)]) -> Vec<String> {
        // It starts a pipeline whatever `workflow` says, so a job with the same rules stands for that.
        let rules = if file.contains("workflow:") {
            "!reference [workflow, rules]"
        } else {
            "[when: always]"
        };
        self.project.write(
            ".gitlab-ci.yml",
            format!("{file}admitted:\n  script: [id]\n  rules: {rules}\n"),
        );
        let mut jobs = self.listed(None, variables);
        let is_admitted = jobs.contains(&"admitted".into());
        jobs.retain(|name| is_admitted && name != "admitted" && !name.starts_with("rallygate-"));
        jobs
    }

    fn command(&self, what: &str, pipeline: Option<u64>, secrets: &[(&str, &str)]) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_rallygate")).parent().unwrap();
        let path = format!("{}:{}", binary.display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("gitlab-ci-local");
        command.current_dir(self.project.path()).env_clear().env("PATH", path);
        command.env("HOME", self.project.path().join(".git")).args([
            what,
            "--force-shell-executor",
            "--no-color",
            "--json-schema-validation=false",
        ]);
        let variables = self.gitlab.ci_variables(pipeline);
        let mut variables: BTreeMap<_, _> =
            variables.iter().map(|(name, value)| (*name, value.as_str())).collect();
        variables
            .insert("CI_COMMIT_BRANCH", if pipeline.is_some() { "" } else { "rallygate-sweep" });
        variables.extend(secrets.iter().copied());
        command
            .env("GCL_IGNORE_PREDEFINED_VARS", Vec::from_iter(variables.keys().copied()).join(","));
        for (name, value) in variables {
            command.arg(format!("--variable={name}={value}"));
        }
        command
    }

    /// The jobs that the rules put in that pipeline or, with none, in a scheduled one on the sweeps' branch.
    fn jobs(&self, pipeline: Option<u64>) -> Vec<String> {
        self.listed(pipeline, &[])
    }

    fn listed(&self, pipeline: Option<u64>, variables: &[(&str, &str)]) -> Vec<String> {
        let output = self.command("--list-json", pipeline, variables).output().expect(NEEDS);
        println!("{}", String::from_utf8_lossy(&output.stderr));
        let jobs: Vec<Value> = serde_json::from_slice(&output.stdout).expect("a list of jobs");
        let started = jobs.iter().filter(|job| job["when"] != "never");
        let mut names: Vec<String> =
            started.map(|job| job["name"].as_str().unwrap().into()).collect();
        names.sort();
        names
    }

    /// Whether the job passes, or fails in a way that it is allowed to.
    fn passes(&self, job: &str, pipeline: Option<u64>, secrets: &[(&str, &str)]) -> bool {
        let output = self.command(job, pipeline, secrets).output().expect(NEEDS);
        let log = [output.stdout, output.stderr].concat();
        let log = String::from_utf8_lossy(&log);
        println!("{log}");
        // The exit code is 0 for any failure of a job that may fail with some codes.
        let [passed, warned, failed] =
            ["PASS", "WARN", "FAIL"].map(|word| log.contains(&format!(" {word}  {job}")));
        assert!(passed || warned || failed, "the job did not run");
        !failed
    }

    /// Runs or retries the merge request's job, and ends it in the pipeline as a runner would.
    fn review(&self, pipeline: u64, secrets: &[(&str, &str)]) -> bool {
        let passed = self.passes(REVIEW_JOB, Some(pipeline), secrets);
        let status = if passed { "success" } else { "failed" };
        self.gitlab.project().set_job(pipeline, REVIEW_JOB, status);
        passed
    }

    fn sweep(&self) -> bool {
        self.passes(SWEEP_JOB, None, &SECRETS)
    }
}

const NEEDS: &str = "gitlab-ci-local is on PATH; scripts/install-gitlab-ci-local provides it";

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn the_simple_set_up_goes_from_a_closed_gate_to_an_open_one() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "simple");
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    let first = head_pipeline(&gitlab, &pr);
    assert_eq!(runner.jobs(Some(first)), [REVIEW_JOB, "test"]);
    assert!(runner.jobs(None).contains(&SWEEP_JOB.into()));

    assert!(!runner.review(first, &[]), "it has no token");
    assert!(pr.merge().is_err());

    assert!(runner.review(first, &SECRETS));
    assert_eq!(pr.state(), Some(State::Failure));
    assert!(pr.merge().is_err());

    world.claude.finds_nothing();
    world.judge.rules("fixed");
    pr.push("Fix the fee", &[("fee.py", "fee = total / 10\n")]);
    assert!(pr.merge().is_err());
    assert!(runner.review(head_pipeline(&gitlab, &pr), &SECRETS));
    pr.merge().unwrap();
}

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn after_a_failed_reviewer_a_sweep_opens_the_gate_with_no_retry_of_the_job() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "simple");
    let pr = open_fee(&world);
    world.gpt.replies(Reply::Text("no report".into()));

    assert!(runner.review(head_pipeline(&gitlab, &pr), &SECRETS));
    assert!(pr.merge().is_err());

    world.gpt.finds_nothing();
    pr.comment(User::Bob, "/rally retry");
    assert!(runner.sweep());
    pr.merge().unwrap();
}

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn the_job_outlasts_the_moment_in_which_its_pipeline_is_not_yet_the_head_pipeline() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "simple");
    let pr = open_fee(&world);
    world.claude.finds(&[blocker()]);
    let (iid, older) = (pr.number, head_pipeline(&gitlab, &pr));
    let newer = gitlab.project().run_pipeline(iid, Kind::Detached);
    gitlab.project().touch(iid).head_pipeline = Some(older);
    let forge = std::sync::Arc::downgrade(&gitlab);
    gitlab.traffic().before(move |call| {
        if call.path.contains(&format!("pipeline_id={newer}")) {
            forge.upgrade().unwrap().project().touch(iid).head_pipeline = Some(newer);
        }
        Fate::Pass
    });

    assert!(runner.review(newer, &SECRETS));

    assert_eq!((head_pipeline(&gitlab, &pr), pr.state()), (newer, Some(State::Failure)));
}

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn the_hardened_set_up_gates_a_fork_whose_pipeline_has_no_secret() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "hardened");
    let proposal = world.propose("Add a fee").forked(User::Outsider, "main");
    let pr = proposal.open(&[("fee.py", "fee = total / 0\n")]);
    let pipeline = head_pipeline(&gitlab, &pr);
    world.claude.finds(&[blocker()]);
    assert_eq!(runner.jobs(Some(pipeline)), [REVIEW_JOB, "test"]);
    assert!(runner.jobs(None).contains(&SWEEP_JOB.into()));

    pr.comment(User::Alice, &format!("/rally review {}", pr.head()));
    assert!(runner.sweep());
    assert!(!runner.review(pipeline, &[]));
    assert!(pr.merge().is_err());

    pr.comment(User::Alice, "/rally waive F1 The total is never read.");
    assert!(runner.sweep());
    assert!(runner.review(pipeline, &[]));
    pr.merge().unwrap();
}

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn four_shards_review_each_merge_request_once() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "sharded");
    let open = |n| world.open_pr(&format!("Part {n}"), &[("part.py", &format!("part = {n}\n"))]);
    let pulls: Vec<_> = (1..=5).map(open).collect();
    assert_eq!(runner.jobs(None).len(), 4);

    assert!(runner.sweep());

    for pr in &pulls {
        assert_eq!((pr.state(), pr.bot_comments().len()), (Some(State::Success), 3));
    }
}

const PROJECT: &str = "
lint: { script: [make lint] }
unit: { script: [make test], rules: [{ if: $CI_COMMIT_BRANCH }] }
deploy: { script: [make deploy], rules: [{ if: '$CI_COMMIT_BRANCH == \"develop\"' }] }
nightly: { script: [make fuzz], rules: [{ if: '$CI_PIPELINE_SOURCE == \"schedule\"' }] }
";

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn a_project_runs_the_same_jobs_beside_rallygate_but_for_the_one_that_doctor_names() {
    let (gitlab, world) = stage();
    let runner = Runner::new(&gitlab, "simple");
    let mut init = world.rallygate(&["init", "--from", "acme/gate@v1"]);
    init.command.current_dir(world.checkout.path());
    init.finish().exits(0);
    let with_local_include = |text: &str| {
        text.replace(
            text.lines().find(|line| line.contains("- remote:")).unwrap(),
            "  - local: rallygate.yml",
        )
    };
    let after =
        std::fs::read_to_string(world.checkout.path().join(".gitlab-ci.yml")).unwrap() + PROJECT;
    let local = with_local_include(&after);
    let on = |source, branch, open| {
        let protected = if matches!(branch, "main" | "develop") { "true" } else { "false" };
        [
            ("CI_PIPELINE_SOURCE", source),
            ("CI_COMMIT_BRANCH", branch),
            ("CI_OPEN_MERGE_REQUESTS", open),
            ("CI_COMMIT_REF_PROTECTED", protected),
        ]
    };

    for pipeline in [
        on("push", "main", ""),
        on("push", "develop", "app!1"),
        on("push", "topic", ""),
        on("schedule", "main", ""),
    ] {
        let before = runner.own_jobs(PROJECT, &pipeline);
        assert_eq!(runner.own_jobs(&local, &pipeline), before, "{pipeline:?}");
        assert!(before.len() >= 2);
    }
    assert!(!runner.listed(None, &on("schedule", "main", "")).contains(&SWEEP_JOB.into()));
    assert_eq!(runner.own_jobs(PROJECT, &on("push", "topic", "app!2")), ["lint", "unit"]);
    assert_eq!(runner.own_jobs(&local, &on("push", "topic", "app!2")), [""; 0]);
    assert_eq!(runner.own_jobs(&local, &on("merge_request_event", "", "app!2")), ["lint"]);
    let sweep = world.checkout.git(&["show", "rallygate-sweep:.gitlab-ci.yml"]);
    runner.project.write(".gitlab-ci.yml", with_local_include(&sweep));
    assert_eq!(runner.jobs(None), [SWEEP_JOB]);

    world.commit_to_main("Add rallygate", &[(".gitlab-ci.yml", &after)]);
    world.checkout.git(&[
        "push",
        "--quiet",
        &gitlab.remote(User::Alice),
        "main:develop",
        "rallygate-sweep",
    ]);
    gitlab.project().protected.push("develop".into());
    let said = world.rallygate(&["doctor"]).finish().stdout;
    assert!(said.contains("which leaves out `unit`\n"));
    assert!(["`lint`", "`deploy`", "`nightly`"].iter().all(|job| !said.contains(job)));
}

#[test]
#[ignore = "needs gitlab-ci-local: scripts/test-gitlab-job"]
fn an_include_with_no_inputs_sweeps_on_the_default_branch() {
    let (gitlab, _world) = stage();
    let runner = Runner::new(&gitlab, "simple");

    runner.project.write(".gitlab-ci.yml", "include: [local: rallygate.yml]\n");

    assert_eq!(runner.listed(None, &[("CI_COMMIT_BRANCH", "main")]), [SWEEP_JOB]);
}
