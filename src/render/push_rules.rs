//! What `doctor` says of a forge's rules for commits.

use crate::domain::commits::{Author, Demand, PushPart, PushRule, PushRules, SamplePush};
use crate::domain::doctor::{Check, Level};

const NAME: &str = "commits";

pub fn checks(rules: &PushRules, push: &SamplePush<'_>) -> Vec<Check> {
    let rules = match rules {
        PushRules::Known(rules) => rules,
        PushRules::Hidden { why } => {
            let message = format!("cannot tell whether a push rule refuses the journal: {why}");
            return vec![Check::unchecked(NAME, message)];
        }
    };
    let mut checks: Vec<Check> = rules.iter().filter_map(|rule| unmet(rule, push)).collect();
    if checks.is_empty() {
        let Author { name, email } = push.committer.author();
        let message = format!("no push rule refuses those by {name} <{email}>");
        checks.push(Check { name: NAME.into(), level: Level::Passed, message, fix: None });
    }
    checks
}

fn unmet(PushRule { name, demand }: &PushRule, push: &SamplePush<'_>) -> Option<Check> {
    let ours = |part| push.part(part).lines().next().unwrap_or_default().to_owned();
    let (asks, fix) = match demand {
        Demand::Matches(part, pattern) => {
            (format!("wants `{pattern}` in the {}, `{}`", noun(*part), ours(*part)), remedy(*part))
        }
        Demand::DoesNotMatch(part, pattern) => (
            format!("forbids `{pattern}` in the {}, `{}`", noun(*part), ours(*part)),
            remedy(*part),
        ),
        Demand::OwnEmail => (
            format!("wants the token's user to own `{}`", ours(PushPart::Email)),
            "remove `email` under [commits] in the policy",
        ),
        Demand::SignOff => {
            ("wants a sign-off".into(), "set `sign_off = true` under [commits] in the policy")
        }
        Demand::Signature => {
            ("wants signed commits, and rallygate signs none".into(), "switch that rule off")
        }
        Demand::NoSecrets => {
            return Some(Check::warning(
                NAME,
                format!("{name} may refuse a journal in which a finding quotes a leaked key"),
                "if a run fails on that, revoke the key, and remove it from the pull request",
            ));
        }
    };
    match push.meets(demand) {
        Some(true) => None,
        Some(false) => Some(Check {
            name: NAME.into(),
            level: Level::Failed,
            message: format!("{name} refuses the journal: it {asks}"),
            fix: Some(fix.into()),
        }),
        None => {
            Some(Check::unchecked(NAME, format!("cannot tell whether {name} is met: it {asks}")))
        }
    }
}

fn noun(part: PushPart) -> &'static str {
    match part {
        PushPart::Message => "message",
        PushPart::Email => "author's address",
        PushPart::Branch => "branch's name",
        PushPart::Path => "file's path",
    }
}

fn remedy(part: PushPart) -> &'static str {
    match part {
        PushPart::Message => {
            "set `prefix` or `sign_off` under [commits] in the policy, or change the rule"
        }
        PushPart::Email => "set `email` under [commits] in the policy, or change the rule",
        PushPart::Branch => "let the rule admit the branches `rallygate/*` and `rally/*`",
        PushPart::Path => "let the rule admit `.jsonl` files",
    }
}
