//! The command `audit`, and `status` for a commit.

use jiff::Timestamp;

use crate::cli::context::Context;
use crate::cli::locate::{OrgArg, Project, Visited};
use crate::cli::output::{Exit, ci_step, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::engine::{AuditScope, Auditor};
use crate::git::Repo;
use crate::policy;
use crate::render::audit::{Report, Row};
use crate::rules::audit::{Audit, AuditVerdict};
use crate::rules::input::Mode;

/// A job's summary page takes 1 MiB.
const SUMMARY_ROWS: usize = 500;

#[derive(Debug, Default, clap::Args)]
pub struct Args {
    /// Such as v1.2..main, or one branch [default: every gated branch]
    range: Option<String>,
    /// Only what landed within this time, such as 30d, or from this day on, such as 2026-01-31
    #[arg(long, value_name = "TIME", value_parser = since)]
    since: Option<Timestamp>,
    /// Print Markdown. A job's summary page gets it in any case
    #[arg(long, conflicts_with_all = ["json", "csv"])]
    markdown: bool,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    org: OrgArg,
}

fn since(text: &str) -> Result<Timestamp, String> {
    let ago = || Timestamp::now().checked_sub(policy::duration(text).ok()?).ok();
    let moment = text.parse().or_else(|_| format!("{text}T00:00:00Z").parse()).ok();
    moment.or_else(ago).ok_or_else(|| "write it as 30d, or as 2026-01-31".into())
}

/// One repository's audit, with the name of each commit's pull request.
struct Audited {
    audit: Audit,
    subjects: Vec<Option<String>>,
}

pub async fn audit(context: &Context, args: Args) -> Result<Exit> {
    let range = args.range.clone().filter(|range| !range.trim().is_empty());
    let scope = AuditScope::Commits { range, since: args.since };
    let visited =
        Visited::each(context, &args.org, async |project| read(context, project, &scope).await);
    print(context, &visited.await?, &args)
}

pub async fn commit(context: &Context, commit: &str) -> Result<Exit> {
    let (project, scope) = (Project::open_whole(context).await?, AuditScope::One(commit.into()));
    let name = project.forge.repository().name.clone();
    let visited = Visited::one(name, read(context, project, &scope).await?);
    let exit = print(context, &visited, &Args::default())?;
    // A commit from before the gate has not passed it.
    let has_verdict = visited.results.iter().all(|(_, it)| !it.audit.commits.is_empty());
    Ok(if context.global.check && !has_verdict { Exit::Failed } else { exit })
}

async fn read(context: &Context, mut project: Project, scope: &AuditScope) -> Result<Audited> {
    if project.remote.is_some() {
        // A checkout's history may be shallow, so nothing of it is reused.
        project.code = Repo::scratch()?;
    }
    let auditor = Auditor {
        observer: &project.observer(context, Mode::Look, None)?,
        journals: &project.journal,
        repo: &project.code,
        forge: project.remote.as_ref().zip(project.history.as_deref()),
    };
    let audit = auditor.audit(scope).await?;
    let landings = audit.commits.iter().map(|commit| commit.landing.as_ref());
    let subjects = landings.map(|landing| Some(project.name(&landing?.pull.subject))).collect();
    Ok(Audited { audit, subjects })
}

fn print(context: &Context, visited: &Visited<Audited>, args: &Args) -> Result<Exit> {
    let mut report = Report { rows: Vec::new(), before_gate: Vec::new() };
    for (repository, Audited { audit, subjects }) in &visited.results {
        let rows = audit.commits.iter().zip(subjects.iter().cloned());
        report.rows.extend(rows.map(|(it, subject)| Row { repository, subject, it }));
        report.before_gate.extend(audit.before_gate.iter().map(|it| (repository.as_str(), it)));
    }
    let output = &context.output;
    if output.json {
        output.document(&json::audit(&report, &visited.failed, &visited.ungated))?;
    } else if args.csv {
        output.text(&csv(&report)?)?;
        report.sentences().iter().for_each(|sentence| tracing::info!("{sentence}"));
    } else if args.markdown {
        output.markdown(&(report.markdown(usize::MAX) + &visited.left_out(true)))?;
    } else {
        output.text(&(report.table() + &visited.left_out(false)))?;
    }
    ci_step::summarise(&context.env, report.markdown(SUMMARY_ROWS) + &visited.left_out(true))?;

    let has = |verdict| context.global.check && report.count(verdict) > 0;
    Ok(if has(AuditVerdict::Bypassed) || has(AuditVerdict::Direct) {
        Exit::Changes
    } else if has(AuditVerdict::Unknown) {
        Exit::Failed
    } else {
        visited.exit()
    })
}

fn csv(report: &Report<'_>) -> Result<String> {
    let mut bytes = Vec::new();
    let mut writer = csv::Writer::from_writer(&mut bytes);
    report.cells().try_for_each(|row| writer.write_record(row)).map_err(|error| {
        Fault::new(Code::Unavailable, format!("cannot write the CSV: {error}"), "use --json")
    })?;
    drop(writer);
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
