//! The command `guard`, which keeps a GitLab pipeline from passing before rallygate has spoken.
//!
//! GitLab can require a green pipeline but not a status by name, so a job has to hold the pipeline.

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use tokio::time::Instant;
use url::Url;

use super::connect::Site;
use super::exit::Exit;
use super::{Context, args, ci, json};
use crate::domain::facts::{Slot, State};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Number, Oid, Subject};
use crate::git::{Remote, Repo};
use crate::journal::{self, Home, JournalBranch, JournalReader as _};
use crate::rules::status::announced;

const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// The job's predefined variables, less their `CI_`.
#[derive(Deserialize)]
struct Job {
    pipeline_id: u64,
    project_id: u64,
    commit_sha: Oid,
    job_token: String,
    merge_request_iid: u64,
    merge_request_project_id: u64,
    merge_request_project_url: String,
    /// Set only where `commit_sha` is a temporary merge commit.
    merge_request_source_branch_sha: Option<String>,
    merge_request_target_branch_name: String,
}

impl Job {
    fn head(&self) -> &str {
        self.merge_request_source_branch_sha.as_deref().unwrap_or(self.commit_sha.as_ref())
    }
}

/// Why the job may not pass.
struct Held {
    exit: Exit,
    message: String,
    hint: &'static str,
}

pub async fn guard(context: &Context, args: args::Guard) -> Result<Exit> {
    let job: Job = ci::variables(&context.env, "CI_").map_err(|fault| Fault {
        hint:
            "`guard` runs only in a GitLab merge-request pipeline; elsewhere, use `status --check`"
                .into(),
        ..fault
    })?;
    if job.project_id != job.merge_request_project_id {
        return Err(Fault::new(
            Code::Unauthorized,
            "this pipeline runs in a fork, where rallygate cannot gate it",
            "a member of the target project chooses \"Run pipeline\" on the merge request",
        ));
    }
    let held = if args.journal {
        await_approval(&job, args.wait.unwrap_or_default()).await?
    } else {
        find_status(context, &job).await?
    };
    if let Some(Held { message, hint, .. }) = &held {
        context.output.error(&Fault::new(Code::Conflict, message, *hint));
    }
    if context.output.json {
        let document = serde_json::json!({ "v": json::VERSION, "mayPass": held.is_none() });
        context.output.document(&document)?;
    } else if held.is_none() {
        let why = if args.journal { "its head is APPROVED" } else { "the status now decides it" };
        context.output.text(&format!("Pipeline {} is released: {why}.\n", job.pipeline_id))?;
    }
    Ok(held.map_or(Exit::Done, |held| held.exit))
}

/// Any state will do: once the status is a job of this pipeline, it decides.
async fn find_status(context: &Context, job: &Job) -> Result<Option<Held>> {
    let site = Site::open(context, &[job.merge_request_iid.to_string()], None).await?;
    let (id, commit) = (job.pipeline_id, job.commit_sha.clone());
    // Only a write needs the ref.
    let posted =
        site.forge.statuses(&Slot::Pipeline { id, commit, git_ref: String::new() }).await?;
    let me = &site.forge.repository().me;
    Ok(posted.iter().all(|status| status.creator.as_ref() != Some(me)).then(|| Held {
        exit: Exit::Pending,
        message: format!("pipeline {id} has no status from {me}"),
        hint: "if it is still the merge request's newest pipeline, retry this job",
    }))
}

/// The job's token cannot read statuses, but it can fetch the journal.
async fn await_approval(job: &Job, wait: Duration) -> Result<Option<Held>> {
    let url = Url::parse(&format!("{}.git", job.merge_request_project_url)).map_err(|error| {
        let message = format!("CI_MERGE_REQUEST_PROJECT_URL is not a URL: {error}");
        Fault::new(Code::InvalidInput, message, "do not override GitLab's own variables")
    })?;
    let password = Arc::new(SecretString::from(job.job_token.as_str()));
    let remote = Remote { url, username: "gitlab-ci-token".into(), password };
    let journals = JournalBranch::new(Repo::scratch()?, Home::Remote(remote));
    let subject = Subject::Pull(Number(job.merge_request_iid));
    let (head, target) = (job.head(), Branch::new(&job.merge_request_target_branch_name));
    let started = Instant::now();
    tracing::info!("waiting for the verdict on {head} in `{}`", journal::BRANCH);
    let state = loop {
        journals.sync().await?;
        let state =
            announced(&journal::decode(journals.load(&subject).await?.as_ref()), head, &target);
        let waited = started.elapsed();
        if state != State::Pending || waited >= wait {
            break state;
        }
        let pause = (waited / 4).clamp(Duration::from_millis(500), LONGEST_PAUSE);
        tokio::time::sleep(pause.min(wait - waited)).await;
    };
    let (exit, is) = match state {
        State::Approved => return Ok(None),
        State::Pending => (Exit::Pending, "PENDING, or no sweep has seen it"),
        State::Changes => (Exit::Changes, "CHANGES"),
        State::Unknown => (Exit::Failed, "UNKNOWN"),
    };
    let hint = "do what rallygate's summary asks; if that needs no push, then retry this job";
    Ok(Some(Held { exit, message: format!("the gate of {head} is {is}"), hint }))
}
