//! The command `status`.

use std::time::Duration;

use tokio::time::Instant;

use super::connect::Site;
use super::exit::Exit;
use super::{Context, args, ci, json};
use crate::domain::facts::{PullState, State};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::Subject;
use crate::engine::{Observer, Outcome};
use crate::rules::Mode;

/// The shortest and the longest pause between two looks.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// How often in a row the forge may be away before a wait ends.
const OUTAGES: u32 = 3;

pub async fn status(context: &Context, args: args::Status) -> Result<Exit> {
    let site = Site::open(context, args.target.as_slice(), None).await?;
    let (subject, observer) = (site.subject("status")?, site.observer(context, Mode::Look, None)?);
    let outcome = match args.wait {
        Some(most) => wait(&observer, subject, most.map(|most| Instant::now() + most)).await,
        None => observer.look(subject).await,
    };
    report(context, &site, &outcome)
}

pub fn report(context: &Context, site: &Site, outcome: &Outcome) -> Result<Exit> {
    let name = site.name(&outcome.subject);
    outcome.fault.iter().for_each(|fault| context.output.error(fault));
    if context.output.json {
        context.output.document(&json::Status::new(name.clone(), outcome))?;
    } else {
        context.output.outcome(&name, outcome)?;
    }
    let step = ci::step::report(context, std::slice::from_ref(outcome), |_| name.clone(), &[]);
    Ok(Exit::of(outcome, context.global.check, false).max(step))
}

async fn wait(observer: &Observer, subject: &Subject, until: Option<Instant>) -> Outcome {
    let (mut pause, mut outages) = (PAUSES.0, 0);
    loop {
        let outcome = observer.look(subject).await;
        let is_away = outcome.fault.as_ref().is_some_and(|fault| fault.code == Code::Unavailable);
        outages = if is_away { outages + 1 } else { 0 };
        let is_pending = outcome
            .seen
            .as_ref()
            .is_some_and(|it| it.gate.state == State::Pending && it.pull.state == PullState::Open);
        if !(is_pending || (1..=OUTAGES).contains(&outages))
            || until.is_some_and(|until| until <= Instant::now())
        {
            return outcome;
        }
        if pause == PAUSES.0 {
            tracing::info!("waiting while it is PENDING");
        }
        let next = Instant::now() + pause;
        tokio::time::sleep_until(until.map_or(next, |until| until.min(next))).await;
        pause = pause.mul_f32(1.3).min(PAUSES.1);
    }
}
