//! The replies to `/rally` commands: the help, and why a command was refused.

use super::audience::Audience;
use super::disputes::open_now;
use super::escape;
use super::grammar::{count, list};
use super::markdown::bullets;
use super::phrases::verb_name;
use crate::domain::fault::{Code, Fault};
use crate::domain::ids::Subject;
use crate::domain::list::distinct;
use crate::domain::record::{Cause, Intent, Refusal, Verb};
use crate::domain::spelling;
use crate::rules::input::{Input, Snapshot};
use crate::rules::people::roles;
use crate::rules::publish::GateView;

/// The most answers in the reply to one comment, which may hold any number of commands.
const MAX_ANSWERS: usize = 10;

const HELP: &str = "\
| Comment | Who | Does |
|---|---|---|
| `/rally approve [ROLE] [COMMIT]` | write access, not the author | approves the change as you saw it |
| `/rally changes [ROLE] [NOTE]` | write access, not the author | blocks it until you approve |
| `/rally request ROLE @USER` | write access | adds them to those who must approve |
| `/rally review [COMMIT]` | write access | starts a review that waits, or asks for a fresh one |
| `/rally retry [COMMIT]` | write access | tries again what failed; from a maintainer, renews a spent budget |
| `/rally fix [F3 F4] [COMMIT]` | write access | has the implementer fix the open findings |
| `/rally dispute F3 REASON` | write access, or the author | has the judge rule on a finding again, once for each version |
| `/rally ask QUESTION` | write access, or the author | gets an answer about the change, with the code that shows it |
| `/rally waive F3 REASON` | a maintainer, or a writer other than the author | accepts a finding as it is |
| `/rally override [COMMIT] REASON` | a maintainer | opens the gate for the change as it is now |
| `/rally resume` | write access | goes on with triage after an `escalate:` note |
| `/rally reset REASON` | a maintainer, outside threads | sets the journal aside and starts anew |";

pub fn answer(snapshot: &Input<'_>, gate: &GateView, intents: &[&Intent]) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let mut answers = distinct(intents.iter().map(|intent| {
        let who = escape::inline(intent.actor.as_ref(), 100);
        match (intent.refusal, &intent.verb) {
            (Some(_), verb) => {
                let what = match intent.cause {
                    Cause::Label(_) => "The label".into(),
                    _ => escape::code(&format!("/rally {}", verb_name(verb))),
                };

                format!(
                    "{what} from {who} did nothing: {}",
                    why_refused(&audience, snapshot, gate, intent)
                )
            }
            (None, Verb::Reset { .. }) => "The journal was set aside, and the review starts anew. \
             Earlier findings, waivers and commands no longer count."
                .into(),
            (None, Verb::Request { roles }) => {
                let asked = gate.tally.roles.iter().filter(|it| roles.contains(&it.role.name));
                let rows = asked.map(|it| {
                    if it.is_met() {
                        format!("It has an approval for {} already.", audience.role(&it.role.name))
                    } else {
                        audience.owed(it)
                    }
                });
                format!("{who} asks for a review.\n\n{}", bullets(rows.collect(), usize::MAX))
            }
            (None, _) => HELP.into(),
        }
    }));
    if answers.len() > MAX_ANSWERS {
        let more = count(answers.drain(MAX_ANSWERS..).count(), "more answer");
        answers.push(format!("That leaves out {more}; `rallygate log` shows what was refused."));
    }
    answers.join("\n\n")
}

/// The error to report if the command that was given on the command line was refused.
pub fn refused_command(snapshot: &Snapshot, gate: &GateView) -> Option<Fault> {
    let intent = snapshot.typed()?;
    let code = match intent.refusal? {
        Refusal::NotWriter | Refusal::NotMaintainer | Refusal::OwnChange | Refusal::NotHolder => {
            Code::Unauthorized
        }
        Refusal::Sealed
        | Refusal::UnseenHead
        | Refusal::AlreadyDisputed
        | Refusal::NotForTheJudge => Code::Conflict,
        _ => Code::InvalidInput,
    };
    let why = why_refused(&Audience::of(snapshot), &Input::of(snapshot), gate, intent);
    Some(Fault::new(
        code,
        format!("`{}` from {} did nothing", verb_name(&intent.verb), intent.actor),
        why,
    ))
}

