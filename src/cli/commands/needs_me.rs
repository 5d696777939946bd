//! The command `needs-me`.

use serde_json::json;

use crate::cli::context::Context;
use crate::cli::locate::Project;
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
}

pub async fn needs_me(context: &Context, args: Args) -> Result<Exit> {
    let project = Project::open_whole(context).await?;
    let named = args.user.map(|user| Login::new(user.trim().trim_start_matches('@')));
    let user = named.unwrap_or_else(|| project.forge.repository().me.clone());
    let (mut owed, mut unknown, mut text) = (Vec::new(), Vec::new(), String::new());
    for (subject, debts) in project.observer(context, Mode::Look, None)?.owed_by(&user).await? {
        let name = project.name(&subject);
        match debts {
            Ok(PendingApprovals { title, url, roles }) => {
                text += &format!("{name}  {}  {}\n", render::list(&roles), gist(&title));
                owed.extend(roles.iter().map(|role| json!({ "subject": name, "requirement": role, "title": title, "url": url })));
            }
            Err(fault) => {
                context.output.error(&Fault { message: format!("{name}: {fault}"), ..fault });
                unknown.push(name);
            }
        }
    }
    if context.output.json {
        context.output.document(&json!({ "owed": owed, "unknown": unknown }))?;
    } else if owed.is_empty() && unknown.is_empty() {
        context.output.text(&format!("{user} owes no verdict.\n"))?;
    } else {
        context.output.text(&text)?;
    }
    Ok(if unknown.is_empty() { Exit::Done } else { Exit::Failed })
}
