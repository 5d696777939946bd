//! The one place that says whether a request is granted.

use super::requests::Request;
use super::{roles, seen};
use crate::domain::digest::Identity;
use crate::domain::ids::{FindingId, Login, RoleName, Subject};
use crate::domain::record::{Cause, Intent, Refusal, Verb};
use crate::domain::text;
use crate::rules::input::{Input, budget, command};

/// Says why a finding cannot be disputed now, if it cannot.
pub type DisputeCheck<'a> = &'a dyn Fn(FindingId) -> Option<Refusal>;

/// The intent to record for a request, granted or with its refusal.
pub fn authorize(
    input: &Input<'_>,
    identity: &Identity,
    request: &Request<'_>,
    disputes: DisputeCheck<'_>,
) -> Intent {
    let mut intent = Intent {
        actor: request.actor.clone(),
        cause: request.cause.clone(),
        verb: request.verb.clone(),
        given: request.written.unwrap_or(input.now),
        identity: identity.clone(),
        target: input.pull.target.clone(),
        renews: false,
        refusal: None,
    };
    intent.refusal = check(input, request, &mut intent, disputes).err();
    if let (Verb::Dispute { reason, .. }, Some(_)) = (&mut intent.verb, request.written) {
        // The comment has the rest.
        *reason = text::gist(reason);
    }
    intent
}

fn require(condition: bool, otherwise: Refusal) -> Result<(), Refusal> {
    if condition { Ok(()) } else { Err(otherwise) }
}

/// Also writes into `intent` what the request's words stand for, such as a role's own spelling.
fn check(
    input: &Input<'_>,
    request: &Request<'_>,
    intent: &mut Intent,
    disputes: DisputeCheck<'_>,
) -> Result<(), Refusal> {
    match request.verb {
        Verb::Help => return Ok(()),
        Verb::Unknown { .. } => return Err(Refusal::UnknownCommand),
        _ => {}
    }
    let actor = request.actor;
    // Any writer can edit a comment, so an edited one may only shut the gate.
    let only_shuts = matches!(request.verb, Verb::Changes { .. } | Verb::Request { .. });
    require(!request.edited || only_shuts, Refusal::Edited)?;
    let is_heard = input.is_writer(actor)
        || is_the_jobs_own(input, request)
        || is_the_authors_right(input, request);
    require(is_heard, Refusal::NotWriter)?;
    require(applies_to(&input.subject, &request.verb), Refusal::NotHere)?;
    require(input.journal.seal().is_none(), Refusal::Sealed)?;
    let is_maintainer = input.is_maintainer(actor);
    match &mut intent.verb {
        Verb::Help | Verb::Unknown { .. } => Ok(()),
        Verb::Review => is_meant_if(admits_an_outsider(input), input, request),
        Verb::Retry => {
            let renews = is_maintainer && budget::overrun(input).is_some();
            is_meant_if(renews || admits_an_outsider(input), input, request)?;
            intent.renews = renews;
            Ok(())
        }
        Verb::Waive { finding, reason } => {
            require(is_maintainer || !input.is_author(actor), Refusal::OwnChange)?;
            let exists = finding.is_some_and(|id| was_raised(input, request, id));
            require(exists, Refusal::UnknownFinding)?;
            require(!reason.is_empty(), Refusal::NoReason)?;
            require(seen::means_this_target(input, request), Refusal::UnseenHead)
        }
        Verb::Dispute { finding, reason } => {
            let id = finding.filter(|id| was_raised(input, request, *id));
            disputes(id.ok_or(Refusal::UnknownFinding)?).map_or(Ok(()), Err)?;
            require(!reason.is_empty(), Refusal::NoReason)
        }
        Verb::Ask { question } => require(!question.is_empty(), Refusal::NoReason),
        Verb::Reset { reason } => {
            require(is_maintainer, Refusal::NotMaintainer)?;
            require(!reason.is_empty(), Refusal::NoReason)
        }
        Verb::Override { head, reason } => {
            require(is_maintainer, Refusal::NotMaintainer)?;
            require(!reason.is_empty(), Refusal::NoReason)?;
            require(seen::means_this_version(input, request, head.as_deref()), Refusal::UnseenHead)
        }
        Verb::Approve { role, head } => {
            require(!input.is_author(actor), Refusal::OwnChange)?;
            *role = role.as_ref().map(|word| held_role(input, actor, word)).transpose()?;
            if !matches!(request.cause, Cause::Review(_)) {
                let is_meant = seen::means_this_version(input, request, head.as_deref());
                return require(is_meant, Refusal::UnseenHead);
            }
            if let Some(seen) = seen::reviewed(input, request, head.as_deref())? {
                intent.identity = seen.identity.clone().ok_or(Refusal::UnseenHead)?;
                intent.target = seen.target.clone();
            }
            Ok(())
        }
        Verb::Changes { .. } if input.is_author(actor) => Err(Refusal::OwnChange),
        Verb::Changes { role: Some(role), .. } => {
            *role = held_role(input, actor, role)?;
            Ok(())
        }
        Verb::Changes { role, note } => {
            // Any writer may object, so a role that they do not hold is only the note's first word.
            let (word, rest) = note.split_once(char::is_whitespace).unwrap_or((note, ""));
            let word = command::names(word).next().map(RoleName::new);
            if let Some(held) = word.and_then(|word| held_role(input, actor, &word).ok()) {
                (*role, *note) = (Some(held), rest.trim().into());
            }
            Ok(())
        }
        Verb::Request { roles: asked } => {
            require(!asked.is_empty(), Refusal::UnknownRole)?;
            let named = asked.iter().map(|word| roles::requestable(input, word));
            *asked = named.collect::<Result<_, _>>()?;
            Ok(())
        }
        Verb::Fix { findings } => {
            let agent = input.valid_policy().and_then(|policy| policy.fix.agent.as_ref());
            require(agent.is_some(), Refusal::NoImplementer)?;
            let exist = findings.iter().all(|id| was_raised(input, request, *id));
            require(exist, Refusal::UnknownFinding)?;
            is_meant_if(is_an_outsiders(input), input, request)
        }
        Verb::Resume => require(input.journal.is_inbox_paused(), Refusal::NotPaused),
    }
}

