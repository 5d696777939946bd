//! The part of a forge under test that is about people: their rights, teams and reviews.

use super::forge::{Thread, User};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Approve,
    Changes,
    Comment,
}

/// A path, a line that the pull request adds, and a text.
pub type Inline<'a> = (&'a str, u32, &'a str);

pub trait Reviewing {
    /// With every scope that rallygate uses, and no more rights than its user.
    fn token_of(&self, user: User) -> String;

    /// Leaves the user able to read, and no more.
    fn revoke_write(&self, user: User);

    /// Gives the team's path, as a policy spells it after the `@`. Gitea shows a team only to its
    /// members, so there the bot is one too.
    fn make_team(&self, name: &str, members: &[User]) -> String;

    fn leave_team(&self, team: &str, user: User);

    /// Submits a review of the present head, and gives its id. On GitLab the body is a comment.
    fn review(
        &self,
        pull: u64,
        author: User,
        verdict: Verdict,
        body: &str,
        notes: &[Inline<'_>],
    ) -> i64;

    /// Alice dismisses it. GitLab has no such act: there an approval is reset, and whoever asked
    /// for changes is removed as a reviewer, which leaves their verdict standing.
    fn dismiss(&self, pull: u64, review: i64);

    fn resolve(&self, pull: u64, thread: &Thread, user: User, resolved: bool);

    fn request_review(&self, pull: u64, reviewer: User);

    /// The logins of those who are asked for a review and have not given it since.
    fn requested_reviewers(&self, pull: u64) -> Vec<String>;

    /// Who has reacted to a comment or a thread's note, and with what: `("rally-bot", "eyes")`.
    fn reactions(&self, id: i64) -> Vec<(String, String)>;

    /// A note that only members see. `None` where the forge has none.
    fn internal_note(&self, _pull: u64, _author: User, _body: &str) -> Option<i64> {
        None
    }
}
