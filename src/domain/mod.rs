//! Ids, records, findings and forge-neutral facts. Plain values, with no I/O.

pub mod anchor;
pub mod brief;
pub mod change;
pub mod checkout;
pub mod code;
pub mod commits;
pub mod condensed;
pub mod digest;
pub mod doctor;
pub mod draft;
pub mod facts;
pub mod fault;
pub mod finding;
pub mod grounds;
pub mod guard;
pub mod history;
pub mod ids;
pub mod limits;
pub mod list;
pub mod merge;
pub mod money;
pub mod path;
pub mod people;
pub mod record;
pub mod regression;
pub mod secrets;
#[cfg(test)]
pub mod seeded;
pub mod spelling;
pub mod text;
pub mod triage;
pub mod watch;
pub mod words;
