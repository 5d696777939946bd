//! Progress on stderr: a line for each event and, on a terminal, a spinner for each call.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt as _;

use crate::cli::env::Env;
use crate::domain::secrets::Secrets;
use crate::engine::Progress;
use crate::render::escape;

pub struct Spinners {
    /// Draws nothing unless stderr is a terminal.
    bars: MultiProgress,
    secrets: Secrets,
}

pub fn install(env: &Env, verbose: bool) -> Arc<Spinners> {
    let spinners = Arc::new(Spinners { bars: MultiProgress::new(), secrets: env.secrets() });
    let lines =
        tracing_subscriber::fmt().with_writer(spinners.clone()).with_max_level(Level::DEBUG);
    let lines = lines.without_time().with_target(false).with_level(false).finish();
    let ours =
        Targets::new().with_target("rallygate", if verbose { Level::DEBUG } else { Level::INFO });
    // It fails only if a subscriber is set already, and then that one logs.
    let _ = tracing::subscriber::set_global_default(lines.with(ours));
    spinners
}

impl Progress for Spinners {
    fn begin(&self, label: &str) -> Box<dyn Send> {
        if self.bars.is_hidden() {
            return Box::new(());
        }
        let style = ProgressStyle::with_template("{spinner} {msg} {elapsed:.dim}");
        let bar = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        let bar = self
            .bars
            .add(bar.with_message(escape::terminal(label)).with_finish(ProgressFinish::AndClear));
        bar.enable_steady_tick(Duration::from_millis(100));
        Box::new(bar)
    }
}

/// Takes the log lines. `tracing` writes each one whole, in one call.
impl Write for &Spinners {
    fn write(&mut self, event: &[u8]) -> io::Result<usize> {
        let mut text = String::from_utf8_lossy(event).into_owned();
        self.secrets.scrub(&mut text);
        self.bars.suspend(|| io::stderr().write_all(escape::terminal(&text).as_bytes()))?;
        Ok(event.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}
