//! Any record survives a round trip, and nothing else is read as one.

use std::time::Duration;

use jiff::Timestamp;
use proptest::prelude::*;

use super::{decode, encode, layout};
use crate::domain::digest::FileDigest;
use crate::domain::digest::{Identity, SetupDigest};
use crate::domain::finding::{Axis, Citation, Claim, Report, Severity, Usage};
use crate::domain::grounds::{Ground, GroundKind, Grounds};
use crate::domain::ids::{AgentName, Branch, Model, Number, Oid, Provider, Subject};
use crate::domain::path::RepoPath;
use crate::domain::record::{AgentCall, Assignment, Entry, Review};
use crate::domain::record::{Damage, Journal, Record};
use crate::domain::seeded;
use crate::git::Stored;

fn read(bytes: &[u8]) -> Journal {
    decode(Some(&Stored { blob: Oid::from_bytes(&[0; 20]), bytes: Some(bytes.to_vec()) }))
}

prop_compose! {
    fn review()(text in seeded::foreign_text(), path: Vec<u8>, line: u32, tokens: u64, second in 0..4_000_000_000i64) -> Record {
        let (agent, model, provider) = (AgentName::new(&text), Model::new("m"), Provider::new("p"));
        let usage = Usage { input: tokens,  output: 1, ..Usage::default() };
        let by = AgentCall { agent, model, provider, usage, cost: None, time: Duration::from_millis(line.into()), lost: Vec::new() };
        let of = Assignment {
            identity: Identity::of([&path]), head: Oid::from_bytes(&[7; 20]), rally: line, round: 0,
            axis: Axis::Spec, setup: SetupDigest::of([&text]), units: vec![0..1, 2..line], after: None,
            restricted: false, is_recheck: line % 2 == 0,
        };
        let at = Citation { path: RepoPath::from_bytes(path), line, quote: text.clone() };
        let ground = Ground { file: FileDigest::of([&text]), kind: GroundKind::Uses, path: at.path.clone(), name: text.clone(), fingerprint: None };
        let grounds = Some(Grounds { target: of.head.clone(), all: vec![ground] });
        let claim = Claim { related: vec![at.clone()], at, severity: Severity::Nit, title: text.clone(), body: text.clone(), suggestion: Some(text.clone()) };
        let entry = Entry::Review(Review { by, of, grounds, report: Report { summary: text.clone(), claims: vec![claim] } });
        Record::new(&[&text], Timestamp::from_second(second).unwrap(), entry)
    }
}

proptest! {
    #![proptest_config(seeded::config())]

    #[test]
    fn records_come_back_as_they_were_written(records in prop::collection::vec(review(), 0..3)) {
        let journal = read(&encode(&records));
        prop_assert_eq!((journal.records, journal.damage), (records, None));
    }

    #[test]
    fn a_line_that_was_cut_is_damage_and_the_lines_before_it_are_read(first in review(), second in review(), cut: prop::sample::Index) {
        let (mut bytes, line) = (encode(std::slice::from_ref(&first)), encode(&[second]));
        bytes.extend(&line[..=cut.index(line.len() - 2)]);
        let journal = read(&bytes);
        let is_second_line = matches!(journal.damage, Some(Damage::BadLine { line: 2, .. }));
        prop_assert!(is_second_line);
        prop_assert_eq!(journal.records, [first]);
    }

    #[test]
    fn noise_is_never_a_record_and_never_passed_over(bytes: Vec<u8>) {
        let journal = read(&bytes);
        prop_assert!(journal.records.is_empty());
        prop_assert_eq!(journal.damage.is_none(), bytes.trim_ascii().is_empty());
    }

    #[test]
    fn a_subject_is_known_again_by_its_path(number: u64, name in "[a-z0-9é%/ .#-]{1,20}") {
        for subject in [Subject::Pull(Number(number)), Subject::Branch(Branch::new(name))] {
            prop_assert_eq!(layout::subject(&layout::journal(&subject)), Some(subject));
        }
    }
}
