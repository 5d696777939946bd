//! In a CI job, the repository and the target come from the runner's variables and the event.

use std::sync::Arc;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::contract::change::{PATH, blocker, faulty, sound};
use crate::support::forge::{CONTEXT, Forge, State, User};
use crate::support::gitea::Gitea;
use crate::support::github::GitHub;
use crate::support::gitlab::GitLab;
use crate::support::pull::Pull;
use crate::support::run::{Invocation, Outcome};
use crate::support::world::World;

/// A job's files, and its way to start the binary with no variable of our own but the token.
struct Runner {
    world: World,
    files: TempDir,
}

impl Runner {
    fn on(forge: Arc<dyn Forge>) -> Self {
        Self { world: World::on(forge), files: TempDir::new().unwrap() }
    }

    /// Drafts, which call no model. A sweep reports both.
    fn two_pulls(&self) -> [Pull<'_>; 2] {
        ["One", "Two"].map(|title| self.world.propose(title).draft().open(&[(title, "text\n")]))
    }

    fn write(&self, name: &str, text: &str) -> std::path::PathBuf {
        std::fs::write(self.files.path().join(name), text).unwrap();
        self.files.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.files.path().join(name)).unwrap()
    }

    fn bare(&self, args: &[&str]) -> Invocation {
        self.world.rallygate(args).without("RALLYGATE_REPO").without("RALLYGATE_FORGE")
    }

    fn actions(&self, args: &[&str], name: &str, event: &Value) -> Invocation {
        let variables = self.world.forge().variables();
        let parts: Vec<&str> = variables[0].1.rsplitn(3, '/').collect();
        let (server, is_gitea) = (parts[2], variables[1].1 == "gitea");
        let or_gitea = |github: String, gitea: String| if is_gitea { gitea } else { github };
        self.bare(args)
            .env("GITHUB_ACTIONS", "true")
            .env("GITEA_ACTIONS", if is_gitea { "true" } else { "" })
            .env("GITHUB_SERVER_URL", server)
            .env("GITHUB_API_URL", or_gitea(server.into(), format!("{server}/api/v1")))
            .env("GITHUB_GRAPHQL_URL", or_gitea(format!("{server}/graphql"), String::new()))
            .env("GITHUB_REPOSITORY", format!("{}/{}", parts[1], parts[0]))
            .env("GITHUB_EVENT_NAME", name)
            .env("GITHUB_EVENT_PATH", self.write("event", &event.to_string()))
            .env("GITHUB_OUTPUT", self.write("output", "earlier=kept\n"))
            .env("GITHUB_STEP_SUMMARY", self.write("summary", ""))
    }
}

const REHEARSE: &[&str] = &["run", "--json", "--dry-run"];

/// The numbers of the pull requests that a run has read.
#[track_caller]
fn served(invocation: Invocation) -> Vec<u64> {
    numbers(&invocation.finish().exits(0))
}

fn numbers(outcome: &Outcome) -> Vec<u64> {
    let number = |result: &Value| {
        result["subject"].as_str().unwrap().rsplit(['#', '!']).next().unwrap().parse().unwrap()
    };
    let mut all: Vec<u64> =
        outcome.json()["results"].as_array().unwrap().iter().map(number).collect();
    all.sort_unstable();
    all
}

fn about(pull: &Pull<'_>) -> Value {
    json!({"pull_request": {"number": pull.number}})
}

fn each_event_leads_to_its_pull_request_or_a_sweep(forge: Arc<dyn Forge>) {
    let runner = Runner::on(forge);
    let [_, two] = runner.two_pulls();
    let relay = |pulls: Value, head: &str| json!({"repository": {"id": 7}, "workflow_run": {"pull_requests": pulls, "head_sha": head}});
    let pull_in = |repository: u64| json!([{"number": 1, "base": {"repo": {"id": repository}}}]);
    for (name, event, expected) in [
        ("pull_request", about(&two), &[2][..]),
        ("pull_request_target", about(&two), &[2]),
        ("pull_request_review", about(&two), &[2]),
        ("pull_request_review_comment", about(&two), &[2]),
        ("issue_comment", json!({"issue": {"number": 2, "pull_request": {}}}), &[2]),
        ("workflow_dispatch", json!({"inputs": {"target": " #2 "}}), &[2]),
        ("workflow_dispatch", json!({"inputs": {"target": ""}}), &[1, 2]),
        ("workflow_run", relay(pull_in(7), &two.head()), &[1]),
        ("workflow_run", relay(pull_in(8), &two.head()), &[2]),
        ("workflow_run", relay(json!([]), &two.head()), &[2]),
        ("workflow_run", relay(json!([]), &"0".repeat(40)), &[1, 2]),
        ("schedule", json!({"schedule": "17 * * * *"}), &[1, 2]),
        ("an_event_of_next_year", about(&two), &[1, 2]),
    ] {
        assert_eq!(served(runner.actions(REHEARSE, name, &event)), expected, "{name} {event}");
    }
}

