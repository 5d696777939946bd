//! The command `needs-me`.

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::locate::{OrgArg, Project, Visited};
use crate::cli::output::Exit;
use crate::domain::fault::{Fault, Result};
use crate::domain::ids::Login;
use crate::domain::text::gist;
use crate::engine::PendingApprovals;
use crate::render;
use crate::rules::input::Mode;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Whose verdicts [default: the token's user]
    #[arg(long = "as", value_name = "USER")]
    user: Option<String>,
    #[command(flatten)]
    org: OrgArg,
}

pub async fn needs_me(context: &Context, args: Args) -> Result<Exit> {
    let mut user = args.user.map(|user| Login::new(user.trim().trim_start_matches('@')));
    let read = async |project: Project| {
        let user = user.get_or_insert_with(|| project.forge.repository().me.clone());
        let all = project.observer(context, Mode::Look, None)?.owed_by(user).await?;
        Ok(Vec::from_iter(all.into_iter().map(|(subject, owed)| (project.name(&subject), owed))))
    };
    let visited = Visited::each(context, &args.org, read).await?;
    let (mut owed, mut unknown, mut text) = (Vec::new(), visited.failed.clone(), String::new());
    for (repository, subjects) in &visited.results {
        for (name, pending) in subjects {
            // A document's slug and a local branch do not say which repository they are in.
            let is_unclear = visited.is_many && !name.starts_with(repository);
            let shown = if is_unclear { format!("{repository}: {name}") } else { name.clone() };
            match pending {
                Ok(PendingApprovals { title, url, roles }) => {
                    text += &format!("{shown}  {}  {}\n", render::list(roles), gist(title));
                    owed.extend(roles.iter().map(|role| {
                        json!({ "subject": name, "requirement": role, "title": title, "url": url, "repository": repository })
                    }));
                }
                Err(fault) => {
                    context
                        .output
                        .error(&Fault { message: format!("{shown}: {fault}"), ..fault.clone() });
                    unknown.push(shown);
                }
            }
        }
    }
    if let Some(user) = user.filter(|_| owed.is_empty() && unknown.is_empty()) {
        text = format!("{user} owes no verdict.\n");
    }
    if context.output.json {
        context
            .output
            .document(&json!({ "owed": owed, "unknown": unknown, "ungated": visited.ungated }))?;
    } else {
        context.output.text(&(text + &visited.left_out(false)))?;
    }
    Ok(if unknown.is_empty() { Exit::Done } else { Exit::Failed })
}
