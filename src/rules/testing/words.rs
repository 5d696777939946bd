//! Words for the rules' tests, which say no more than is needed to tell two posts apart.

use crate::domain::facts::Abilities;
use crate::domain::ids::Subject;
use crate::domain::record::{Drafted, Intent, Review};
use crate::rules::input::{Input, Snapshot};
use crate::rules::people::RoleStatus;
use crate::rules::publish::{GateView, Wording};
use crate::rules::review::Finding;
use crate::rules::verdict::Shut;
use crate::rules::work::triage::{Response, TriagedNote};

pub struct Terse;

impl Wording for Terse {
    fn status(&self, _: &Snapshot, gate: &GateView) -> String {
        format!("{:?}", gate.state)
    }

    fn withdrawn(&self, _: &Snapshot) -> String {
        "withdrawn".into()
    }

    fn expired_in_queue(&self, abilities: &Abilities, subject: &Subject) -> String {
        format!("expired {}{subject}", abilities.sigil)
    }

    fn queue_status(&self, shut: Option<Shut>) -> String {
        format!("queue {shut:?}")
    }

    fn summary(&self, snapshot: &Snapshot, gate: &GateView, _: usize) -> String {
        format!("summary {:?} {:?}", gate.state, snapshot.pull.state)
    }

    fn receipt(&self, _: &[&Review], superseded: bool) -> String {
        format!("receipt {superseded}")
    }

    fn answer(&self, _: &Input<'_>, _: &GateView, intents: &[&Intent]) -> String {
        format!("answer {:?}", intents[0].refusal)
    }

    fn thread(&self, _: &Snapshot, finding: &Finding, _: Option<u32>) -> String {
        format!("{} {:?}", finding.id, finding.state)
    }

    fn ruling(&self, _: &Snapshot, finding: &Finding) -> String {
        format!("ruling {} {:?}", finding.id, finding.state)
    }

    fn pointer(&self, named: Option<&Finding>) -> String {
        format!("pointer {:?}", named.map(|it| it.id.0))
    }

    fn reminder(&self, _: &Snapshot, _: &[&RoleStatus]) -> String {
        "reminder".into()
    }

    fn proposal(&self, _: &Snapshot, _: &Drafted) -> (String, String) {
        ("proposal".into(), String::new())
    }

    fn reply(&self, _: &Snapshot, _: &TriagedNote, _: &Response) -> String {
        "reply".into()
    }

    fn closing(&self, _: &Response) -> String {
        "closed".into()
    }
}