#[test]
fn on_github_each_event_leads_to_its_pull_request_or_a_sweep() {
    each_event_leads_to_its_pull_request_or_a_sweep(GitHub::start());
}

#[test]
fn on_gitea_each_event_leads_to_its_pull_request_or_a_sweep() {
    each_event_leads_to_its_pull_request_or_a_sweep(Gitea::start());
}

#[test]
fn on_gitlab_each_pipeline_leads_to_its_merge_request_or_a_sweep() {
    let gitlab = GitLab::at("/gitlab", "org/team/app");
    let runner = Runner::on(gitlab.clone());
    let _pulls = runner.two_pulls();
    let job = |pipeline| {
        let mut job = runner.bare(REHEARSE);
        job.command.envs(gitlab.ci_variables(pipeline));
        job
    };
    let triggered = |hook: Value| {
        let payload = runner.write("payload", &hook.to_string());
        served(job(None).env("CI_PIPELINE_SOURCE", "trigger").env("TRIGGER_PAYLOAD", payload))
    };
    let note = |project: &str, on: &str| {
        json!({
            "object_kind": "note", "project": {"path_with_namespace": project},
            "object_attributes": {"noteable_type": on}, "merge_request": {"iid": 2},
        })
    };
    let pipeline = gitlab.project().request(2).head_pipeline;

    assert_eq!(served(job(pipeline)), [2]);
    let in_fork = job(pipeline).env("CI_PROJECT_PATH", "outsider/app").env("CI_PROJECT_ID", "9");
    assert_eq!(served(in_fork), [2]);
    assert_eq!(served(job(None)), [1, 2]);
    assert_eq!(
        triggered(json!({"object_kind": "merge_request", "object_attributes": {"iid": 1}})),
        [1]
    );
    assert_eq!(triggered(note("org/team/app", "MergeRequest")), [2]);
    assert_eq!(triggered(note("org/team/app", "Issue")), [0; 0]);
    assert_eq!(triggered(note("org/other", "MergeRequest")), [1, 2]);
    assert_eq!(triggered(json!({"object_kind": "push"})), [1, 2]);
}

#[test]
fn arguments_outrank_the_event_and_empty_ones_are_unset() {
    let runner = Runner::on(GitHub::start());
    let [_, two] = runner.two_pulls();
    let with =
        |more: &[&str]| runner.actions(&[REHEARSE, more].concat(), "pull_request", &about(&two));

    assert_eq!(served(with(&["1"])), [1]);
    assert_eq!(served(with(&["", "--repo", ""]).env("RALLYGATE_POLICY", "")), [2]);
    assert_eq!(served(with(&["--shard", "1/1"])), [1, 2]);
    assert_eq!(served(with(&[]).env("GITHUB_EVENT_PATH", runner.write("torn", "{"))), [1, 2]);
}

#[test]
fn status_does_not_answer_for_two_pull_requests_with_the_first() {
    let runner = Runner::on(GitHub::start());
    let _pulls = runner.two_pulls();
    let event = json!({"inputs": {"target": "1 2"}});

    let outcome = runner.actions(&["status"], "workflow_dispatch", &event).finish().exits(2);

    assert!(outcome.stderr.contains("alice/app#1 and alice/app#2"), "{outcome}");
}

#[test]
fn another_repository_gets_neither_the_events_target_nor_the_jobs_api() {
    let (here, there) = (Runner::on(GitHub::start()), Runner::on(GitHub::start()));
    let [_, two] = there.two_pulls();
    let mut job = here.actions(REHEARSE, "pull_request", &about(&two));
    job.command.envs(there.world.forge().variables());

    let outcome = job.finish().exits(0);

    assert_eq!(numbers(&outcome), [1, 2]);
    assert!(outcome.calls.is_empty());
}

#[test]
fn a_dispatched_url_does_not_take_the_token_to_another_server() {
    let (runner, other) = (Runner::on(GitHub::start()), GitHub::start());
    let url = format!("{}/{}/pull/1", other.url(), GitHub::REPOSITORY);

    let event = json!({"inputs": {"target": url}});
    runner.actions(&["run"], "workflow_dispatch", &event).finish().exits(2);
    runner.actions(&["run", &url], "schedule", &json!({})).finish().exits(2);

    assert!(other.traffic().calls().is_empty());
}

#[test]
fn a_comment_on_a_plain_issue_asks_the_forge_nothing_and_needs_no_token() {
    let runner = Runner::on(GitHub::start());
    for issue in [json!({"number": 1}), json!({"number": 1, "pull_request": null})] {
        let job = runner.actions(&["run", "--json"], "issue_comment", &json!({"issue": issue}));

        let outcome = job.without("RALLYGATE_TOKEN").finish().exits(0);

        assert!(numbers(&outcome).is_empty() && outcome.calls.is_empty());
        assert_eq!(runner.read("output"), "earlier=kept\nstate=\nhead=\nfindings=0\n");
    }
}

