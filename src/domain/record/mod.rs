//! What the journal records about one subject. `journal/` defines how it is stored.

mod call;
mod entry;
mod fix;
mod intent;
mod journal;
mod review;
mod run;
mod watch;

pub use call::{AgentCall, Duty, Failed};
pub use entry::{Entry, Record};
pub use fix::{Drafted, MergeAttempt, Purpose, PushResult, Pushed, StopKind};
pub use intent::{Asked, Cause, Intent, Refusal, Sealed, Verb};
pub use journal::{Damage, Journal};
pub use review::{Assignment, Judgement, Pin, Pooled, Receipt, Review, Ruled, Sighting};
pub use run::{GateRecord, Lease, Posted, Settled};
pub use watch::{DeliveryAttempt, Event, Raised, Resolved, Triaged, Watch, WatchMove, WatchStop};
