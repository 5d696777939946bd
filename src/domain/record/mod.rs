//! What the journal records about one subject. `journal/` defines how it is stored.

mod call;
mod entry;
mod fix;
mod intent;
mod journal;
mod review;
mod run;
mod watch;

pub use call::{AgentCall, Failed, TaskKind};
pub use entry::{Entry, Record};
pub use fix::{Drafted, MergeAttempt, Purpose, PushResult, Pushed, StopKind};
pub use intent::{Cause, DocumentRequest, Intent, Refusal, Sealed, Verb};
pub use journal::{Damage, Journal};
pub use review::{
    Assignment, FilesDelta, Judgement, Pin, Pooled, Receipt, Review, Ruled, Sighting,
};
pub use run::{GateRecord, Lease, Posted, Settled};
pub use watch::{
    BlockingNote, DeliveryAttempt, Event, GateAt, Resolved, Triaged, Watch, WatchMove, WatchStop,
};
