//! The invariants that a story can violate.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// A `success` that the change had not earned.
    Unearned,
    /// A `success`, push or merge that came before its record in the journal.
    Unrecorded,
    /// A merge of a head that had not passed, or without its other checks.
    MergedUnearned,
    /// A push of ours drops a commit from the branch.
    PushLost,
    PushedTwice,
    /// A fix that nobody with the right asked for, or one more than the budget allows.
    Unasked,
    /// A note that is answered though it is not eligible, or closed without its reply.
    Mishandled,
    NoteDropped,
    /// A security bot's words in the journal, a post or a delivery.
    Leaked,
    /// An agent of a barred provider is shown restricted code, or a finding about it.
    ShownRestricted,
    /// A call starts though the budget is spent, or a budget is renewed without the right.
    Overspent,
    /// An event that never reached its target, or did under two ids.
    Undelivered,
    PostedTwice,
    RecordedTwice,
    PaidTwice,
    /// A run that met no fault got an answer, and did not record it.
    AnswerLost,
    RequestDropped,
    /// A command granted without the right, or refused with it.
    Misjudged,
    /// A decision is recorded for a version or a target that its giver did not see.
    Unseen,
    /// Two different defects are given one finding's id.
    Conflated,
    /// An outsider gets more records or answers than the limit.
    Storm,
    /// Faults have stopped, and a status, a summary or a thread is wrong.
    Unsettled,
    /// Nothing is owed, and a run writes or calls.
    NeedlessWork,
    Endless,
    /// A panic, or an error in a run that met no fault.
    Crash,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    pub check: Check,
    pub why: String,
}

pub fn ensure(holds: bool, check: Check, why: impl FnOnce() -> String) -> Result<(), Violation> {
    if holds { Ok(()) } else { Err(Violation { check, why: why() }) }
}
