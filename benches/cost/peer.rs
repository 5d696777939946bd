//! rallygate with two reviewers beside pr-agent with one, on the same pull request on Gitea.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::change;
use crate::measure::{self, CPU, Figures, MEMORY, WALL, median, row};
use crate::support::forge::State;
use crate::support::gitea::Gitea;
use crate::support::models::{Api, Model, Reply};
use crate::support::pull::Pull;
use crate::support::traffic::{Call, Fate};
use crate::support::world::World;

/// Names pr-agent's virtual environment. `scripts/bench-peer` sets it, inside its network namespace.
const VARIABLE: &str = "RALLYGATE_BENCH_PEER";
/// How many times less than pr-agent we mean to use.
const TARGETS: [(&str, usize, f64); 3] =
    [("wall time", WALL, 4.0), ("CPU", CPU, 60.0), ("peak memory", MEMORY, 10.0)];
/// A review without findings, as pr-agent asks for it.
const ANSWER: &str = "review:\n  estimated_effort_to_review_[1-5]: 1\n  relevant_tests: 'No'\n  \
    key_issues_to_review: []\n  security_concerns: 'No'\n";

struct Pair {
    ours: Figures,
    theirs: Figures,
    /// The seconds of our run in which the forge was busy with a write of ours.
    floor: f64,
}

pub fn report(rounds: usize) -> Vec<String> {
    let Some(peer) = std::env::var_os(VARIABLE).map(PathBuf::from) else {
        return vec!["`peer` runs only by itself, as `scripts/bench peer`".into()];
    };
    // Python compiles and caches on its first run.
    pair(&peer, 1, true);
    measure::heading("a first review on Gitea", rounds);
    let sizes = [10, 100].map(|files| {
        let pairs: Vec<Pair> = (0..rounds).map(|n| pair(&peer, files, n % 2 == 0)).collect();
        let (ours, theirs): (Vec<_>, Vec<_>) = pairs.iter().map(|it| (it.ours, it.theirs)).unzip();
        row(&format!("{files} files, rallygate, two reviewers"), &ours);
        row(&format!("{files} files, pr-agent, one reviewer"), &theirs);
        (files, pairs)
    });

    println!("\n| pr-agent's over ours, median of the pairs | ratio | target |\n|---|---:|---:|");
    let mut missed = Vec::new();
    for (files, pairs) in &sizes {
        for (name, at, least) in TARGETS {
            let ratio = median(pairs.iter().map(|it| it.theirs[at] / it.ours[at]));
            println!("| {files} files, {name} | {ratio:.1} | {least} |");
            if ratio < least {
                missed.push(format!(
                    "at {files} files, {name} is not {least} times less than pr-agent's"
                ));
            }
        }
    }
    println!(
        "\n| the floor | forge's time for our pushes and API writes (s) | wall ratio if that were all |"
    );
    println!("|---|---:|---:|");
    for (files, pairs) in &sizes {
        let floor = median(pairs.iter().map(|it| it.floor));
        let best = median(pairs.iter().map(|it| it.theirs[WALL] / it.floor));
        println!("| {files} files | {floor:.2} | {best:.1} |");
    }
    missed
}

fn pair(peer: &Path, files: usize, ours_first: bool) -> Pair {
    let world = World::on(Gitea::start());
    let pr = change::of_files(&world, files);
    let early = (!ours_first).then(|| pr_agent(peer, &world, &pr));
    let (ours, floor) = rallygate(&world, &pr);
    Pair { ours, floor, theirs: early.unwrap_or_else(|| pr_agent(peer, &world, &pr)) }
}

/// The time in which at least one write is under way.
#[derive(Default)]
struct Busy {
    writes: usize,
    since: Option<Instant>,
    total: Duration,
}

fn rallygate(world: &World, pr: &Pull<'_>) -> (Figures, f64) {
    let counts = |call: &Call| call.is_write() || call.path.ends_with("git-receive-pack");
    let (traffic, busy) = (world.forge().traffic(), Arc::<Mutex<Busy>>::default());
    let (starting, ending) = (busy.clone(), busy.clone());
    traffic.before(move |call| {
        if counts(call) {
            let mut busy = starting.lock().unwrap();
            busy.writes += 1;
            busy.since.get_or_insert_with(Instant::now);
        }
        Fate::Pass
    });
    traffic.after(move |call| {
        if counts(call) {
            let mut busy = ending.lock().unwrap();
            busy.writes -= 1;
            if busy.writes == 0 {
                let spent = busy.since.take().unwrap().elapsed();
                busy.total += spent;
            }
        }
    });
    let figures = measure::run(world, &["run", "--check", &pr.target()]);
    traffic.calm();
    assert_eq!((pr.receipts(1).len(), pr.state()), (2, Some(State::Success)), "both seats posted");
    pr.summary();
    (figures, busy.lock().unwrap().total.as_secs_f64())
}

fn pr_agent(peer: &Path, world: &World, pr: &Pull<'_>) -> Figures {
    let model = Model::start("peer", Api::OpenAi);
    model.replies(Reply::Text(ANSWER.into()));
    let variables = world.forge().variables();
    let (repo, token) = (&variables[0].1, &variables[2].1);
    let home = tempfile::tempdir().unwrap();
    let tokenizers = "lib/python3.12/site-packages/litellm/litellm_core_utils/tokenizers";

    let mut run = world.rallygate(&[]);
    run.command = Command::new(peer.join("bin/pr-agent"));
    run.command.args(["--pr_url", &format!("{repo}/pulls/{}", pr.number), "review"]);
    run.command.current_dir(&home).env_clear().env("HOME", home.path());
    run.command.env("TIKTOKEN_CACHE_DIR", peer.join(tokenizers)).envs([
        ("PATH", "/usr/bin:/bin"),
        ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
        ("CONFIG__GIT_PROVIDER", "gitea"),
        ("CONFIG__MODEL", "gpt-4o"),
        ("GITEA__URL", repo.rsplitn(3, '/').last().unwrap()),
        ("GITEA__PERSONAL_ACCESS_TOKEN", token),
        ("OPENAI__KEY", "stub-model-key"),
        ("OPENAI__API_BASE", &format!("{}/v1", model.url())),
    ]);
    let figures = measure::invocation(world, run);
    // It exits 0 whatever happens.
    assert!(
        model.prompts().iter().any(|prompt| prompt.contains("_line_0")),
        "pr-agent sent the change"
    );
    let comments = pr.bot_comments();
    assert!(
        comments.iter().any(|it| it.body.contains("PR Reviewer Guide")),
        "pr-agent posted: {comments:#?}"
    );
    figures
}