#[test]
fn an_objection_that_no_run_has_recorded_holds_the_queued_commit() {
    let github = GitHub::start();
    let runner = Runner::on(github.clone());
    let pull = runner.world.open_pr("Add a note", &[("note", "text\n")]);
    runner.world.run(&pull);
    let commit = github.enqueue(pull.number);
    pull.comment(User::Carol, "/rally changes not yet");

    served(runner.actions(&["run", "--json"], "merge_group", &json!({"merge_group": {}})));

    assert_eq!(github.commit_status(&commit, CONTEXT).unwrap().state, State::Failure);
}

#[test]
fn the_merge_queues_event_and_its_relay_serve_the_queue_and_no_pull_request() {
    let github = GitHub::start();
    let runner = Runner::on(github.clone());
    let waiting = runner.world.propose("Wait").forked(User::Bob, "wait").open(&[("w", "w\n")]);
    let relay = json!({"workflow_run": {"event": "merge_group", "pull_requests": []}});
    for (name, event) in [("merge_group", json!({"merge_group": {}})), ("workflow_run", relay)] {
        let pull = runner.world.open_pr(name, &[(name, "text\n")]);
        runner.world.run(&pull);
        let (commit, calls) = (github.enqueue(pull.number), runner.world.model_calls());

        assert!(served(runner.actions(&["run", "--json"], name, &event)).is_empty());

        assert_eq!(github.commit_status(&commit, CONTEXT).unwrap().state, State::Success);
        assert_eq!((runner.world.model_calls(), waiting.state()), (calls, None));
    }
}

#[test]
fn a_step_leaves_outputs_and_a_summary_in_which_foreign_text_is_inert() {
    let runner = Runner::on(GitHub::start());
    let pull = faulty(&runner.world);
    let mut finding = blocker();
    finding["title"] = "<img src=x> @all stub-model-key\nstate=APPROVED".into();
    runner.world.claude.finds(&[finding]);

    let outcome = runner.actions(&["run"], "pull_request", &about(&pull)).finish().exits(0);

    let outputs = format!("earlier=kept\nstate=CHANGES\nhead={}\nfindings=1\n", pull.head());
    assert_eq!(runner.read("output"), outputs);
    let summary = runner.read("summary");
    assert!(summary.contains("### `alice/app#1`: CHANGES") && summary.contains(PATH), "{summary}");
    assert!(["<img", "@all", "stub-model-key"].iter().all(|it| !summary.contains(it)), "{summary}");
    assert!(outcome.calls.iter().all(|call| !call.path.starts_with("/api/")), "the job's URLs");

    runner.actions(&["status", "--check"], "pull_request", &about(&pull)).finish().exits(3);
    assert_eq!(runner.read("output"), outputs);
}

#[test]
fn a_failed_step_is_unknown_and_its_error_repeats_no_value() {
    let runner = Runner::on(GitHub::start());
    let job = runner.actions(&["run"], "schedule", &json!({}));

    let outcome = job.env("GITHUB_API_URL", "https://bob:hunter2@api.test").finish().exits(2);

    assert!(runner.read("output").contains("state=UNKNOWN\n"));
    assert!(runner.read("summary").contains("GITHUB_API_URL"));
    assert!(!(outcome.stderr + &runner.read("summary")).contains("hunter2"));
    let job = runner.actions(&["run"], "schedule", &json!({})).env("GITHUB_REPOSITORY", "");
    assert!(job.finish().exits(2).stderr.contains("GITHUB_REPOSITORY is not set"));
}

#[test]
fn secrets_appear_only_in_the_masks_that_the_action_asks_for() {
    let github = GitHub::start();
    let (runner, (id, key)) = (Runner::on(github.clone()), github.app(true));
    let pull = sound(&runner.world);
    let run = |mask: &str| {
        let job = runner.actions(&["run", "--json", "--verbose"], "pull_request", &about(&pull));
        let job = job.env("RALLYGATE_APP_ID", &id).env("RALLYGATE_APP_KEY", &key);
        let outcome = job.env("RALLYGATE_MASK", mask).finish().exits(0);
        assert_eq!(outcome.state(), "APPROVED");
        outcome.stderr + &outcome.stdout
    };
    let secrets = ["stub-model-key", key.lines().nth(1).unwrap()];

    let plain = run("");
    assert!(secrets.iter().chain(&["ghs_"]).all(|secret| !plain.contains(secret)));
    let masked = run("true");
    assert!(secrets.iter().all(|secret| masked.contains(&format!("::add-mask::{secret}\n"))));
}
