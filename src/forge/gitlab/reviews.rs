//! Reads approvals and requests for changes, whose history GitLab keeps only as system notes.

use jiff::Timestamp;
use serde::Deserialize;

use super::api::repeatable;
use super::notes::Note;
use super::{GitLab, Topic, User};
use crate::domain::facts::{PeerReview, Stance};
use crate::domain::fault::Result;
use crate::domain::ids::{Login, Number};

#[derive(Deserialize)]
pub struct Reviewer {
    pub user: User,
    pub state: String,
}

impl GitLab {
    pub(super) async fn reviews(&self, iid: Number, system: &[Note]) -> Result<Vec<PeerReview>> {
        let mut reviews: Vec<PeerReview> = Vec::new();
        for note in system {
            let stance = match note.body.trim() {
                "approved this merge request" => Some(Stance::Approve),
                "requested changes" => Some(Stance::Changes),
                "left review comments" => None,
                "unapproved this merge request" => {
                    take_back(&mut reviews, &note.author.username);
                    continue;
                }
                other => {
                    let removed = removed_reviewers(other);
                    for review in reviews.iter_mut().filter(|it| it.stance == Some(Stance::Changes))
                    {
                        review.dismissed |= removed.contains(&review.author);
                    }
                    continue;
                }
            };
            let author = self.meet(note.author.clone());
            if stance == Some(Stance::Approve) {
                // Nobody can approve twice, so a push must have reset any earlier approval.
                take_back(&mut reviews, &author);
            }
            reviews.push(PeerReview {
                id: note.id,
                author,
                stance,
                dismissed: false,
                commit: None,
                body: String::new(),
                at: note.created_at,
            });
        }
        self.confirm_approvals(iid, &mut reviews).await?;
        self.confirm_changes(iid, &mut reviews).await?;
        Ok(reviews)
    }

    async fn confirm_approvals(&self, iid: Number, reviews: &mut [PeerReview]) -> Result<()> {
        #[derive(Deserialize)]
        struct Approvals {
            approved_by: Vec<Approver>,
        }
        #[derive(Deserialize)]
        struct Approver {
            user: User,
        }
        let stands =
            |review: &PeerReview| review.stance == Some(Stance::Approve) && !review.dismissed;
        if !reviews.iter().any(stands) {
            return Ok(());
        }
        let action = format!("read the approvals of merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/approvals"));
        let Approvals { approved_by } = self.api.get(repeatable(&action), &path).await?;
        for review in reviews.iter_mut().filter(|review| stands(review)) {
            review.dismissed =
                approved_by.iter().all(|listed| listed.user.username != review.author);
        }
        Ok(())
    }

    /// A request for changes falls with its reviewer's removal. Their state is no guide, as asking
    /// them to look again resets it.
    async fn confirm_changes(&self, iid: Number, reviews: &mut [PeerReview]) -> Result<()> {
        let (mut approvers, mut standing) = (Vec::new(), Vec::new());
        for review in reviews.iter_mut().rev() {
            match review.stance {
                Some(Stance::Approve) => approvers.push(review.author.clone()),
                Some(Stance::Changes)
                    if !review.dismissed && !approvers.contains(&review.author) =>
                {
                    standing.push(review)
                }
                _ => {}
            }
        }
        if standing.is_empty() {
            return Ok(());
        }
        let reviewers = self.reviewers(iid).await?;
        for review in standing {
            review.dismissed = reviewers.iter().all(|listed| listed.user.username != review.author);
        }
        Ok(())
    }

    pub(super) async fn reviewers(&self, iid: Number) -> Result<Vec<Reviewer>> {
        let action = format!("read the reviewers of merge request !{iid}");
        self.api
            .list(repeatable(&action), &self.path(&format!("merge_requests/{iid}/reviewers")))
            .await
    }

    /// The last push or retarget. Each push makes a version of the diff, also one that leaves no note.
    pub(super) async fn last_move(&self, iid: Number) -> Result<Option<Timestamp>> {
        #[derive(Deserialize)]
        struct Version {
            created_at: Timestamp,
        }
        let action = format!("read the versions of merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/versions"));
        let (versions, notes) = tokio::try_join!(
            self.api.list::<Version>(repeatable(&action), &path),
            self.notes(Topic::Request(iid))
        )?;
        let pushed =
            versions.iter().map(|version| version.created_at).max().filter(|_| versions.len() > 1);
        let retargets = |note: &&Note| {
            note.body.starts_with("changed target branch from")
                || (note.body.starts_with("deleted the ") && note.body.contains("now targets"))
        };
        Ok(notes.system.iter().filter(retargets).map(|note| note.created_at).chain(pushed).max())
    }
}

fn take_back(reviews: &mut [PeerReview], author: &Login) {
    for review in reviews {
        review.dismissed |= review.author == *author && review.stance == Some(Stance::Approve);
    }
}

/// Other system notes quote titles and commit messages, so only the start of a note counts.
fn removed_reviewers(note: &str) -> Vec<Login> {
    let names = note.strip_prefix("removed review request for ").or_else(|| {
        let rest = note.strip_prefix("requested review from ")?;
        Some(rest.split_once(" removed review request for ")?.1)
    });
    let words = names.unwrap_or_default().split([' ', ',']);
    words.filter_map(|word| word.strip_prefix('@')).map(Login::new).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_note_about_reviewers_removes_one() {
        let both = "requested review from @a and removed review request for @b, @c.d, and @e";
        assert_eq!(removed_reviewers(both), ["b", "c.d", "e"].map(Login::new));
        assert_eq!(removed_reviewers("changed title to removed review request for @b"), []);
    }
}
