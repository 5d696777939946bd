//! Spells out the values that go into stored digests.
//!
//! A journal outlives a release, and a digest that changed would make a run repeat its work. So each
//! text is written out here, where no rename of a type or a field can reach it.

use std::ops::Range;

use crate::domain::digest::{Identity, JobId, SetupDigest};
use crate::domain::facts::StatusSlot;
use crate::domain::grounds::Ground;
use crate::domain::ids::{AgentName, CommentId, EventKey, FindingId, Oid};
use crate::domain::record::Purpose;

/// The job of reading some units of the diff.
pub fn review_job(
    agent: &AgentName,
    identity: &Identity,
    round: u32,
    setup: &SetupDigest,
    prompt_bytes: usize,
    units: &[Range<u32>],
) -> JobId {
    let units = bracketed(units.iter().map(|it| format!("{}..{}", it.start, it.end)));
    JobId::of([format!("{agent} {identity} {round} {setup} {prompt_bytes} {units}")])
}

/// The job of looking at grounds that have changed. `grounds` are as they are now.
pub fn recheck_job<'a>(
    agent: &AgentName,
    identity: &Identity,
    setup: &SetupDigest,
    room: usize,
    grounds: impl Iterator<Item = &'a Ground>,
) -> JobId {
    let grounds = grounds.map(|it| {
        format!("{} {} {}", it.path, it.name, it.fingerprint.as_deref().unwrap_or_default())
    });
    JobId::of(std::iter::once(format!("recheck {agent} {identity} {setup} {room}")).chain(grounds))
}

/// The job of ruling on some findings. Each comes with the number of its sightings, and with the
/// reply that earned the ruling, and whether a dispute did.
pub fn judge_job(
    agent: &AgentName,
    identity: &Identity,
    prompt_bytes: usize,
    cases: impl Iterator<Item = (FindingId, usize, Option<CommentId>, bool)>,
) -> JobId {
    let cases = cases.map(|(finding, sightings, reply, is_disputed)| match reply {
        _ if is_disputed => format!("{finding} {sightings} disputed"),
        Some(reply) => format!("{finding} {sightings} Some(CommentId({reply}))"),
        None => format!("{finding} {sightings} None"),
    });
    JobId::of(std::iter::once(format!("{agent} {identity} {prompt_bytes}")).chain(cases))
}

/// The job of making a commit on top of `head`. For a note, it is the same on any head.
pub fn commit_job(head: &Oid, purpose: &Purpose) -> JobId {
    match purpose {
        Purpose::Findings { findings } => {
            let ids = bracketed(findings.iter().map(|id| format!("FindingId({})", id.0)));
            JobId::of(["fix", head.as_ref(), &format!("Findings {{ findings: {ids} }}")])
        }
        Purpose::Issue => JobId::of(["fix", head.as_ref(), "Issue"]),
        Purpose::Note { key } => note_commit_job(key),
    }
}

pub fn note_commit_job(note: &EventKey) -> JobId {
    JobId::of(["commit", note.as_ref()])
}

/// The job of deciding what a note asks for.
pub fn triage_job(note: &EventKey) -> JobId {
    JobId::of(["triage", note.as_ref()])
}

/// Stands for the job in a failure for which no call was made.
pub fn no_job() -> JobId {
    JobId::of([""; 0])
}

/// Where a status goes, as a part of the `inputs` of a `gate` record.
pub fn slot(slot: &StatusSlot) -> String {
    match slot {
        StatusSlot::Commit(commit) => format!("Commit(Oid(\"{commit}\"))"),
        StatusSlot::Pipeline { id, commit, git_ref } => {
            let git_ref = git_ref.replace('"', "\\\"");
            format!("Pipeline {{ id: {id}, commit: Oid(\"{commit}\"), git_ref: \"{git_ref}\" }}")
        }
        StatusSlot::NoPipeline => "NoPipeline".into(),
        StatusSlot::ForkPipeline => "ForkPipeline".into(),
    }
}

fn bracketed(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The texts on the right are the ones that version 1 of the journal has always hashed.
    #[test]
    fn each_job_id_hashes_the_text_that_stored_journals_were_made_from() {
        let (agent, head) = (AgentName::new("claude"), Oid::from_bytes(&[0xab; 20]));
        let (identity, setup) = (Identity::of(["a"]), SetupDigest::of(["b"]));
        assert_eq!(
            review_job(&agent, &identity, 1, &setup, 120_000, &[0..3, 5..6]),
            JobId::of([format!("claude {identity} 1 {setup} 120000 [0..3, 5..6]")])
        );
        let cases = [(FindingId(1), 2, None, false), (FindingId(4), 1, Some(CommentId(17)), false)];
        assert_eq!(
            judge_job(&agent, &identity, 900, cases.into_iter()),
            JobId::of([&format!("claude {identity} 900"), "F1 2 None", "F4 1 Some(CommentId(17))"])
        );
        let findings = vec![FindingId(1), FindingId(2)];
        assert_eq!(
            commit_job(&head, &Purpose::Findings { findings }),
            JobId::of([
                "fix",
                head.as_ref(),
                "Findings { findings: [FindingId(1), FindingId(2)] }"
            ])
        );
        assert_eq!(commit_job(&head, &Purpose::Issue), JobId::of(["fix", head.as_ref(), "Issue"]));
    }

    #[test]
    fn a_slot_is_spelled_as_stored_journals_have_it() {
        let commit = Oid::from_bytes(&[0xab; 20]);
        assert_eq!(
            slot(&StatusSlot::Commit(commit.clone())),
            format!(r#"Commit(Oid("{commit}"))"#)
        );
        assert_eq!(
            slot(&StatusSlot::Pipeline {
                id: 7,
                commit: commit.clone(),
                git_ref: "it's-\"é\"".into()
            }),
            format!(r#"Pipeline {{ id: 7, commit: Oid("{commit}"), git_ref: "it's-\"é\"" }}"#)
        );
    }
}
