//! Converts between records and a journal file, which has one JSON object on each line.

use super::v1::{self, to_json};
use crate::domain::record::{Damage, Journal, Record};
use crate::git::Stored;

pub fn encode(records: &[Record]) -> Vec<u8> {
    records.iter().flat_map(|record| format!("{}\n", to_json(record)).into_bytes()).collect()
}

/// Reads the records up to the first unreadable line, which is reported as damage.
pub fn decode(file: Option<&Stored>) -> Journal {
    let mut journal = Journal::default();
    let Some(file) = file else { return journal };
    let Some(bytes) = &file.bytes else {
        return Journal { damage: Some(Damage::TooLarge), ..journal };
    };
    for (number, line) in (1..).zip(bytes.split(|byte| *byte == b'\n')) {
        if line.trim_ascii().is_empty() {
            continue;
        }
        match v1::from_line(number, line) {
            Ok(record) => journal.records.push(record),
            Err(damage) => return Journal { damage: Some(damage), ..journal },
        }
    }
    journal
}
