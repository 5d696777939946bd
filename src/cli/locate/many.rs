//! Runs a report over one repository, over several, or over all of an organisation.

use super::connection::{connection, required_credential};
use super::location::{Location, RepoUrl};
use super::project::Project;
use super::selection::{HostedSelection, Selection};
use crate::cli::context::Context;
use crate::cli::output::Exit;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::list::distinct;
use crate::render::escape;

/// Stands for the repository where a URL needs one, and only its owner is meant.
const ANY: &str = "_";

#[derive(Debug, Default, clap::Args)]
pub struct OrgArg {
    /// Every repository of this organisation or group that has the gate: its URL, or its name on
    /// the server of --repo
    #[arg(long, value_name = "URL|NAME")]
    org: Option<String>,
}

/// What a report found in each repository.
pub struct Visited<T> {
    /// Each with its repository's name.
    pub results: Vec<(String, T)>,
    /// The repositories that could not be read. Their errors have been printed.
    pub failed: Vec<String>,
    /// An organisation's repositories that have neither a policy nor a journal.
    pub ungated: Vec<String>,
    pub is_many: bool,
}

impl<T> Visited<T> {
    pub fn one(name: String, result: T) -> Self {
        Self {
            results: vec![(name, result)],
            failed: Vec::new(),
            ungated: Vec::new(),
            is_many: false,
        }
    }

    /// Among several repositories, one that fails does not stop the others.
    pub async fn each(
        context: &Context,
        OrgArg { org }: &OrgArg,
        mut read: impl AsyncFnMut(Project) -> Result<T>,
    ) -> Result<Self> {
        let org = org.as_deref().map(str::trim).filter(|org| !org.is_empty());
        let selections = match org {
            Some(org) => of_organisation(context, org).await?,
            None if context.repo_flags().count() > 1 => of_flags(context).await?,
            None => {
                let project = Project::open_whole(context).await?;
                return Ok(Self::one(
                    project.forge.repository().name.clone(),
                    read(project).await?,
                ));
            }
        };
        let mut all =
            Self { results: Vec::new(), failed: Vec::new(), ungated: Vec::new(), is_many: true };
        for selection in selections {
            let given = selection.name();
            let visit = async {
                let project = Project::connect(context, selection.without_event(), None).await?;
                let name = project.forge.repository().name.clone();
                if org.is_some() && !project.has_gate().await? {
                    all.ungated.push(name);
                } else {
                    all.results.push((name, read(project).await?));
                }
                Ok::<(), Fault>(())
            };
            if let Err(fault) = visit.await {
                context.output.error(&Fault { message: format!("{given}: {fault}"), ..fault });
                all.failed.push(given);
            }
        }
        Ok(all)
    }

    /// The lines that name the repositories which a report leaves out.
    pub fn left_out(&self, in_markdown: bool) -> String {
        let line = |opening: &str, names: &[String]| match (names.join(", "), in_markdown) {
            (none, _) if none.is_empty() => none,
            (names, true) => format!("\n{opening}: {}.\n", escape::inline(&names, usize::MAX)),
            (names, false) => format!("{opening}: {names}.\n"),
        };
        line("Left out, as they have no gate", &self.ungated)
            + &line("Could not be read", &self.failed)
    }

    pub fn exit(&self) -> Exit {
        if self.failed.is_empty() { Exit::Done } else { Exit::Failed }
    }
}

async fn of_flags(context: &Context) -> Result<Vec<Selection>> {
    let locations = distinct(context.repo_flags()).into_iter().map(Location::parse);
    let locations = locations.collect::<Result<Vec<_>>>()?;
    let servers = locations.iter().filter_map(|location| match location {
        Location::Url(url) => Some(&url.origin),
        Location::Path(_) => None,
    });
    // The token is meant for one server, and must not be sent to another.
    if distinct(servers).len() > 1 {
        let message = "the repositories are on different servers";
        return Err(Fault::new(
            Code::InvalidInput,
            message,
            "run once for each server, with its token",
        ));
    }
    let mut selections = Vec::new();
    for location in locations {
        selections.push(Selection::at(context, Some(location), &[]).await?);
    }
    Ok(selections)
}

async fn of_organisation(context: &Context, org: &str) -> Result<Vec<Selection>> {
    let (org, is_url) = (org.trim_matches('/'), org.contains("://"));
    let any = format!("{org}/{ANY}");
    let selection = match is_url {
        true => Selection::at(context, Some(Location::Url(RepoUrl::parse(&any)?)), &[])
            .await
            .map(Some)?,
        false => Selection::find(context, &[]).await.inspect_err(|it| tracing::debug!("{it}")).ok(),
    };
    let (Some(Selection::Hosted(hosted)), 0 | 1) = (selection, context.repo_flags().count()) else {
        let message = "--org needs one server to look on";
        let hint = "give its URL, such as https://github.com/acme, and no --repo";
        return Err(Fault::new(Code::InvalidInput, message, hint));
    };
    let HostedSelection { repo_url, adapter, .. } = *hosted;
    let beside =
        |path: &str| repo_url.clone().sibling(path.split('/').map(String::from).collect(), adapter);
    let (server, path) = if is_url { repo_url.split(adapter) } else { beside(&any).split(adapter) };
    let owner = path.strip_suffix(ANY).unwrap_or(&path).trim_end_matches('/').to_owned();
    let credential = required_credential(&context.env, adapter)?;
    let listing = connection(&context.env, (server, owner), None, credential, None);
    let mut paths = adapter.repositories(listing).await?;
    if paths.is_empty() {
        let message = format!("{org} has no repository that this token can read");
        return Err(Fault::new(Code::NotFound, message, "check --org, and the token's access"));
    }
    paths.sort();
    let select = |path: &String| HostedSelection {
        repo_url: beside(path),
        adapter,
        job: None,
        subjects: Vec::new(),
    };
    Ok(paths.iter().map(|path| Selection::Hosted(Box::new(select(path)))).collect())
}
