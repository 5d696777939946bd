//! The one place that says whether a request is granted.

use jiff::Timestamp;

use super::requests::Request;
use crate::domain::facts::Access;
use crate::domain::ids::{FindingId, Identity, Login, RoleName, Subject};
use crate::domain::record::{Cause, GateRecord, Intent, Refusal, Verb};
use crate::rules::ledger::Row;
use crate::rules::snapshot::Snapshot;
use crate::rules::{budget, command, history, people, watch};

type Verdict<T = ()> = Result<T, Refusal>;

pub fn judge(snapshot: &Snapshot, identity: &Identity, request: &Request<'_>) -> Intent {
    let mut intent = Intent {
        actor: request.actor.clone(),
        cause: request.cause.clone(),
        verb: request.verb.clone(),
        given: request.written.unwrap_or(snapshot.now),
        identity: identity.clone(),
        target: snapshot.pull.target.clone(),
        renews: false,
        refusal: None,
    };
    intent.refusal = Case { snapshot, request }.weigh(&mut intent).err();
    intent
}

struct Case<'a> {
    snapshot: &'a Snapshot,
    request: &'a Request<'a>,
}

fn unless(is_so: bool, refusal: Refusal) -> Verdict {
    if is_so { Ok(()) } else { Err(refusal) }
}

