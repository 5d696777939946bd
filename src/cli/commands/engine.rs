//! Builds the engine for a command.

use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};

use crate::cli::context::Context;
use crate::cli::locate::Project;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::record::Verb;
use crate::engine::{Engine, Observer, StopSignal, Workers};
use crate::notify::HttpNotifier;
use crate::rules::input::Mode;

/// An engine that stops cleanly on SIGTERM or SIGINT.
pub fn with_signals(
    context: &Context,
    project: &Project,
    observer: Observer,
    stop: &StopSignal,
) -> Result<Engine> {
    stop_on_signals(stop)?;
    Ok(assemble(context, project, observer, stop))
}

fn assemble(context: &Context, project: &Project, observer: Observer, stop: &StopSignal) -> Engine {
    let workers = Arc::new(Workers::new(
        &observer,
        project.sources(),
        context.progress.clone(),
        context.env.secrets(),
    ));
    let (store, writer) = (Arc::new(project.journal.clone()), project.writer.clone());
    let variables = context.env.texts().map(|(name, value)| (name.into(), value.into()));
    let (merges, notifier) =
        (project.merges.clone(), Arc::new(HttpNotifier::new(variables.collect())));
    Engine { observer, store, writer, merges, notifier, workers, stop: stop.clone() }
}

/// An engine for a command that does one short thing, and has nothing to clean up if it is killed.
pub fn without_signals(
    context: &Context,
    project: &Project,
    mode: Mode,
    command: Option<Verb>,
) -> Result<Engine> {
    Ok(assemble(
        context,
        project,
        project.observer(context, mode, command)?,
        &StopSignal::new(None),
    ))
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
            .caused_by(error)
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
