//! Sums what all other subjects have spent in this month.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Observer;
use crate::domain::fault::Result;
use crate::domain::ids::{Oid, Subject};
use crate::journal;
use crate::rules::input::{Snapshot, Spending, budget};
use crate::rules::plan::End;

/// What this run has summed, by the month's start and the subject.
pub type Shares = BTreeMap<(Timestamp, Subject), Share>;

pub struct Share {
    blob: Oid,
    spent: Spending,
    /// A closed pull request spends no more, so one reading of its journal lasts the run.
    has_ended: bool,
}

impl Observer {
    pub(super) async fn look_up_month(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(policy) = snapshot.policy.as_deref().ok().filter(|it| it.budget.is_monthly())
        else {
            return Ok(());
        };
        let (start, mut month) = (budget::month_start(snapshot.now), Spending::default());
        let mut shares = self.shares.lock().await;
        for subject in self.journals.subjects().await?.iter().filter(|it| **it != snapshot.subject)
        {
            let key = (start, subject.clone());
            let known = shares.get(&key);
            if known.is_none_or(|it| !it.has_ended)
                && let Some(file) = self.journals.load(subject).await?
                && known.is_none_or(|it| it.blob != file.blob)
            {
                let journal = journal::decode(Some(&file));
                let spent = Spending::since(start, &journal.records, policy);
                let has_ended = End::of(&journal) != End::Unrecorded;
                shares.insert(key.clone(), Share { blob: file.blob, spent, has_ended });
            }
            month = month + shares.get(&key).map(|it| it.spent).unwrap_or_default();
        }
        snapshot.lookups.month = Some(month);
        Ok(())
    }
}
