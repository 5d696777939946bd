//! The message of each check that `rallygate doctor` makes, and its report.

use super::grammar::{count, list};
use super::{phrases, records};
use crate::domain::doctor::{Answer, Check, Level, Right};
use crate::domain::facts::Repository;
use crate::domain::fault::Fault;
use crate::domain::finding::{Failure, FailureKind};
use crate::domain::ids::{AgentName, Branch, Context, Login, Model, Provider};
use crate::domain::people::{Flaw, Group};
use crate::domain::record::Damage;

fn check(name: &str, level: Level, message: impl Into<String>, fix: Option<&str>) -> Check {
    Check { name: name.into(), level, message: message.into(), fix: fix.map(String::from) }
}

/// A check with a yes-or-no answer. `claim` is the message for yes, and must also make sense after
/// "cannot tell whether". `denial` is the message for no.
fn answered(name: &str, claim: &str, denial: &str, answer: Answer) -> Check {
    match answer {
        Answer::Yes => check(name, Level::Passed, claim, None),
        Answer::No { fix } => check(name, Level::Failed, denial, Some(&fix)),
        Answer::Unknown { why } => {
            check(name, Level::Unchecked, format!("cannot tell whether {claim}: {why}"), None)
        }
    }
}

pub fn fault(name: &str, fault: &Fault) -> Check {
    check(name, Level::Failed, &fault.message, Some(&fault.hint))
}

pub fn connected(repository: &Repository, hosted: bool) -> Check {
    let message = if hosted {
        format!("reads the pull requests of {} as {}", repository.name, repository.me)
    } else {
        "a local repository: it needs no token, and nothing holds back a merge".into()
    };
    check("forge", Level::Passed, message, None)
}

pub fn may_push() -> Check {
    check("token", Level::Passed, "git lets it start a push", None)
}

pub fn right(Right { name, held }: Right) -> Check {
    answered("token", &format!("it has `{name}`"), &format!("it lacks `{name}`"), held)
}

/// `source` is `None` where the defaults apply.
pub fn policy(source: Option<&str>, bases: &[impl ToString], default_branch: &Branch) -> Check {
    let message = match source {
        Some(source) if !bases.is_empty() => {
            format!("{source} is valid, laid over {}", list(bases.iter().map(ToString::to_string)))
        }
        Some(source) => format!("{source} is valid"),
        None => {
            format!("`{default_branch}` has none, so the keys that are set choose the reviewers")
        }
    };
    check("policy", Level::Passed, message, None)
}

pub fn journal(branch: &Branch, subjects: Option<usize>) -> Check {
    let message = match subjects {
        Some(subjects) => format!("`{branch}` holds {}", count(subjects, "readable journal")),
        None => format!("the first run creates `{branch}`"),
    };
    check("journal", Level::Passed, message, None)
}

pub fn damaged(subject: &str, damage: &Damage) -> Check {
    let message = format!("the journal of {subject} cannot be read: {}", phrases::damage(damage));
    check("journal", Level::Failed, message, Some(records::RESET))
}

pub fn journal_rules(branch: &Branch, answer: Answer) -> Check {
    let rules = |verb| format!("the rules for `{branch}` {verb} this token's pushes");
    answered("journal", &rules("admit"), &rules("refuse"), answer)
}

pub fn gate(branch: &Branch, context: &Context, answer: Answer) -> Check {
    let status = |verb| format!("our status `{context}` {verb} for a merge into `{branch}`");
    answered("gate", &status("is required"), &status("is not required"), answer)
}

/// The check of the gate while it only advises. `answer` is whether `context` is required.
pub fn advisory(branch: &Branch, context: &Context, answer: Answer) -> Check {
    if answer == Answer::Yes {
        let message =
            format!("`{branch}` requires `{context}`, which an advisory gate never posts");
        return Check::warning(
            "gate",
            message,
            "stop requiring it, or set `gate.mode = \"enforce\"`",
        );
    }
    let message = format!("it is advisory, and holds back no merge into `{branch}`");
    check("gate", Level::Passed, message, None)
}

/// The values of a policy that has bases, each with the file and the line that set it.
pub fn settings<'a>(settings: impl Iterator<Item = (String, &'a str)>) -> String {
    let lines: String =
        settings.map(|(set, origin)| format!("  {set:<50}  # {origin}\n")).collect();
    format!("The policy in force, without its defaults:\n\n{lines}\n")
}

pub fn workflow(paths: &[String], default_branch: &Branch) -> Check {
    if paths.is_empty() {
        let message = format!("no CI file on `{default_branch}` mentions rallygate");
        let fix = "unless it runs from elsewhere, run `rallygate init` and push what it writes";
        return check("workflow", Level::Warning, message, Some(fix));
    }
    check("workflow", Level::Passed, format!("rallygate is named in {}", list(paths)), None)
}

pub fn vercel(journal_branch: &str) -> Check {
    Check::warning(
        "journal",
        format!("Vercel builds each push to `{journal_branch}`, unless it is told not to"),
        "commit a vercel.json to that branch that sets `git.deploymentEnabled` to false",
    )
}

