//! Reads a subject from the forge: the pull request or the issue, and its conversation.

use super::cache::ObserveCache;
use super::observer::Observer;
use crate::domain::facts::{Conversation, Issue, Pull, PullState, StatusSlot};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Login, Number, Oid, Slug, Subject};
use crate::rules::work::fix::issue;

pub struct ForgeView {
    /// An issue or a document is represented as a pull request without code.
    pub pull: Pull,
    pub conversation: Conversation,
    pub issue: Option<Issue>,
}

impl Observer {
    pub(super) async fn view(
        &self,
        subject: &Subject,
        cache: &mut ObserveCache,
    ) -> Result<ForgeView> {
        match subject {
            Subject::Pull(_) | Subject::Branch(_) => {
                let (pull, conversation) =
                    tokio::join!(self.forge.pull(subject), self.forge.conversation(subject));
                let pull = pull.map_err(|fault| match subject {
                    Subject::Branch(name)
                        if fault.code == Code::NotFound && Slug::parse(name.as_ref()).is_some() =>
                    {
                        let hint =
                            format!("{}; no review of a document has that name either", fault.hint);
                        Fault { hint, ..fault }
                    }
                    _ => fault,
                });
                let pull = cache.pull.insert(pull?).clone();
                Ok(ForgeView { pull, conversation: conversation?, issue: None })
            }
            Subject::Issue(number) => {
                let mut view = self.issue_view(*number).await?.ok_or_else(|| {
                    let message = format!("there is no issue {number} that this token can read");
                    Fault::new(
                        Code::NotFound,
                        message,
                        "check the number; a confidential issue is never read",
                    )
                })?;
                view.pull.branch = Some(issue::branch_for(*number));
                Ok(view)
            }
            Subject::Document(slug) => {
                let request = match cache.document_request.clone() {
                    Some(request) => request,
                    None => self.document(slug).await?.ok_or_else(|| {
                        let hint = "check the slug; name a pull request by its number, or a local branch with `--repo .`";
                        Fault::new(Code::NotFound, format!("no review is named `{slug}`"), hint)
                    })?,
                };
                let mut pull =
                    self.pull_without_code(subject.clone(), &request.title, request.by.clone());
                let mut view = None;
                if let Some(number) = request.issue {
                    view = self.issue_view(number).await?;
                    // This state is used only if the issue has been deleted, which counts as
                    // closed.
                    pull.state = PullState::Closed;
                }
                let mut view = view.unwrap_or(ForgeView {
                    pull,
                    conversation: Conversation::default(),
                    issue: None,
                });
                view.pull.author = request.by.clone();
                cache.document_request = Some(request);
                Ok(view)
            }
        }
    }

    async fn issue_view(&self, number: Number) -> Result<Option<ForgeView>> {
        let Some(issue) = self.forge.issue(number).await? else { return Ok(None) };
        let subject = Subject::Issue(number);
        let conversation = self.forge.conversation(&subject).await?;
        let pull = Pull {
            url: Some(issue.url.clone()),
            state: if issue.open { PullState::Open } else { PullState::Closed },
            updated_at: issue.updated_at,
            ..self.pull_without_code(subject, &issue.title, issue.author.clone())
        };
        Ok(Some(ForgeView { pull, conversation, issue: Some(issue) }))
    }

    /// The pull request that stands for an issue or a document. Its head is the null commit.
    fn pull_without_code(&self, subject: Subject, title: &str, author: Login) -> Pull {
        Pull {
            subject,
            url: None,
            title: title.into(),
            description: String::new(),
            author,
            state: PullState::Open,
            draft: false,
            head: Oid::null(),
            branch: None,
            target: self.forge.repository().default_branch.clone(),
            reviewers: Vec::new(),
            merged_from: None,
            merged_at: None,
            updated_at: jiff::Timestamp::default(),
            slot: StatusSlot::NoPipeline,
        }
    }
}
