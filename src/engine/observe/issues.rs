//! Finds the subjects that are based on issues: reviews of documents, and requests for a pull
//! request.

use super::observer::Observer;
use crate::domain::facts::{Access, Issue, Listing};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{Number, Oid, Slug, Subject};
use crate::domain::list::distinct_by;
use crate::domain::record::{DocumentRequest, Journal};
use crate::forge::Which;
use crate::journal;
use crate::policy::Policy;
use crate::rules::input::JournalView;
use crate::rules::people::document;
use crate::rules::plan::{Shard, lost_commands};

impl Observer {
    /// A subject's journal as of the last sync.
    pub async fn journal(&self, subject: &Subject) -> Result<Journal> {
        Ok(journal::decode(self.journals.load(subject).await?.as_ref()))
    }

    /// The request for the document review with this slug. It comes from the journal or, if there
    /// is none yet, from the oldest matching issue.
    pub async fn document(&self, slug: &Slug) -> Result<Option<DocumentRequest>> {
        self.journals.sync().await?;
        if let Some(request) =
            JournalView::of(&self.journal(&Subject::Document(slug.clone())).await?)
                .document_request()
        {
            return Ok(Some(request.clone()));
        }
        for issue in self.forge.issues(document::LABEL, Which::All).await? {
            if let Some((_, request)) = document::read(&issue).filter(|(named, _)| named == slug)
                && self.may_ask(&request).await?
            {
                return Ok(Some(request));
            }
        }
        Ok(None)
    }

    /// Whether the request's author may ask for a review. The label does not prove that, because an
    /// issue template can put it on anyone's issue.
    async fn may_ask(&self, request: &DocumentRequest) -> Result<bool> {
        Ok(request.by == self.forge.repository().me
            || self.forge.access(&request.by).await? >= Access::Writer)
    }

    /// The document review that takes place on this issue, if any, as of the last sync.
    async fn review_on(&self, issue: &Issue) -> Result<Option<Subject>> {
        let Some((slug, request)) = document::read(issue) else { return Ok(None) };
        let subject = Subject::Document(slug);
        let is_this_issue = match JournalView::of(&self.journal(&subject).await?).document_request()
        {
            Some(recorded) => recorded.issue == Some(issue.number),
            None => self.may_ask(&request).await?,
        };
        Ok(is_this_issue.then_some(subject))
    }

    /// The subject that an issue's number stands for: a document's review, or the issue itself.
    /// `None` if there is no such issue.
    pub async fn on_issue(&self, number: Number) -> Result<Option<Subject>> {
        let Some(issue) = self.forge.issue(number).await? else { return Ok(None) };
        if document::read(&issue).is_some() {
            self.journals.sync().await?;
        }
        Ok(Some(self.review_on(&issue).await?.unwrap_or(Subject::Issue(number))))
    }

    /// The open reviews of documents and, with a policy, the issues that ask for a pull request.
    pub(in crate::engine) async fn open_issues(
        &self,
        policy: Option<&Policy>,
    ) -> Result<Vec<Listing>> {
        let mut listings = Vec::new();
        let mut list = |subject: Subject, issue: &Issue| {
            listings.push(self.listing(subject, issue));
        };
        for issue in self.forge.issues(document::LABEL, Which::Open).await? {
            if let Some(subject) = self.review_on(&issue).await? {
                list(subject, &issue);
            }
        }
        if let Some(fix) = policy.map(|policy| &policy.fix).filter(|fix| fix.agent.is_some()) {
            for issue in self.forge.issues(&fix.label, Which::Open).await? {
                let subject = Subject::Issue(issue.number);
                if JournalView::of(&self.journal(&subject).await?).opened_pull().is_none() {
                    list(subject, &issue);
                }
            }
        }
        Ok(distinct_by(listings, |it| &it.subject))
    }

    /// The issues that are not among `listed`, and on which a `/rally fix` waits for a run.
    pub(in crate::engine) async fn issues_with_lost_commands(
        &self,
        listed: &[Listing],
        shard: Option<Shard>,
    ) -> Result<Vec<Listing>> {
        let now = self.forge.now();
        let mut issues = self.forge.recent_issues(lost_commands::since(now)).await?;
        issues.retain(|issue| {
            let subject = Subject::Issue(issue.number);
            shard.is_none_or(|shard| shard.holds(&subject))
                && listed.iter().all(|it| it.subject != subject)
                && document::read(issue).is_none()
        });
        let mut listings = Vec::new();
        for issue in lost_commands::to_read(issues, now) {
            let subject = Subject::Issue(issue.number);
            let journal = self.journal(&subject).await?;
            if JournalView::of(&journal).opened_pull().is_some() {
                continue;
            }
            let comments = match self.forge.conversation(&subject).await {
                // The issue was deleted since it was listed.
                Err(fault) if fault.code == Code::NotFound => continue,
                conversation => conversation?.comments,
            };
            if lost_commands::is_waiting(&comments, &JournalView::of(&journal), now) {
                listings.push(self.listing(subject, &issue));
            }
        }
        Ok(listings)
    }

    fn listing(&self, subject: Subject, issue: &Issue) -> Listing {
        let (head, target) = (Oid::null(), self.forge.repository().default_branch.clone());
        Listing { subject, head, target, updated_at: issue.updated_at }
    }
}
