//! The commands `request`, `verdict` and `dispute`. On a hosted forge they post a comment, which the next run
//! records.

use super::engine;
use super::status;
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::cli::output::Exit;
use crate::domain::facts::{Access, PullState};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::FindingId;
use crate::domain::ids::{Branch, RoleName, Slug, Subject};
use crate::domain::record::{DocumentRequest, Verb};
use crate::domain::text;
use crate::engine::StopSignal;
use crate::engine::{Engine, Outcome};
use crate::git::tip_of;
use crate::journal::JournalReader as _;
use crate::render;
use crate::rules::input::{JournalView, Mode, Snapshot, command};
use crate::rules::people::document;
use crate::rules::publish::GateView;

#[derive(Debug, clap::Args)]
pub struct RequestArgs {
    /// A pull request, a branch or a slug; with --of, the document's title
    #[arg(value_name = "TARGET|TITLE")]
    target: String,
    /// Roles, or users as @NAME
    #[arg(long = "reviewer", value_name = "ROLE", required = true, num_args = 1.., value_delimiter = ',')]
    reviewers: Vec<String>,
    /// Where the document is
    #[arg(long, value_name = "URL")]
    of: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct VerdictArgs {
    /// A pull request, a branch or a slug
    #[arg(value_name = "TARGET|SLUG")]
    target: String,
    #[arg(ignore_case = true)]
    verdict: Stance,
    /// The role that it is given for [default: all that you hold]
    #[arg(long)]
    role: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
    /// Approve only if this is still the head [default: whatever is the head now]
    #[arg(long, value_name = "COMMIT", value_parser = commit)]
    head: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct DisputeArgs {
    /// A pull request or a branch
    target: String,
    /// Such as F3
    finding: FindingId,
    /// Why it is wrong. Name the code that shows it
    #[arg(long, value_name = "TEXT")]
    reason: String,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Stance {
    Approve,
    Changes,
}

fn commit(text: &str) -> Result<String, &'static str> {
    command::is_commit(text)
        .then(|| text.to_lowercase())
        .ok_or("give at least 7 digits of a commit's id")
}

pub async fn verdict(context: &Context, args: VerdictArgs) -> Result<Exit> {
    let (role, note) =
        (args.role.map(|role| RoleName::new(role.trim())), args.note.unwrap_or_default());
    let verb = match args.verdict {
        Stance::Approve => Verb::Approve { role, head: args.head },
        Stance::Changes => Verb::Changes { role, note: text::gist(&note) },
    };
    submit(context, args.target, verb, &note).await
}

pub async fn dispute(context: &Context, args: DisputeArgs) -> Result<Exit> {
    let verb = command::dispute(Some(args.finding), &args.reason);
    submit(context, args.target, verb, args.reason.trim()).await
}

pub async fn request(context: &Context, args: RequestArgs) -> Result<Exit> {
    if args.reviewers.len() > command::MOST_NAMES {
        let message = format!("a request names at most {} reviewers", command::MOST_NAMES);
        return Err(Fault::new(Code::InvalidInput, message, "ask for the others in another one"));
    }
    let roles = args.reviewers.iter().map(|role| RoleName::new(role.trim())).collect();
    match args.of {
        Some(of) => {
            open_document_review(context, &args.target, of.trim(), Verb::Request { roles }).await
        }
        None => submit(context, args.target, Verb::Request { roles }, "").await,
    }
}

/// Checks that the rules would grant the typed command, and returns it with its roles spelled as in
/// the policy.
fn granted(snapshot: &Snapshot) -> Result<Verb> {
    snapshot.policy.clone()?;
    let gate = GateView::of(snapshot);
    if let Some(refusal) = render::refused_command(snapshot, &gate) {
        return Err(refusal);
    }
    snapshot.typed().map(|intent| intent.verb.clone()).ok_or_else(|| {
        let state = if snapshot.pull.state == PullState::Open { "UNKNOWN" } else { "not open" };
        let why =
            gate.blockers.first().map(|reason| render::Audience::of(snapshot).explain(reason));
        Fault::new(
            Code::Conflict,
            format!("{} is {state}", snapshot.subject),
            why.unwrap_or_default(),
        )
    })
}

/// Posts the command as a comment or, on the local forge, records it at once.
async fn submit(context: &Context, target: String, verb: Verb, note: &str) -> Result<Exit> {
    let project = Project::open(context, std::slice::from_ref(&target), None).await?;
    let name = match verb {
        Verb::Dispute { .. } => "dispute",
        Verb::Request { .. } => "request",
        _ => "verdict",
    };
    let (subject, engine) = (
        project.subject(name)?,
        engine::without_signals(context, &project, Mode::Look, Some(verb))?,
    );
    let mut snapshot = engine.observer.snapshot(subject).await?;
    if let (Subject::Branch(_), Some(slug)) = (subject, Slug::parse(target.trim())) {
        let review = engine.observer.journal(&Subject::Document(slug.clone())).await?;
        if let review = JournalView::of(&review)
            && review.document_request().is_some()
            && review.seal().is_none()
        {
            let message = format!("`{slug}` names both a branch and an open review of a document");
            let hint = format!("say which: `refs/heads/{subject}` or `review:{slug}`");
            return Err(Fault::new(Code::Conflict, message, hint));
        }
    }
    let verb = granted(&snapshot)?;
    match &engine.writer {
        // The local forge has no next run, so this one asks the judge.
        None if matches!(verb, Verb::Dispute { .. }) => {
            let observer = project.observer(context, Mode::Act, Some(verb))?;
            let engine = engine::with_signals(context, &project, observer, &StopSignal::new(None))?;
            let outcome = engine.serve(subject).await;
            let exit = status::report(context, &project, &outcome)?;
            return Ok(exit.max(Exit::of(&outcome, false, true)));
        }
        Some(writer) => {
            let comment = render::people::command(&snapshot, &verb, note);
            writer.comments.post(&snapshot.pull.subject, &comment).await?;
            tracing::info!("posted as {}; the next run records it", snapshot.repository.me);
        }
        None => {
            snapshot = engine.record_command(subject).await?;
            granted(&snapshot)?;
            if matches!(verb, Verb::Approve { .. }) && !note.trim().is_empty() {
                tracing::warn!(
                    "the local forge has no comments, so an approval's note is not kept"
                );
            }
        }
    }
    status::report(context, &project, &Outcome::of(&snapshot))
}

async fn open_document_review(
    context: &Context,
    title: &str,
    of: &str,
    verb: Verb,
) -> Result<Exit> {
    let slug = Slug::of(title).ok_or_else(|| {
        Fault::new(
            Code::InvalidInput,
            "the title has no word to make a slug of",
            "give one such as \"Billing plan\"",
        )
    })?;
    if of.is_empty() || of.len() > 2000 {
        return Err(Fault::new(
            Code::InvalidInput,
            "--of names no document",
            "give its URL or its path",
        ));
    }
    let project = Project::open(context, &[], None).await?;
    let (subject, engine) = (
        Subject::Document(slug.clone()),
        engine::without_signals(context, &project, Mode::Look, Some(verb))?,
    );
    let exists = || {
        let hint = format!("see `rallygate status {slug}`, or give another title");
        Fault::new(Code::Conflict, format!("a review named `{slug}` already exists"), hint)
    };
    if project.remote.is_none()
        && tip_of(&project.journal.sync().await?, &Branch::new(slug.as_ref())).is_some()
    {
        let message = format!("a branch named `{slug}` already exists");
        return Err(Fault::new(Code::Conflict, message, "give the review another title"));
    }
    if engine.observer.document(&slug).await?.is_some() {
        return Err(exists());
    }
    let by = project.forge.repository().me.clone();
    // A CI job's token belongs to no user with write access. The forge itself limits which issues
    // it may open.
    let is_job = by.as_ref().ends_with("[bot]") || by.as_ref() == "gitea-actions";
    if !is_job && project.forge.access(&by).await? < Access::Writer {
        let message = format!("`request` from {by} did nothing");
        return Err(Fault::new(
            Code::Unauthorized,
            message,
            "it needs write access to this repository",
        ));
    }
    let mut asked = DocumentRequest {
        title: text::gist(title),
        of: of.into(),
        by,
        roles: Vec::new(),
        issue: None,
    };
    let snapshot = engine.observer.preview_document(&subject, asked.clone()).await?;
    if let Verb::Request { roles } = granted(&snapshot)? {
        asked.roles = roles;
    }
    let is_first = match engine.writer {
        Some(_) => open_issue(&engine, &snapshot, &slug, &asked).await?,
        None => engine.start_journal(&snapshot, document::opening(asked, snapshot.now)).await?,
    };
    if !is_first {
        return Err(exists());
    }
    status::report(context, &project, &Outcome::of(&snapshot))
}

/// Opens the issue that holds the review. False if another request for the slug came first.
async fn open_issue(
    engine: &Engine,
    snapshot: &Snapshot,
    slug: &Slug,
    asked: &DocumentRequest,
) -> Result<bool> {
    let issues = &engine.writer()?.issues;
    let text = render::people::invitation(snapshot, &GateView::of(snapshot), asked);
    let body = format!("{text}\n\n{}", document::marker(slug, &asked.of, &asked.roles));
    let issue = issues.file(&asked.title, &body, document::LABEL).await?;
    let first = engine.observer.document(slug).await?.and_then(|it| it.issue);
    if first.is_some_and(|first| first != issue.number) {
        issues.close(issue.number).await?;
        return Ok(false);
    }
    tracing::info!("the review lives at {}", issue.url);
    Ok(true)
}
