//! The command `guard`, which keeps a GitLab pipeline from passing before rallygate has posted its
//! status.
//!
//! GitLab can require a green pipeline but not a status by name, so a job has to hold the pipeline.

use std::sync::Arc;
use std::time::Duration;

use secrecy::SecretString;
use serde::Deserialize;
use tokio::time::Instant;
use url::Url;

use crate::cli::context::Context;
use crate::cli::locate::{Project, read_ci_variables};
use crate::cli::output::{Exit, json};
use crate::domain::facts::{State, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Number, Oid, Subject};
use crate::git::{Remote, Repo};
use crate::journal::{self, Home, JournalBranch, JournalReader as _};
use crate::policy;
use crate::rules::publish::statuses::{self, Recorded};

const LONGEST_PAUSE: Duration = Duration::from_secs(15);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// With only CI_JOB_TOKEN: fail unless the journal shows this pipeline's head APPROVED
    #[arg(long)]
    pub journal: bool,
    /// How long to wait for that head's review, such as 30m
    #[arg(long, value_name = "TIME", value_parser = policy::duration, requires = "journal")]
    pub wait: Option<Duration>,
}

/// The job's predefined variables, without their `CI_` prefix.
#[derive(Deserialize)]
struct JobVariables {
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

impl JobVariables {
    fn head(&self) -> &str {
        self.merge_request_source_branch_sha.as_deref().unwrap_or(self.commit_sha.as_ref())
    }
}

/// Why the job may not pass.
struct Blocked {
    exit: Exit,
    message: String,
    hint: &'static str,
}

pub async fn guard(context: &Context, args: Args) -> Result<Exit> {
    let job: JobVariables = read_ci_variables(&context.env, "CI_").map_err(|fault| Fault {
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
    let blocked = if args.journal {
        await_approval(&job, args.wait.unwrap_or_default()).await?
    } else {
        find_status(context, &job).await?
    };
    if let Some(Blocked { message, hint, .. }) = &blocked {
        context.output.error(&Fault::new(Code::Conflict, message, *hint));
    }
    if context.output.json {
        let document = serde_json::json!({ "v": json::VERSION, "mayPass": blocked.is_none() });
        context.output.document(&document)?;
    } else if blocked.is_none() {
        let why = if args.journal {
            "its head is APPROVED, or the gate only advises"
        } else {
            "the status now decides it"
        };
        context.output.text(&format!("Pipeline {} is released: {why}.\n", job.pipeline_id))?;
    }
    Ok(blocked.map_or(Exit::Done, |blocked| blocked.exit))
}

/// Looks for our status in this pipeline. Any state will do: once the status is one of its jobs,
/// that job decides whether it passes.
async fn find_status(context: &Context, job: &JobVariables) -> Result<Option<Blocked>> {
    let project = Project::open(context, &[job.merge_request_iid.to_string()], None).await?;
    let (id, commit) = (job.pipeline_id, job.commit_sha.clone());
    // Only a write needs the ref.
    let posted = project
        .forge
        .statuses(&StatusSlot::Pipeline { id, commit, git_ref: String::new() })
        .await?;
    let me = &project.forge.repository().me;
    Ok(posted.iter().all(|status| status.creator.as_ref() != Some(me)).then(|| Blocked {
        exit: Exit::Pending,
        message: format!("pipeline {id} has no status from {me}"),
        hint: "if it is still the merge request's newest pipeline, retry this job",
    }))
}

/// Waits until the journal has a verdict on the head. The job's token cannot read statuses, but it
/// can fetch the journal.
async fn await_approval(job: &JobVariables, wait: Duration) -> Result<Option<Blocked>> {
    let url = Url::parse(&format!("{}.git", job.merge_request_project_url)).map_err(|error| {
        let message = format!("CI_MERGE_REQUEST_PROJECT_URL is not a URL: {error}");
        Fault::new(Code::InvalidInput, message, "do not override GitLab's own variables")
            .caused_by(error)
    })?;
    let password = Arc::new(SecretString::from(job.job_token.as_str()));
    let remote = Remote::new(url, "gitlab-ci-token", password, Instant::now() + wait);
    let journals = JournalBranch::new(Repo::scratch()?, Home::Remote(remote));
    let subject = Subject::Pull(Number(job.merge_request_iid));
    let (head, target) = (job.head(), Branch::new(&job.merge_request_target_branch_name));
    let started = Instant::now();
    tracing::info!("waiting for the verdict on {head} in `{}`", journal::BRANCH);
    let state = loop {
        journals.sync().await?;
        let state = statuses::recorded_state(
            &journal::decode(journals.load(&subject).await?.as_ref()),
            head,
            &target,
        );
        let waited = started.elapsed();
        if matches!(state, Recorded::Settled(_) | Recorded::Advisory) || waited >= wait {
            break state;
        }
        let pause = (waited / 4).clamp(Duration::from_millis(500), LONGEST_PAUSE);
        tokio::time::sleep(pause.min(wait - waited)).await;
    };
    let ask_summary = "do what rallygate's summary asks; if that needs no push, retry this job once \
        the summary says APPROVED";
    let (exit, state_text, hint) = match state {
        Recorded::Settled(State::Approved) | Recorded::Advisory => return Ok(None),
        Recorded::Settled(State::Pending) => {
            (Exit::Pending, "PENDING until a person acts", ask_summary)
        }
        Recorded::Settled(State::Changes) => (Exit::Changes, "CHANGES", ask_summary),
        Recorded::Settled(State::Unknown) => (Exit::Failed, "UNKNOWN", ask_summary),
        Recorded::UnderWay => (Exit::Pending, "still PENDING", ask_summary),
        Recorded::Nothing => (
            Exit::Pending,
            "PENDING, as no sweep has seen it",
            "check the webhook, and that a runner is free for `rallygate-sweep` while this job \
             waits; then retry this job",
        ),
    };
    Ok(Some(Blocked { exit, message: format!("the gate of {head} is {state_text}"), hint }))
}