pub fn confinement(description: String, confined: bool) -> Check {
    let fix = "for commands and agent CLIs, use Linux 5.13 or later with Landlock enabled";
    if confined {
        check("confinement", Level::Passed, description, None)
    } else {
        check("confinement", Level::Warning, description, Some(fix))
    }
}

pub fn agent(name: &AgentName, model: &Model, failure: Option<&Failure>, needed: bool) -> Check {
    let label = format!("agent {name}");
    let Some(Failure { kind, message }) = failure else {
        return check(&label, Level::Passed, format!("{model} reviewed a one-line change"), None);
    };
    let fix = match kind {
        FailureKind::Unready => "set its key, or install its program, wherever rallygate runs",
        FailureKind::Unauthorized => "give it a key that its provider accepts",
        FailureKind::QuotaSpent => "raise the quota or the balance with its provider",
        FailureKind::RateLimited => "run again in a minute",
        FailureKind::Timeout => "check that its server is reachable, or raise its `timeout`",
        _ => "check its table in the policy: its `model` and `base_url`, or its `command`",
    };
    let level =
        if needed || *kind != FailureKind::Unready { Level::Failed } else { Level::Warning };
    check(&label, level, format!("it {}: {message}", phrases::failure(*kind)), Some(fix))
}

pub fn agent_not_asked(name: &AgentName) -> Check {
    let message = "it is installed, but was not asked, as it would post a comment";
    check(&format!("agent {name}"), Level::Unchecked, message, None)
}

/// `providers` are those whose agents are set up. `keys` are the environment variables that would
/// add another.
pub fn panel(providers: &[&Provider], keys: &[&str]) -> Check {
    let fix = match keys {
        [] => "add an agent of another provider to the policy".into(),
        keys => format!("set the key of another provider: {}", keys.join(" or ")),
    };
    match providers {
        [] => {
            let fix = fix.replace("another", "a");
            check("panel", Level::Failed, "no reviewer is set up", Some(&fix))
        }
        [one] => check("panel", Level::Warning, format!("only {one} reviews"), Some(&fix)),
        _ => check("panel", Level::Passed, format!("{} are set up", list(providers)), None),
    }
}

pub fn no_panel() -> Check {
    check("panel", Level::Passed, "people alone decide, so no reviewer needs a key", None)
}

/// `name` is the name of the check: a role's, or `CODEOWNERS`.
pub fn unreadable_group(name: &str, group: &Group, fault: &Fault) -> Check {
    let message = format!("`{group}` cannot be read: {}", fault.message);
    check(name, Level::Failed, message, Some(&fault.hint))
}

pub fn not_writers(name: &str, users: &[Login]) -> Check {
    let message = format!("no verdict counts from {}, for lack of write access", list(users));
    check(name, Level::Warning, message, Some("check the spelling, or grant write access"))
}

pub fn holders(name: &str, users: &[Login]) -> Check {
    match users {
        [] => check(
            name,
            Level::Failed,
            "nobody can approve for it",
            Some("add a holder with write access"),
        ),
        _ => check(name, Level::Passed, format!("held by {}", list(users)), None),
    }
}

pub fn no_codeowners(locations: &[&str], default_branch: &Branch) -> Check {
    let message = format!("the policy asks for it, and `{default_branch}` has none");
    let fix = format!("add a file at one of {}, or remove `gate.codeowners`", locations.join(", "));
    check("CODEOWNERS", Level::Failed, message, Some(&fix))
}

pub fn codeowners(rules: usize, flaws: &[Flaw]) -> Check {
    let (level, message, fix) = match (rules, flaws) {
        (0, []) => (Level::Warning, "no line names an owner".into(), Some("add one")),
        (_, []) => (Level::Passed, format!("it has {}", count(rules, "rule")), None),
        _ => {
            let lines = flaws.iter().map(|flaw| format!("\nline {}: {}", flaw.line, flaw.why));
            let opening = format!("{} cannot be read in full", count(flaws.len(), "line"));
            let fix = "correct it, as its paths may merge without their owners";
            (Level::Failed, opening + &lines.collect::<String>(), Some(fix))
        }
    };
    check("CODEOWNERS", level, message, fix)
}

pub fn level_name(level: Level) -> &'static str {
    match level {
        Level::Passed => "ok",
        Level::Warning => "warning",
        Level::Unchecked => "unchecked",
        Level::Failed => "failed",
    }
}

pub fn report(checks: &[Check]) -> String {
    let mut text = String::new();
    for Check { name, level, message, fix } in checks {
        let message = message.trim().replace('\n', &format!("\n{:10}", ""));
        text += &format!("{:<9} {name}: {message}\n", level_name(*level));
        text.extend(fix.iter().map(|fix| format!("{:10}fix: {fix}\n", "")));
    }
    let number = |level| checks.iter().filter(|check| check.level == level).count();
    text.push('\n');
    if number(Level::Unchecked) > 0 {
        let unchecked = count(number(Level::Unchecked), "check");
        text += &format!("{unchecked} could not be made; see `unchecked` above.\n");
    }
    match number(Level::Failed) {
        0 => text + "doctor: healthy\n",
        failed => text + &format!("doctor: {}\n", count(failed, "problem")),
    }
}
