//! Supplies the rules with the words that they post.

use super::audience::Audience;
use super::disputes;
use super::{answers, comments, commits, people, replies, status, summary};
use crate::domain::facts::Abilities;
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Intent, Review};
use crate::rules::input::{Input, Snapshot};
use crate::rules::people::RoleStatus;
use crate::rules::publish::{GateView, Wording};
use crate::rules::review::Finding;
use crate::rules::verdict::Shut;
use crate::rules::work::triage::{Response, TriagedNote};

pub struct English;

impl Wording for English {
    fn status(&self, snapshot: &Snapshot, gate: &GateView) -> String {
        status::of_gate(&Audience::of(snapshot), gate)
    }

    fn withdrawn(&self, snapshot: &Snapshot) -> String {
        status::withdrawn(snapshot)
    }

    fn expired_in_queue(&self, abilities: &Abilities, subject: &Subject) -> String {
        status::expired_in_queue(abilities, subject)
    }

    fn queue_status(&self, shut: Option<Shut>) -> String {
        status::of_queue(shut)
    }

    fn summary(&self, snapshot: &Snapshot, gate: &GateView, max_chars: usize) -> String {
        summary::summary(snapshot, gate, max_chars)
    }

    fn receipt(&self, reviews: &[&Review], superseded: bool) -> String {
        comments::receipt(reviews, superseded)
    }

    fn answer(&self, input: &Input<'_>, gate: &GateView, intents: &[&Intent]) -> String {
        answers::answer(input, gate, intents)
    }

    fn thread(&self, snapshot: &Snapshot, finding: &Finding, suggest: Option<u32>) -> String {
        comments::thread(&Audience::of(snapshot), finding, suggest)
    }

    fn ruling(&self, snapshot: &Snapshot, finding: &Finding) -> String {
        disputes::ruling_on(&Audience::of(snapshot).in_markdown(), finding)
    }

    fn pointer(&self, named: Option<&Finding>) -> String {
        disputes::pointer(named)
    }

    fn reminder(&self, snapshot: &Snapshot, owed: &[&RoleStatus]) -> String {
        people::reminder(snapshot, owed)
    }

    fn proposal(&self, snapshot: &Snapshot, draft: &Drafted) -> (String, String) {
        commits::proposal(snapshot, draft)
    }

    fn reply(&self, snapshot: &Snapshot, note: &TriagedNote, response: &Response) -> String {
        replies::reply(snapshot, note, response)
    }

    fn closing(&self, response: &Response) -> String {
        replies::closing(response)
    }
}
