//! How the rules get the words of what they post, without knowing any of them.

use super::view::GateView;
use crate::domain::facts::Abilities;
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Intent, Review};
use crate::rules::input::{Input, Snapshot};
use crate::rules::people::RoleStatus;
use crate::rules::review::Finding;
use crate::rules::verdict::Shut;
use crate::rules::work::triage::{Response, TriagedNote};

pub trait Wording: Send + Sync {
    /// A commit status's description: ASCII, and at most 140 characters.
    fn status(&self, snapshot: &Snapshot, gate: &GateView) -> String;
    /// The description that replaces a success after a close or a retarget.
    fn withdrawn(&self, snapshot: &Snapshot) -> String;
    /// The description for a merge queue's commit. `shut` is `None` if it passes.
    fn queue_status(&self, shut: Option<Shut>) -> String;
    /// The same, where those ahead of this pull request change what its review relied on.
    fn expired_in_queue(&self, abilities: &Abilities, subject: &Subject) -> String;
    /// The summary comment, in at most `room` characters.
    fn summary(&self, snapshot: &Snapshot, gate: &GateView, room: usize) -> String;
    /// What follows the first line of a seat's comment.
    fn receipt(&self, reviews: &[&Review], superseded: bool) -> String;
    /// The reply to the commands of one comment.
    fn answer(&self, input: &Input<'_>, gate: &GateView, intents: &[&Intent]) -> String;
    /// A finding's inline thread. If a one-click suggestion can be made, `suggest` is how many lines
    /// above the thread's own it replaces.
    fn thread(&self, snapshot: &Snapshot, finding: &Finding, suggest: Option<u32>) -> String;
    /// What became of a finding whose dispute the judge has ruled on.
    fn ruling(&self, snapshot: &Snapshot, finding: &Finding) -> String;
    /// How to talk to us. `named` is an open finding that the comment was about.
    fn pointer(&self, named: Option<&Finding>) -> String;
    fn reminder(&self, snapshot: &Snapshot, owed: &[&RoleStatus]) -> String;
    /// The title and the description of the pull request for an issue.
    fn proposal(&self, snapshot: &Snapshot, draft: &Drafted) -> (String, String);
    /// The reply to a note.
    fn reply(&self, snapshot: &Snapshot, note: &TriagedNote, response: &Response) -> String;
    /// Why a note is closed, in one line.
    fn closing(&self, response: &Response) -> String;
}
