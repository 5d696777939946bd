//! A project's push rules, which hold for every branch and every pusher.

use serde::Deserialize;

use crate::domain::commits::{Demand, PushPart, PushRule};

#[derive(Deserialize)]
pub struct WirePushRules {
    commit_message_regex: Option<String>,
    commit_message_negative_regex: Option<String>,
    author_email_regex: Option<String>,
    branch_name_regex: Option<String>,
    file_name_regex: Option<String>,
    member_check: Option<bool>,
    commit_committer_check: Option<bool>,
    reject_unsigned_commits: Option<bool>,
    reject_non_dco_commits: Option<bool>,
}

impl WirePushRules {
    /// The rules that are switched on, under the names that the settings page has for them.
    pub fn rules(self) -> Vec<PushRule> {
        use Demand::{DoesNotMatch, Matches};
        use PushPart::{Branch, Email, Message, Path};

        let given = |pattern: Option<String>| pattern.filter(|it| !it.is_empty());
        // GitLab matches a message line by line.
        let in_lines = |pattern| given(pattern).map(|it| format!("(?m){it}"));
        let demands = [
            (
                "Require expression in commit messages",
                in_lines(self.commit_message_regex).map(|it| Matches(Message, it)),
            ),
            (
                "Reject expression in commit messages",
                in_lines(self.commit_message_negative_regex).map(|it| DoesNotMatch(Message, it)),
            ),
            ("Commit author's email", given(self.author_email_regex).map(|it| Matches(Email, it))),
            ("Branch name", given(self.branch_name_regex).map(|it| Matches(Branch, it))),
            ("Prohibited file names", given(self.file_name_regex).map(|it| DoesNotMatch(Path, it))),
            (
                "Check whether the commit author is a GitLab user",
                when(self.member_check, Demand::OwnEmail),
            ),
            ("Reject unverified users", when(self.commit_committer_check, Demand::OwnEmail)),
            ("Reject unsigned commits", when(self.reject_unsigned_commits, Demand::Signature)),
            (
                "Reject commits that aren't DCO certified",
                when(self.reject_non_dco_commits, Demand::SignOff),
            ),
        ];
        let rule = |(name, demand): (&str, Option<Demand>)| {
            Some(PushRule { name: format!("the push rule \"{name}\""), demand: demand? })
        };
        demands.into_iter().filter_map(rule).collect()
    }
}

fn when(setting: Option<bool>, demand: Demand) -> Option<Demand> {
    (setting == Some(true)).then_some(demand)
}
