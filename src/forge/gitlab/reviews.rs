//! Reads approvals and requests for changes, whose history GitLab keeps only as system notes.

use serde::Deserialize;

use super::api::repeatable;
use super::connect::GitLab;
use super::notes::Note;
use super::wire::User;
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
                    dismiss_approvals(&mut reviews, &note.author.username);
                    continue;
                }
                // Removing a reviewer dismisses nothing, as the author can do that.
                _ => continue,
            };
            let author = self.remember_user(note.author.clone());
            if stance == Some(Stance::Approve) {
                // Nobody can approve twice, so a push must have reset any earlier approval.
                dismiss_approvals(&mut reviews, &author);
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

    pub(super) async fn reviewers(&self, iid: Number) -> Result<Vec<Reviewer>> {
        let action = format!("read the reviewers of merge request !{iid}");
        self.api
            .list(repeatable(&action), &self.path(&format!("merge_requests/{iid}/reviewers")))
            .await
    }
}

fn dismiss_approvals(reviews: &mut [PeerReview], author: &Login) {
    for review in reviews {
        review.dismissed |= review.author == *author && review.stance == Some(Stance::Approve);
    }
}