fn why_refused(
    audience: &Audience,
    snapshot: &Input<'_>,
    gate: &GateView,
    intent: &Intent,
) -> String {
    let Some(refusal) = intent.refusal else { return String::new() };
    let roles = roles::known(snapshot);
    match (refusal, &intent.verb) {
        (Refusal::UnknownCommand, verb) => unknown(verb_name(verb)),
        (Refusal::Edited, _) => {
            "its comment was edited, and anyone with write access can do that. Post it in a new comment.".into()
        }
        (Refusal::NotWriter, Verb::Dispute { .. } | Verb::Ask { .. }) => {
            "it needs write access. The author can give it too, once the review has started.".into()
        }
        (Refusal::NotWriter, _) => "it needs write access to this repository.".into(),
        (Refusal::NotMaintainer, _) => format!("only {} can give it.", audience.maintainer()),
        (Refusal::OwnChange, Verb::Waive { .. }) => {
            "authors cannot waive findings on their own change. Ask a maintainer or another writer.".into()
        }
        (Refusal::OwnChange, _) => "nobody gives a verdict on what they wrote or asked for. Someone else must.".into(),
        (Refusal::NoReason, Verb::Ask { .. }) => "write the question after it, on the same line.".into(),
        (Refusal::NoReason, _) => "it needs a reason. Give it again with one at the end.".into(),
        (Refusal::UnknownFinding, Verb::Dispute { .. }) => format!("it names no open finding. {}", open_now(&gate.findings)),
        (Refusal::UnknownFinding, _) => format!("it names no finding. {}", open_now(&gate.findings)),
        (Refusal::AlreadyDisputed | Refusal::NotForTheJudge, verb) => {
            let why = match refusal {
                Refusal::AlreadyDisputed => "the judge hears one dispute of a finding for each version of the change, and this has had its one",
                _ => "no ruling of the judge could close that finding",
            };
            match verb {
                Verb::Dispute { finding: Some(id), .. } if !audience.is_review_command => {
                    format!("{why}. Change the code, or {}.", audience.who_can_waive(*id))
                }
                _ => format!("{why}. Change the code."),
            }
        }
        (Refusal::UnseenHead, Verb::Waive { .. }) => format!(
            "the target may not be the one that you saw. It is {} now; if the waiver holds there, give it again.",
            audience.escape(snapshot.pull.target.as_ref())
        ),
        (Refusal::UnseenHead, verb) => {
            format!("the head may not be the one that you saw. Check it, then {}.", with_commit(audience, snapshot, verb))
        }
        (Refusal::UnknownRole, verb) => {
            let known = match list(roles.iter().map(|role| audience.code(role.name.as_ref()))) {
                none if none.is_empty() => "The policy has no roles".into(),
                known => format!("The roles are {known}"),
            };
            match verb {
                Verb::Request { .. } => format!("it must name roles, or users with write access as `@name`. {known}."),
                _ => format!("it names no role. {known}; without one, it counts for all that you hold."),
            }
        }
        (Refusal::NotHolder, _) => {
            let mut held = roles.iter().filter(|role| role.is_held_by(snapshot, &intent.actor)).peekable();
            let unreadable = snapshot.lookups.members.iter().find_map(|(group, it)| Some((group, it.as_ref().err()?)));
            let more = match (held.peek().is_some(), unreadable) {
                (_, Some((group, fault))) => format!(" {} could not be read: {}.", audience.group(group), audience.fault(fault)),
                (true, None) => format!(" You hold {}.", list(held.map(|role| audience.code(role.name.as_ref())))),
                (false, None) => String::new(),
            };
            format!("you do not hold that role.{more}")
        }
        (Refusal::Sealed, _) => "this review is APPROVED, and so settled for good. Request a new one under another title.".into(),
        (Refusal::NotHere, _) if matches!(snapshot.subject, Subject::Document(_)) => {
            "the review of a document takes `approve`, `changes`, `request` and `override`.".into()
        }
        (Refusal::NotHere, _) => "an issue takes `fix` and `retry`. Give it on the pull request.".into(),
        (Refusal::NoImplementer, _) => "the policy names no implementer. Set `agent` under `[fix]`.".into(),
        (Refusal::NotPaused, _) => "triage is not paused.".into(),
    }
}

fn unknown(word: &str) -> String {
    let commands = HELP.split("`/rally ").skip(1).filter_map(|row| row.split([' ', '`']).next());
    match spelling::nearest(word, commands.chain(["help"])) {
        Some("reset") if word == "reset" => {
            "give it in a comment of its own, outside any thread.".into()
        }
        Some(near) => format!("there is no such command. Did you mean `/rally {near}`?"),
        None => "there is no such command. `/rally help` lists them.".into(),
    }
}

/// The instruction for giving a command again, for the head. If an earlier head's id starts the
/// same way, it has the whole id.
fn with_commit(audience: &Audience, input: &Input<'_>, verb: &Verb) -> String {
    let head = &input.pull.head;
    let again = match verb {
        Verb::Approve { role, .. } => audience.how_to_approve(role.as_ref()),
        Verb::Override { .. } => audience.how_to_override(),
        Verb::Fix { findings } => {
            let ids: String = findings.iter().map(|id| format!(" {id}")).collect();
            audience.command(&format!("fix{ids}{}", audience.head_argument()))
        }
        other => audience.command(&format!("{}{}", verb_name(other), audience.head_argument())),
    };
    let mut heads = input.journal.gates().map(|gate| &gate.it.head);
    if heads.any(|other| other != head && other.short() == head.short()) {
        again.replace(&audience.head_argument(), &format!(" {head}"))
    } else {
        again
    }
}
