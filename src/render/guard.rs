//! Says how a change edits the gate's own rules, and who must approve that.

use super::audience::Audience;
use super::grammar::list;
use crate::domain::guard::{Loosening, PolicyEdit, RuleFile};
use crate::domain::path::RepoPath;
use crate::rules::people::RoleStatus;

impl Audience {
    /// `how` says how to approve.
    pub(super) fn guard_owed(&self, owed: &RoleStatus, how: &str) -> String {
        const WHY: &str = "It changes the gate's own rules";
        let or_override = self.how_to_override();
        match &owed.candidates[..] {
            _ if owed.is_stuck() => format!(
                "{WHY}, which needs a maintainer other than its author, and there is none. A sole \
                 maintainer can {or_override}."
            ),
            [] => format!(
                "{WHY}, so {} other than the author must {how}. A sole maintainer can {or_override}.",
                if self.abilities.hosted { "a repository admin" } else { "someone" }
            ),
            some => format!(
                "{WHY}, so a maintainer other than the author must look at it: {} must {how}.",
                self.mentions(some, "or")
            ),
        }
    }

    pub(super) fn edits_rules(&self, path: &RepoPath, kind: &RuleFile, lines: &[String]) -> String {
        let role = match kind {
            RuleFile::Policy => "holds the policy".into(),
            RuleFile::CodeOwners if lines.is_empty() => "says who must approve".into(),
            RuleFile::CodeOwners => {
                format!("says who must approve: {}", list(lines.iter().map(|it| self.code(it))))
            }
            RuleFile::Program(agent) => format!("the agent {} runs", self.escape(agent.as_ref())),
            RuleFile::Workflow => "runs rallygate".into(),
            RuleFile::Guidance => "guides the reviewers".into(),
        };
        format!("It edits {}, which {role}.", self.code(&path.to_string()))
    }

    pub(super) fn loosens(&self, Loosening { key, edit }: &Loosening) -> String {
        let key = self.code(key);
        let shown = |values: &[String]| list(values.iter().map(|it| self.code(it)));
        match edit {
            PolicyEdit::Adds(added) => {
                format!("It loosens the policy: {key} gains {}.", shown(added))
            }
            PolicyEdit::Drops(gone) => {
                format!("It may loosen the policy: {key} no longer has {}.", shown(gone))
            }
            PolicyEdit::Sets(value) => {
                format!("It may loosen the policy: {key} becomes {}.", self.code(value))
            }
            PolicyEdit::Unsets => format!("It may loosen the policy: {key} is no longer set."),
            PolicyEdit::Changes => format!("It may loosen the policy: {key} changes."),
        }
    }
}
