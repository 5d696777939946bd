//! What is shown of a pull request after its merge.

use crate::domain::facts::{PullState, State};
use crate::domain::finding::Severity;
use crate::rules::publish::{Notice, Requirements, Stats};
use crate::rules::testing::{FIXED, PANEL, PATH, Scene, claim};

#[test]
fn a_merged_pull_request_shows_what_the_gate_knew() {
    let mut scene = Scene::new(PANEL);
    scene.finds("claude", &[claim(Severity::Blocker, PATH, "price - tax", "Wrong sign")]).run();
    scene.comment("carol", "/rally waive F1 a rebate");
    scene.comment("dave", "/rally approve").comment("alice", "/rally override urgent").run();
    let gate = scene.end(PullState::Merged).run().gate();
    assert_eq!((gate.state, scene.findings().as_str()), (State::Approved, "Waived"));
    assert_eq!(Requirements::of(&gate).approvals, ["claude", "gpt", "@dave"]);
    assert!(matches!(gate.notices[..], [Notice::Merged, Notice::Overridden(_)]));
}

#[test]
fn a_merge_of_a_head_that_no_run_saw_is_no_approval() {
    let mut scene = Scene::new(PANEL);
    scene.run().push(&[(PATH, FIXED)]).end(PullState::Merged).run();
    assert_eq!(scene.done, ["comment summary Pending Merged", "record gate"]);
    assert!(matches!(scene.gate().notices[..], [Notice::MergedUnapproved(None)]));

    let mut stats = Stats::default();
    stats.add(&scene.snapshot.journal, None);
    assert_eq!((stats.waits.len(), stats.unapproved_merges), (0, 1));
    assert_eq!(scene.run().done, [""; 0]);
}