impl Case<'_> {
    /// Also settles what the request's words stand for.
    fn weigh(&self, intent: &mut Intent) -> Verdict {
        let (snapshot, actor) = (self.snapshot, self.request.actor);
        match intent.verb {
            Verb::Help => return Ok(()),
            Verb::Unknown { .. } => return Err(Refusal::UnknownCommand),
            _ => {}
        }
        unless(!self.request.edited, Refusal::Edited)?;
        // A CI job's token belongs to no writer, but may push what it asks for.
        let is_ours = self.request.written.is_none()
            && matches!(
                (&snapshot.subject, &intent.verb),
                (Subject::Issue(_), _) | (Subject::Document(_), Verb::Request { .. })
            );
        unless(snapshot.is_writer(actor) || is_ours, Refusal::NotWriter)?;
        unless(self.is_in_place(), Refusal::NotHere)?;
        unless(snapshot.ledger().seals().next().is_none(), Refusal::Sealed)?;
        match &mut intent.verb {
            Verb::Help | Verb::Unknown { .. } | Verb::Review => Ok(()),
            Verb::Retry => {
                intent.renews = self.is_maintainer() && budget::spent(snapshot).is_some();
                Ok(())
            }
            Verb::Waive { finding, reason } => {
                unless(self.is_maintainer() || !snapshot.is_author(actor), Refusal::OwnChange)?;
                unless(finding.is_some_and(|id| self.was_raised(id)), Refusal::UnknownFinding)?;
                unless(!reason.is_empty(), Refusal::NoReason)
            }
            Verb::Reset { reason } => {
                unless(self.is_maintainer(), Refusal::NotMaintainer)?;
                unless(!reason.is_empty(), Refusal::NoReason)
            }
            Verb::Override { head, reason } => {
                unless(self.is_maintainer(), Refusal::NotMaintainer)?;
                unless(!reason.is_empty(), Refusal::NoReason)?;
                self.names_the_head(head.as_deref())
            }
            Verb::Approve { role, head } => {
                unless(!snapshot.is_author(actor), Refusal::OwnChange)?;
                *role = role.as_ref().map(|word| self.held(word)).transpose()?;
                if !matches!(self.request.cause, Cause::Review(_)) {
                    return self.names_the_head(head.as_deref());
                }
                if let Some(seen) = self.reviewed(head.as_deref())? {
                    intent.identity = seen.identity.clone().ok_or(Refusal::UnseenHead)?;
                    intent.target = seen.target.clone();
                }
                Ok(())
            }
            Verb::Changes { .. } if snapshot.is_author(actor) => Err(Refusal::OwnChange),
            Verb::Changes { role: Some(role), .. } => self.held(role).map(|held| *role = held),
            Verb::Changes { role, note } => {
                // Any writer may object, so a role that its giver does not hold is only a word.
                let (word, rest) = note.split_once(char::is_whitespace).unwrap_or((note, ""));
                let word = command::names(word).next().map(RoleName::new);
                if let Some(held) = word.and_then(|word| self.held(&word).ok()) {
                    (*role, *note) = (Some(held), rest.trim().into());
                }
                Ok(())
            }
            Verb::Request { roles } => {
                unless(!roles.is_empty(), Refusal::UnknownRole)?;
                let asked = roles.iter().map(|word| people::requestable(snapshot, word));
                *roles = asked.collect::<Verdict<_>>()?;
                Ok(())
            }
            Verb::Fix { findings } => {
                let agent = snapshot.valid_policy().and_then(|policy| policy.fix.agent.as_ref());
                unless(agent.is_some(), Refusal::NoImplementer)?;
                unless(findings.iter().all(|id| self.was_raised(*id)), Refusal::UnknownFinding)
            }
            Verb::Resume => unless(watch::is_inbox_paused(snapshot), Refusal::NotPaused),
        }
    }

    fn is_in_place(&self) -> bool {
        match (&self.snapshot.subject, &self.request.verb) {
            (Subject::Pull(_) | Subject::Branch(_), _) | (_, Verb::Reset { .. }) => true,
            (Subject::Issue(_), verb) => matches!(verb, Verb::Fix { .. } | Verb::Retry),
            (Subject::Document(_), verb) => {
                matches!(
                    verb,
                    Verb::Approve { .. }
                        | Verb::Changes { .. }
                        | Verb::Request { .. }
                        | Verb::Override { .. }
                )
            }
        }
    }

    fn is_maintainer(&self) -> bool {
        let (snapshot, actor) = (self.snapshot, self.request.actor);
        let named = snapshot.valid_policy().and_then(|policy| policy.maintainers.as_ref());
        match named.filter(|_| snapshot.abilities.hosted) {
            Some(maintainers) => snapshot.is_writer(actor) && maintainers.contains(actor),
            None => snapshot.access_of(actor) == Some(Access::Admin),
        }
    }

    /// Forges date comments to the second.
    fn came_after(&self, recorded: Timestamp) -> bool {
        self.request.written.is_none_or(|written| recorded.as_second() <= written.as_second())
    }

    fn was_raised(&self, id: FindingId) -> bool {
        let ledger = self.snapshot.ledger();
        let by_seats =
            history::all(ledger).into_iter().map(|it| (it.id, it.first().review.record.at));
        let mut all = by_seats.chain(ledger.blocking_notes().map(|it| (it.finding, it.record.at)));
        all.any(|(known, at)| known == id && self.came_after(at))
    }

    /// The role that this word names, if the actor holds it.
    fn held(&self, word: &RoleName) -> Verdict<RoleName> {
        let actor: &Login = self.request.actor;
        if word.user().as_ref() == Some(actor) {
            return Ok(RoleName::of_user(actor));
        }
        let role = people::find(self.snapshot, word).ok_or(Refusal::UnknownRole)?;
        unless(role.is_held_by(self.snapshot, actor), Refusal::NotHolder)?;
        Ok(role.name)
    }

    /// The last state that was announced before the request, for this commit or for any.
    fn announced(&self, head: Option<&str>) -> Option<Row<'_, GateRecord>> {
        self.snapshot.ledger().gates().rfind(|gate| {
            head.is_none_or(|head| gate.head.as_ref().starts_with(head))
                && gate.identity.is_some()
                && self.came_after(gate.record.at)
        })
    }

    fn is_current(&self, gate: &GateRecord) -> bool {
        gate.identity.as_ref() == self.snapshot.identity()
            && gate.target == self.snapshot.pull.target
    }

    /// Whether a command can only have meant the change as it is now.
    fn names_the_head(&self, head: Option<&str>) -> Verdict {
        let snapshot = self.snapshot;
        let is_head = head.is_some_and(|head| snapshot.pull.head.as_ref().starts_with(head));
        let is_meant = match (head, self.announced(head)) {
            _ if !snapshot.is_change() => true,
            _ if self.request.written.is_none() => is_head || head.is_none(),
            (None, shown) => shown.is_some_and(|gate| self.is_current(&gate)),
            // Against another target, the same commit is another change.
            (Some(_), Some(gate)) => {
                self.is_current(&gate)
                    || (gate.head == snapshot.pull.head && self.follows_moves() == Some(true))
            }
            (Some(_), None) => is_head && self.follows_moves() != Some(false),
        };
        unless(is_meant, Refusal::UnseenHead)
    }

    /// Whether it was written after the last move that the forge knows of, if there was one.
    fn follows_moves(&self) -> Option<bool> {
        let (moved, written) = (self.snapshot.found.moves.iter().max()?, self.request.written?);
        Some(*moved < written)
    }

    /// Whether another version, which no run saw, stood between this one and the present one.
    fn skips_a_version(&self, announced: Timestamp) -> bool {
        // Our reading of the forge's clock can be a second behind.
        let is_later = |moved: &&Timestamp| moved.as_second() > announced.as_second() + 1;
        self.snapshot.found.moves.iter().filter(is_later).count() > 1
    }

    /// What the giver of a forge's review saw. `None` is the change as it is now.
    fn reviewed(&self, commit: Option<&str>) -> Verdict<Option<Row<'_, GateRecord>>> {
        let is_head = commit.is_none_or(|commit| commit == self.snapshot.pull.head.as_ref());
        let last = self.announced(None);
        let is_seen = match self.follows_moves() {
            Some(follows) => follows,
            // Without a commit or a move to go by, only our own word says what was there.
            None => last.is_none_or(|gate| {
                gate.target == self.snapshot.pull.target
                    && (commit.is_some() || self.is_current(&gate))
            }),
        };
        if is_head && is_seen {
            return Ok(None);
        }
        // A force-push may have moved the review's commit along, so the head tells nothing.
        let seen = match is_head {
            true => last.filter(|gate| !self.skips_a_version(gate.record.at)),
            false => self.announced(commit),
        };
        seen.map(Some).ok_or(Refusal::UnseenHead)
    }
}
