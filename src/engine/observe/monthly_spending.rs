//! Sums what all other subjects have spent this month, for the monthly budget. A run reads every
//! journal once, and afterwards only those that have changed.

use super::cache::MonthlySpending;
use super::observer::Observer;
use crate::domain::fault::Result;
use crate::rules::input::{Snapshot, Spending, budget};

impl Observer {
    pub(super) async fn look_up_month(&self, snapshot: &mut Snapshot) -> Result<()> {
        let Some(policy) = snapshot.policy.as_deref().ok().filter(|it| it.budget.is_monthly())
        else {
            return Ok(());
        };
        let (mut known, month_start) =
            (self.monthly_spending.lock().await, budget::month_start(snapshot.now));
        if known.month_start != month_start {
            *known = MonthlySpending { month_start, ..MonthlySpending::default() };
        }
        let writes = self.journals.written_since(known.up_to.as_ref()).await?;
        if known.up_to.is_none() {
            self.journals.prefetch(&writes.subjects).await?;
        }
        for subject in writes.subjects {
            let spent =
                Spending::since(month_start, &self.journal(&subject).await?.records, policy);
            known.by_subject.insert(subject, spent);
        }
        known.up_to = writes.up_to;
        let others = known.by_subject.iter().filter(|(subject, _)| **subject != snapshot.subject);
        snapshot.lookups.month =
            Some(others.fold(Spending::default(), |sum, (_, spent)| sum + *spent));
        Ok(())
    }
}
