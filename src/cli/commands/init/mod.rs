//! The command `init`. The workflows that it writes are the shipped examples.

mod from;
mod policy;

use std::io::{self, ErrorKind, Write as _};
use std::path::{Path, PathBuf};

use crate::cli::context::Context;
use crate::cli::locate::{ForgeChoice, Selection, given_forge};
use crate::cli::output::{Exit, json};
use crate::domain::commits::{Author, Committer};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Branch, Oid};
use crate::domain::path::RepoPath;
use crate::forge::{Setup, SetupRequest, Workflow};
use crate::git::{Edit, RefUpdate, Repo, tip_of};
use crate::policy::{FILE_NAME, Policy};
use crate::render::init::{self as say, Report};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// On GitHub and GitLab: keep the secrets from every branch but the default one
    #[arg(long)]
    pub hardened: bool,
    /// The copy of rallygate that CI installs; a URL names one outside github.com [default: the
    /// repository and commit that this binary was built from]
    #[arg(long, value_name = "OWNER/REPO@REF")]
    pub from: Option<String>,
    /// On GitLab: the jobs' image [default: the one in that copy's own registry]
    #[arg(long)]
    pub image: Option<String>,
}

/// The checkout that is being set up.
struct Place {
    forge: ForgeChoice,
    folder: PathBuf,
    /// The scheme, host and port of its `origin`.
    server: Option<String>,
}

impl Place {
    async fn find(context: &Context) -> Result<Self> {
        let here = |forge, server| Self { forge, folder: ".".into(), server };
        match (given_forge(context)?, Selection::find(context, &[]).await) {
            (_, Ok(Selection::Local { path, .. })) => {
                Ok(Self { forge: ForgeChoice::Local, folder: path, server: None })
            }
            (_, Ok(Selection::Hosted(hosted))) => {
                let server = hosted.repo_url.origin.origin().ascii_serialization();
                Ok(here(ForgeChoice::Hosted(hosted.adapter), Some(server)))
            }
            // The checkout may have no `origin` yet.
            (Some(forge), Err(_)) => Ok(here(forge, None)),
            (None, Err(fault)) if fault.code == Code::Unavailable => {
                Err(Fault { hint: "name the kind of forge with --forge".into(), ..fault })
            }
            (None, Err(fault)) => Err(fault),
        }
    }
}

pub async fn init(context: &Context, args: Args) -> Result<Exit> {
    let place = Place::find(context).await?;
    let repo = Repo::discover(&place.folder)?;
    let worktree = repo.worktree().await?;
    if worktree.bare {
        let message = "this repository has no working tree to write to";
        return Err(Fault::new(Code::InvalidInput, message, "run `rallygate init` in a clone"));
    }
    let (root, draft) = (&worktree.root, policy::draft(&context.env)?);
    let existing = std::fs::read(root.join(FILE_NAME)).ok();
    let (existing, mistake) = match existing.map(|bytes| Policy::parse(FILE_NAME, &bytes)) {
        Some(Err(fault)) => (None, Some(say::invalid_policy(&fault))),
        parsed => (parsed.transpose()?, None),
    };
    let merges = existing.as_ref().is_some_and(|policy| policy.merge.on_pass);
    let setup = setup(&place, &args, root, merges, &draft)?;

    let mut report = Report { forge: place.forge.name(), keys: draft.found, ..Report::default() };
    report.steps.extend(mistake);
    for Workflow { path, text, is_shared } in
        [Workflow::own(FILE_NAME, draft.text)].into_iter().chain(setup.workflows)
    {
        if create(&root.join(&path), &text).map_err(|error| unwritable(&path, error))? {
            report.written.push(path);
            continue;
        }
        let there = std::fs::read(root.join(&path)).unwrap_or_default();
        if is_shared && !String::from_utf8_lossy(&there).contains("rallygate") {
            report.steps.push(say::merge_into(&path, &text));
        } else if path != FILE_NAME
            && there != text.as_bytes()
            && (args.hardened || args.from.is_some())
        {
            report.steps.push(say::differs(&path, args.hardened));
        }
        report.kept.push(path);
    }
    if let Some((name, file)) = setup.branch {
        let account = Author::new(
            worktree.user.as_deref().unwrap_or_default(),
            worktree.email.as_deref().unwrap_or_default(),
        );
        let committer =
            Committer { account, style: existing.map(|it| it.commits).unwrap_or_default() };
        if create_branch(&repo, name, file, &committer).await? {
            report.branches.push(name);
        }
    }
    report.steps.extend(setup.steps);

    if context.output.json {
        let Report { forge, keys, written, kept, branches, steps } = report;
        context.output.document(&serde_json::json!({
            "v": json::VERSION, "forge": forge, "keys": keys,
            "written": written, "kept": kept, "branches": branches, "steps": steps,
        }))?;
    } else {
        context.output.text(&report.text())?;
    }
    Ok(Exit::Done)
}

fn setup(
    place: &Place,
    args: &Args,
    root: &Path,
    merges: bool,
    draft: &policy::Draft,
) -> Result<Setup> {
    let ForgeChoice::Hosted(adapter) = place.forge else {
        if args.hardened {
            let message = "a local repository has no workflow to harden";
            return Err(Fault::new(Code::InvalidInput, message, "leave out --hardened"));
        }
        return Ok(Setup {
            steps: say::local_steps(&draft.found, &draft.missing),
            ..Setup::default()
        });
    };
    let from = &from::find(args.from.as_deref())?;
    let mut setup = adapter.setup(&SetupRequest {
        hardened: args.hardened,
        merges,
        root,
        server: place.server.as_deref(),
        from,
        image: args.image.as_deref(),
        keys: &say::keys(&draft.found, &draft.missing),
    })?;
    if Oid::try_from(from.git_ref.clone()).is_err() {
        setup.steps.insert(0, say::moving_ref(&from.git_ref));
    }
    setup.steps.push(say::LAST_HOSTED_STEP.into());
    Ok(setup)
}

/// Creates a branch that holds only this file. False if it exists already, here or on `origin`.
async fn create_branch(repo: &Repo, name: &str, file: Workflow, by: &Committer) -> Result<bool> {
    if tip_of(&repo.refs().await?, &Branch::new(name)).is_some() {
        return Ok(false);
    }
    let edits = vec![(RepoPath::parse(&file.path), Edit::Write(file.text.into()))];
    let commit = repo.commit(None, edits, by, "Run rallygate's sweeps").await?;
    Ok(repo.move_ref(&format!("refs/heads/{name}"), None, &commit).await? == RefUpdate::Done)
}

/// Creates a file. False if the path exists already, even as a broken link.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    match std::fs::File::create_new(path) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

fn unwritable(name: &str, error: io::Error) -> Fault {
    let hint = "check the folders on its path and their permissions, then run again";
    Fault::new(Code::Unavailable, format!("cannot write {name}: {error}"), hint).caused_by(error)
}
