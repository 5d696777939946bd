//! Sets up rallies on a journal that is thrown away.

use super::changes::Changes;
use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::domain::fault::Result;
use crate::domain::ids::{AgentName, Subject};
use crate::domain::list::distinct;
use crate::domain::record::Record;
use crate::engine::Observer;
use crate::forge::local::Local;
use crate::journal::JournalReader as _;
use crate::journal::{self, JournalWriter as _, Write};
use crate::policy::{Panel, Policy};
use crate::rules::input::Mode;

pub struct Throwaway {
    pub project: Project,
    pub observer: Observer,
    /// One for each change, in order.
    pub subjects: Vec<Subject>,
}

impl Throwaway {
    /// `reviewers` take the place of the policy's panel, if there are any.
    pub async fn new(context: &Context, changes: Changes, reviewers: &[String]) -> Result<Self> {
        let Changes { repo, repository, pulls, upstream, bases } = changes;
        let subjects = pulls.iter().map(|pull| pull.subject.clone()).collect();
        let project = Project::on_disk(
            Local::with_pulls(repo.clone(), repository, pulls, upstream),
            repo,
            bases,
        );
        let observer = project.observer(context, Mode::Act, None)?;
        let policy = observer.policy(&project.journal.sync().await?).await?.parsed?;
        let observer = observer.with_policy(with_reviewers(&policy, reviewers)?);
        Ok(Self { project, observer, subjects })
    }
}

/// Starts a subject's journal with the answers of earlier reviews.
pub async fn recall(project: &Project, subject: &Subject, earlier: &[Record]) -> Result<()> {
    let (subject, lines) = (subject.clone(), journal::encode(earlier));
    let by = Policy::committer(None, project.forge.repository());
    project
        .journal
        .store(Write { subject, expected: None, lines, set_aside: false, by })
        .await
        .map(drop)
}

fn with_reviewers(policy: &Policy, names: &[String]) -> Result<Policy> {
    let required = distinct(names.iter().map(|name| AgentName::new(name.trim())));
    for name in &required {
        policy.named(name)?;
    }
    if required.is_empty() {
        return Ok(policy.for_review(policy.panel.clone()));
    }
    let mut policy = policy.for_review(Panel::Named { required, bonus: Vec::new() });
    policy.rules.iter_mut().for_each(|rule| rule.required.clear());
    Ok(policy)
}
