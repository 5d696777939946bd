//! What one subject has cost, in all and by agent and rally.

use std::collections::BTreeMap;

use crate::domain::ids::AgentName;
use crate::domain::record::Entry;
use crate::rules::input::{Snapshot, Spending};

#[derive(Clone, Debug, Default)]
pub struct Bill {
    pub total: Spending,
    pub by_agent: BTreeMap<AgentName, Spending>,
    pub by_rally: BTreeMap<u32, Spending>,
}

impl Bill {
    pub fn of(snapshot: &Snapshot) -> Self {
        let (mut bill, mut rally) = (Self::default(), 0);
        for (line, record) in snapshot.journal.records.iter().enumerate() {
            if let Entry::Pin(pin) = &record.entry {
                rally = pin.rally;
            }
            let call = record.entry.call().filter(|_| line >= snapshot.run.earlier_records);
            let Some(call) = call else { continue };
            let cost = Spending::of_call(call, snapshot.valid_policy());
            // A review may be recorded after the next rally has begun.
            let its_rally =
                if let Entry::Review(review) = &record.entry { review.of.rally } else { rally };
            let agent = bill.by_agent.entry(call.agent.clone()).or_default();
            for sum in [&mut bill.total, agent, bill.by_rally.entry(its_rally).or_default()] {
                *sum = *sum + cost;
            }
        }
        bill
    }
}
