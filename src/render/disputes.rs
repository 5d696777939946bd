//! How to disagree with a finding, and what came of it.

use super::audience::Audience;
use super::findings::waiver_or_ruling;
use super::grammar::list;
use super::names::finding_state_name;
use crate::domain::ids::FindingId;
use crate::rules::review::{Finding, FindingState};

impl Audience {
    fn how_to_dispute(&self, id: FindingId) -> String {
        if self.is_review_command {
            format!("review again with `--dispute {id} --reason TEXT`")
        } else if self.abilities.hosted {
            self.command(&format!("dispute {id} REASON"))
        } else {
            self.shell_command("dispute", &format!("{id} --reason TEXT --repo ."))
        }
    }

    /// Who can accept a finding as it is, and how.
    pub(super) fn who_can_waive(&self, id: FindingId) -> String {
        let who = if self.abilities.hosted { "a maintainer or another writer" } else { "you" };
        format!("{who} can {}", self.command(&format!("waive {id} REASON")))
    }

    /// The sentences for someone who thinks that one of these findings is wrong, each after a space.
    pub(super) fn ways_to_disagree(&self, ids: &[FindingId], all: &[Finding]) -> String {
        let disputable =
            all.iter().find(|it| ids.contains(&it.id) && it.dispute_refusal().is_none());
        let dispute = disputable.map(|it| format!(" To disagree, {}.", self.how_to_dispute(it.id)));
        let waive = ids.first().filter(|_| !self.is_review_command && !self.is_advisory);
        let waive = waive.map(|id| format!(" To accept it as it is, {}.", self.who_can_waive(*id)));
        dispute.unwrap_or_default() + &waive.unwrap_or_default()
    }
}

/// The reply to a dispute, once the judge has ruled.
pub fn ruling_on(audience: &Audience, finding: &Finding) -> String {
    let (id, closed) = (finding.id, format!("is closed as {}", finding_state_name(finding.state)));
    let (outcome, next) = match finding.state {
        FindingState::Open if finding.needs_human.is_some() => ("needs a person", "It takes a fix"),
        FindingState::Open => ("stands", "It can be disputed again once the code has changed"),
        FindingState::Deferred => ("is left to whoever merges", ""),
        _ => (closed.as_str(), ""),
    };
    let next = match finding.blocks() && !audience.is_advisory {
        true => format!("\n\n{next}. Or {}.", audience.who_can_waive(id)),
        false => String::new(),
    };
    format!("⚖️ **{id} {outcome}.** {}{next}", waiver_or_ruling(finding).unwrap_or_default())
}

pub fn pointer(named: Option<&Finding>) -> String {
    let id = named.map_or("FINDING".into(), |it| it.id.to_string());
    format!(
        "rallygate acts only on commands. To have the judge look at a finding again, comment \
         `/rally dispute {id} REASON`; for a question, `/rally ask QUESTION`. `/rally help` lists the rest."
    )
}

/// What follows the word that a command names no finding which it could be about.
pub fn open_now(all: &[Finding]) -> String {
    match list(all.iter().filter(|it| it.is_open()).map(|it| it.id)) {
        none if none.is_empty() => "None is open.".into(),
        open => format!("Open now: {open}."),
    }
}
