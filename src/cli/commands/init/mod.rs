//! The command `init`. The workflows that it writes are the shipped examples.

mod policy;

use std::io::{self, ErrorKind, Write as _};
use std::path::Path;

use crate::cli::context::Context;
use crate::cli::locate::{ForgeChoice, Selection, given_forge};
use crate::cli::output::{Exit, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::{Setup, SetupRequest};
use crate::git::Repo;
use crate::policy::FILE_NAME;
use crate::render::init::{self as say};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// On GitHub and GitLab: keep the secrets from every branch but the default one
    #[arg(long)]
    pub hardened: bool,
}

pub async fn init(context: &Context, args: Args) -> Result<Exit> {
    let (forge, folder) = match (given_forge(context)?, Selection::find(context, &[]).await) {
        (_, Ok(Selection::Local { path, .. })) => (ForgeChoice::Local, path),
        (_, Ok(Selection::Hosted(hosted))) => (ForgeChoice::Hosted(hosted.adapter), ".".into()),
        // The checkout may have no `origin` yet.
        (Some(forge), Err(_)) => (forge, ".".into()),
        (None, Err(fault)) if fault.code == Code::Unavailable => {
            return Err(Fault { hint: "name the kind of forge with --forge".into(), ..fault });
        }
        (None, Err(fault)) => return Err(fault),
    };

    let worktree = Repo::discover(&folder)?.worktree().await?;
    if worktree.bare {
        let message = "this repository has no working tree to write to";
        return Err(Fault::new(Code::InvalidInput, message, "run `rallygate init` in a clone"));
    }
    let draft = policy::draft(&context.env)?;
    let setup = setup(forge, args.hardened, &worktree.root, &draft)?;

    let (mut written, mut kept, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    let mut write_new = |name: &'static str, text: &str| {
        let is_new = create(&worktree.root.join(name), text).map_err(|it| unwritable(name, it))?;
        if is_new { &mut written } else { &mut kept }.push(name);
        Result::<bool>::Ok(is_new)
    };
    write_new(FILE_NAME, &draft.text)?;
    for workflow in &setup.workflows {
        if write_new(workflow.path, workflow.text)? {
            continue;
        }
        let existing = std::fs::read(worktree.root.join(workflow.path)).unwrap_or_default();
        if workflow.is_shared && !String::from_utf8_lossy(&existing).contains("rallygate") {
            steps.push(say::merge_into(workflow.path, workflow.text));
        } else if args.hardened && existing != workflow.text.as_bytes() {
            steps.push(say::differs(workflow.path));
        }
    }
    steps.extend(setup.steps);

    let forge = forge.name();
    if context.output.json {
        context.output.document(&serde_json::json!({
            "v": json::VERSION, "forge": forge, "keys": draft.found,
            "written": written, "kept": kept, "steps": steps,
        }))?;
    } else {
        context.output.text(&say::report(forge, &draft.found, &written, &kept, &steps))?;
    }
    Ok(Exit::Done)
}

fn setup(forge: ForgeChoice, hardened: bool, root: &Path, draft: &policy::Draft) -> Result<Setup> {
    let setup = match forge {
        ForgeChoice::Hosted(adapter) => {
            let keys = &say::keys(&draft.found, &draft.missing);
            adapter.setup(&SetupRequest { hardened, root, keys }).map(|mut setup| {
                setup.steps.push(say::LAST_HOSTED_STEP.into());
                setup
            })
        }
        ForgeChoice::Local if hardened => None,
        ForgeChoice::Local => {
            let steps = say::local_steps(&draft.found, &draft.missing);
            Some(Setup { workflows: Vec::new(), steps })
        }
    };
    setup.ok_or_else(|| {
        Fault::new(
            Code::InvalidInput,
            "only GitHub and GitLab can keep secrets from a branch's workflow",
            "leave out --hardened; on Gitea, run from a second repository as docs/gitea.md describes",
        )
    })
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
