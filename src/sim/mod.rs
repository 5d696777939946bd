//! A deterministic simulator: the real engine in an invented world, under an oracle's eye.
//!
//! `docs/simulator.md` says what it checks, within which bounds, and how a feature joins it.

mod code;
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
