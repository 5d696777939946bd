//! Sums what all other subjects have spent this month, for the monthly budget.

use super::cache::SubjectSpending;
use super::observer::Observer;
use crate::domain::fault::Result;
use crate::journal;
use crate::rules::input::{Snapshot, Spending, budget};
use crate::rules::plan::End;

impl Observer {
    pub(super) async fn look_up_month(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(policy) = snapshot.policy.as_deref().ok().filter(|it| it.budget.is_monthly())
        else {
            return Ok(());
        };
        let (start, mut month) = (budget::month_start(snapshot.now), Spending::default());
        let mut spending_cache = self.spending_cache.lock().await;
        for subject in self.journals.subjects().await?.iter().filter(|it| **it != snapshot.subject)
        {
            let key = (start, subject.clone());
            let known = spending_cache.get(&key);
            if known.is_none_or(|it| !it.has_ended)
                && let Some(file) = self.journals.load(subject).await?
                && known.is_none_or(|it| it.blob != file.blob)
            {
                let journal = journal::decode(Some(&file));
                let spent = Spending::since(start, &journal.records, policy);
                let has_ended = End::of(&journal) != End::Unrecorded;
                spending_cache
                    .insert(key.clone(), SubjectSpending { blob: file.blob, spent, has_ended });
            }
            month = month + spending_cache.get(&key).map(|it| it.spent).unwrap_or_default();
        }
        snapshot.lookups.month = Some(month);
        Ok(())
    }
}
