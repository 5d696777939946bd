//! All that leaves the process for its caller: text, JSON, progress, CI outputs and the exit code.

pub mod ci_step;
mod exit;
pub mod json;
mod printer;
pub mod progress;

pub use exit::Exit;
pub use printer::Output;
