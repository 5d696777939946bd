//! The command `init`. The workflows that it writes are the shipped examples.

mod policy;

use std::io::{self, ErrorKind, Write as _};
use std::path::Path;

use super::args::{self, Forge};
use super::exit::Exit;
use super::place::{self, Place};
use super::{Context, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::git::Repo;
use crate::policy::FILE_NAME;
use crate::render::init::{self as say, Setup};

macro_rules! example {
    ($path:literal) => {
        include_str!(concat!("../../../examples/", $path))
    };
}

const GITLAB_FILE: &str = ".gitlab-ci.yml";

pub async fn init(context: &Context, args: args::Init) -> Result<Exit> {
    let (forge, folder) = match (place::given_forge(context)?, Place::find(context, &[]).await) {
        (_, Ok(Place::Local { path, .. })) => (Forge::Local, path),
        (_, Ok(Place::Hosted(address))) => (address.forge, ".".into()),
        // The checkout may have no `origin` yet.
        (Some(forge), Err(_)) => (forge, ".".into()),
        (None, Err(fault)) if fault.code == Code::Unavailable => {
            return Err(Fault { hint: "name the kind of forge with --forge".into(), ..fault });
        }
        (None, Err(fault)) => return Err(fault),
    };
    let setup = setup(forge, args.hardened)?;
    let worktree = Repo::discover(&folder)?.worktree().await?;
    if worktree.bare {
        let message = "this repository has no working tree to write to";
        return Err(Fault::new(Code::InvalidInput, message, "run `rallygate init` in a clone"));
    }
    let draft = policy::draft(&context.env)?;
    let mut files = vec![(FILE_NAME, draft.text.as_str())];
    files.extend(workflows(setup, &worktree.root));

    let (mut written, mut kept, mut steps) = (Vec::new(), Vec::new(), Vec::new());
    for (name, text) in files {
        let path = worktree.root.join(name);
        if create(&path, text).map_err(|error| unwritable(name, &error))? {
            written.push(name);
            continue;
        }
        kept.push(name);
        let theirs = std::fs::read(&path).unwrap_or_default();
        if name == GITLAB_FILE && !String::from_utf8_lossy(&theirs).contains("rallygate") {
            steps.push(say::merge_into(name, text));
        } else if args.hardened && name != FILE_NAME && theirs != text.as_bytes() {
            steps.push(say::differs(name));
        }
    }
    steps.extend(say::steps(setup, &draft.found, &draft.missing));

    let forge = format!("{forge:?}").to_lowercase();
    if context.output.json {
        context.output.document(&serde_json::json!({
            "v": json::VERSION, "forge": forge, "keys": draft.found,
            "written": written, "kept": kept, "steps": steps,
        }))?;
    } else {
        context.output.text(&say::report(&forge, &draft.found, &written, &kept, &steps))?;
    }
    Ok(Exit::Done)
}

fn setup(forge: Forge, hardened: bool) -> Result<Setup> {
    match (forge, hardened) {
        (Forge::Github, _) => Ok(Setup::GitHub { hardened }),
        (Forge::Gitlab, _) => Ok(Setup::GitLab { hardened }),
        (Forge::Gitea, false) => Ok(Setup::Gitea),
        (Forge::Local, false) => Ok(Setup::Local),
        (Forge::Gitea | Forge::Local, true) => Err(Fault::new(
            Code::InvalidInput,
            "only GitHub and GitLab can keep secrets from a branch's workflow",
            "leave out --hardened; on Gitea, run from a second repository as docs/gitea.md describes",
        )),
    }
}

fn workflows(setup: Setup, root: &Path) -> Vec<(&'static str, &'static str)> {
    const GITHUB: &str = ".github/workflows/rallygate.yml";
    // These examples end with a stand-in for the project's own jobs.
    let ours = |text: &'static str| text.split_once("\ntest:\n").map_or(text, |(ours, _)| ours);
    match setup {
        Setup::GitHub { hardened: false } => vec![(GITHUB, example!("github/rallygate.yml"))],
        Setup::GitHub { hardened: true } => vec![
            (GITHUB, example!("github/hardened/rallygate.yml")),
            (
                ".github/workflows/rallygate-relay.yml",
                example!("github/hardened/rallygate-relay.yml"),
            ),
        ],
        Setup::GitLab { hardened: false } => {
            vec![(GITLAB_FILE, ours(example!("gitlab/simple.gitlab-ci.yml")))]
        }
        Setup::GitLab { hardened: true } => {
            vec![(GITLAB_FILE, ours(example!("gitlab/hardened.gitlab-ci.yml")))]
        }
        Setup::Gitea => {
            // Once .gitea/workflows exists, Gitea ignores the workflows in .github.
            let has = |folder: &str| root.join(folder).join("workflows").is_dir();
            let is_shared = has(".github") && !has(".gitea");
            let name = if is_shared { GITHUB } else { ".gitea/workflows/rallygate.yml" };
            vec![(name, example!("gitea/rallygate.yml"))]
        }
        Setup::Local => Vec::new(),
    }
}

/// False if anything is there already, even a link that leads nowhere.
fn create(path: &Path, text: &str) -> io::Result<bool> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    match std::fs::File::create_new(path) {
        Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        Err(error) => Err(error),
    }
}

fn unwritable(name: &str, error: &io::Error) -> Fault {
    let hint = "check the folders on its path and their permissions, then run again";
    Fault::new(Code::Unavailable, format!("cannot write {name}: {error}"), hint)
}
