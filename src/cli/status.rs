//! The command `status`.

use super::connect::Site;
use super::exit::Exit;
use super::{Context, args, ci, json};
use crate::domain::fault::{Code, Fault, Result};
use crate::rules::Mode;

pub async fn status(context: &Context, args: args::Status) -> Result<Exit> {
    let site = Site::open(context, args.target.as_slice(), None).await?;
    let subject = site.subjects.first().or(site.implied.first()).ok_or_else(|| {
        Fault::new(
            Code::InvalidInput,
            "`status` needs a target",
            "name a pull request, as in `rallygate status 12`",
        )
    })?;
    let outcome = site.observer(context, Mode::Look, None)?.look(subject).await;
    if let Some(fault) = outcome.fault {
        return Err(fault);
    }
    if context.output.json {
        context.output.document(&json::Status::new(site.name(subject), &outcome))?;
    } else {
        context.output.outcome(&site.name(subject), &outcome)?;
    }
    let step =
        ci::step::report(context, std::slice::from_ref(&outcome), |_| site.name(subject), &[]);
    Ok(Exit::of(&outcome, context.global.check, false).max(step))
}