/// A request for work lends its giver's trust to one version if `lends_trust`, or if it names a
/// commit. Otherwise it asks for nothing that the author could not ask for.
fn is_meant_if(lends_trust: bool, input: &Input<'_>, request: &Request<'_>) -> Result<(), Refusal> {
    let commit = request.commit.as_deref();
    let is_for_any_version = !lends_trust && commit.is_none();
    let is_meant = is_for_any_version || seen::means_this_version(input, request, commit);
    require(is_meant, Refusal::UnseenHead)
}

fn is_an_outsiders(input: &Input<'_>) -> bool {
    !input.is_writer(&input.pull.author) && !input.is_our_work()
}

/// Whether a request for a review is what lets an outsider's code be reviewed.
fn admits_an_outsider(input: &Input<'_>) -> bool {
    is_an_outsiders(input) && input.valid_policy().is_none_or(|policy| !policy.review_outsiders)
}

/// A CI job's token belongs to no writer, yet from the command line it may start work on an issue,
/// or ask for a document's review.
fn is_the_jobs_own(input: &Input<'_>, request: &Request<'_>) -> bool {
    request.written.is_none()
        && matches!(
            (&input.subject, &request.verb),
            (Subject::Issue(_), _) | (Subject::Document(_), Verb::Request { .. })
        )
}

/// An author without write access may talk back, once their change is under review.
fn is_the_authors_right(input: &Input<'_>, request: &Request<'_>) -> bool {
    matches!(request.verb, Verb::Dispute { .. } | Verb::Ask { .. })
        && input.is_author(request.actor)
        && input.journal.pins().any(|pin| Some(&pin.identity) == input.identity())
}

fn applies_to(subject: &Subject, verb: &Verb) -> bool {
    match (subject, verb) {
        (Subject::Pull(_) | Subject::Branch(_), _) | (_, Verb::Reset { .. }) => true,
        (Subject::Issue(_), verb) => matches!(verb, Verb::Fix { .. } | Verb::Retry),
        (Subject::Document(_), verb) => matches!(
            verb,
            Verb::Approve { .. }
                | Verb::Changes { .. }
                | Verb::Request { .. }
                | Verb::Override { .. }
        ),
    }
}

/// Whether the finding existed when the request was written.
fn was_raised(input: &Input<'_>, request: &Request<'_>, id: FindingId) -> bool {
    let by_reviewer = input.journal.finding(id).map(|it| it.first().review.record.at);
    let by_person = || input.journal.blocking_notes().find(|it| it.finding == id);
    by_reviewer
        .or_else(|| Some(by_person()?.record.at))
        .is_some_and(|at| seen::follows(request, at))
}

/// The role that this word names, if the user holds it.
fn held_role(input: &Input<'_>, user: &Login, word: &RoleName) -> Result<RoleName, Refusal> {
    if word.user().as_ref() == Some(user) {
        return Ok(RoleName::of_user(user));
    }
    let role = roles::find(input, word).ok_or(Refusal::UnknownRole)?;
    require(role.is_held_by(input, user), Refusal::NotHolder)?;
    Ok(role.name)
}
