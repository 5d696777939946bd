//! The command `review`: a rally like any other, on a journal that is thrown away.

mod changes;
mod sarif;

use std::path::{Path, PathBuf};

use changes::Changes;

use super::connect::Site;
use super::exit::Exit;
use super::{Context, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{AgentName, Subject};
use crate::domain::list::distinct;
use crate::engine::{Outcome, StopSignal};
use crate::forge::local::Local;
use crate::journal::JournalReader as _;
use crate::policy::{Panel, Policy};
use crate::rules::Mode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pull request or, with `--repo PATH`, a branch [default: the working tree]
    #[arg(conflicts_with_all = ["staged", "base", "last"])]
    target: Option<String>,
    /// Only what is staged
    #[arg(long, conflicts_with = "last")]
    staged: bool,
    /// Also the commits since the work branched off from this
    #[arg(long, value_name = "REF", conflicts_with = "last")]
    base: Option<String>,
    /// The last N merged pull requests or, with `--repo PATH`, commits of the default branch
    #[arg(long, value_name = "N")]
    last: Option<std::num::NonZeroU16>,
    /// Seat these agents instead of the policy's panel
    #[arg(long = "reviewer", value_name = "AGENT", value_delimiter = ',')]
    reviewers: Vec<String>,
    /// Also write the open findings as SARIF
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

pub async fn review(context: &Context, args: Args) -> Result<Exit> {
    // Found out before anything is spent.
    args.sarif.as_deref().map(|path| write(path, b"")).transpose()?;
    let Changes { repo, repository, pulls, upstream } = changes::gather(context, &args).await?;
    let subjects: Vec<Subject> = pulls.iter().map(|pull| pull.subject.clone()).collect();
    let site = Site::on_disk(Local::holding(repo.clone(), repository, pulls, upstream), repo);
    let observer = site.observer(context, Mode::Act, None)?;
    let policy = observer.policy(&site.journal.sync().await?).await??;
    let observer = observer.with_policy(seated(&policy, &args.reviewers)?);

    let engine = super::start::engine(context, &site, observer, &StopSignal::new(None))?;
    let mut outcomes = engine.serve_all(&subjects).await;
    for seen in outcomes.iter_mut().filter_map(|outcome| outcome.seen.as_mut()) {
        seen.audience.of_review = true;
    }

    report(context, &site, &outcomes, args.last.is_some())?;
    let exits = outcomes.iter().map(|outcome| Exit::of(outcome, context.global.check, true));
    let exit = exits
        .chain(engine.stop.was_signalled().then_some(Exit::Failed))
        .max()
        .unwrap_or(Exit::Done);
    if let Some(path) = &args.sarif {
        write(path, format!("{:#}\n", sarif::log(&outcomes, exit >= Exit::Failed)).as_bytes())?;
    }
    Ok(exit)
}

fn seated(policy: &Policy, names: &[String]) -> Result<Policy> {
    let required = distinct(names.iter().map(|name| AgentName::new(name.trim())));
    for name in &required {
        policy.named(name)?;
    }
    let panel = if required.is_empty() {
        policy.panel.clone()
    } else {
        Panel::Named { required, bonus: Vec::new() }
    };
    Ok(policy.for_review(panel))
}

fn report(context: &Context, site: &Site, outcomes: &[Outcome], is_many: bool) -> Result<()> {
    let output = &context.output;
    for fault in outcomes.iter().filter_map(|outcome| outcome.fault.as_ref()) {
        output.error(fault);
    }
    if output.json {
        let results: Vec<_> =
            outcomes.iter().map(|it| json::Status::new(site.name(&it.subject), it)).collect();
        return output.document(&serde_json::json!({ "v": json::VERSION, "results": results }));
    }
    for (at, outcome) in outcomes.iter().enumerate() {
        output.text(if at > 0 { "\n" } else { "" })?;
        output.outcome(&site.name(&outcome.subject), outcome)?;
    }
    output.text(match (outcomes, is_many) {
        ([], true) => "Nothing to review: nothing has been merged.\n",
        ([], false) => "Nothing to review. To include commits, give `--base main`.\n",
        _ => "",
    })
}

fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    std::fs::write(path, bytes).map_err(|error| {
        Fault::new(
            Code::InvalidInput,
            format!("cannot write {}: {error}", path.display()),
            "check the path in --sarif",
        )
    })
}
