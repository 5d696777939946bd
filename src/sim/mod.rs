//! A deterministic simulator: it runs the real engine in an invented world, and an oracle checks
//! it.
//!
//! `docs/contributing/simulator.md` says what it checks, within which bounds, and how a feature joins it.

mod code;
mod network;
mod oracle;
mod people;
mod planted;
mod play;
mod regressions;
mod runner;
mod seams;
mod search;
mod story;
mod talk;
mod world;
