//! Starts an engine that stops cleanly on a signal.

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};

use super::Context;
use super::connect::Site;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Verb;
use crate::engine::{Engine, Observer, StopSignal, Workers};
use crate::notify::Post;
use crate::rules::Mode;

pub fn engine(
    context: &Context,
    site: &Site,
    observer: Observer,
    stop: &StopSignal,
) -> Result<Engine> {
    stop_on_signals(stop)?;
    Ok(assemble(context, site, observer, stop))
}

fn assemble(context: &Context, site: &Site, observer: Observer, stop: &StopSignal) -> Engine {
    let workers = Arc::new(Workers::new(
        &observer,
        site.sources(),
        context.progress.clone(),
        context.env.secrets(),
    ));
    let (store, writer) = (Arc::new(site.journal.clone()), site.writer.clone());
    let variables = context.env.texts().map(|(name, value)| (name.into(), value.into()));
    let (merges, courier) = (site.merges.clone(), Arc::new(Post::new(variables.collect())));
    Engine { observer, store, writer, merges, courier, workers, stop: stop.clone() }
}

/// For a command that does one thing, and has nothing to put in order if it is ended.
pub fn clerk(context: &Context, site: &Site, mode: Mode, command: Option<Verb>) -> Result<Engine> {
    Ok(assemble(context, site, site.observer(context, mode, command)?, &StopSignal::new(None)))
}

/// The first signal stops the run cleanly, so that its answers are stored and its leases released.
fn stop_on_signals(stop: &StopSignal) -> Result<()> {
    let listen = |kind| {
        signal(kind).map_err(|error| {
            Fault::new(
                Code::Unavailable,
                format!("cannot listen for signals: {error}"),
                "run again",
            )
        })
    };
    let (mut terminate, mut interrupt, stop) =
        (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?, stop.clone());
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        tracing::warn!("stopping; interrupt again to quit at once");
        stop.signal();
        interrupt.recv().await;
        std::process::exit(1);
    });
    Ok(())
}
