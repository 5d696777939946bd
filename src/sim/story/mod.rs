//! What happens in a simulation, as a list of events.
//!
//! Any list of events is a story: one that does not apply does nothing. So a story shrinks by
//! leaving events out, and its printed form is Rust.

mod teller;
mod themes;

pub use teller::invent;
pub use themes::Theme;

use super::code::Defect;

/// A pull request's number, from 1 to 3. The third is an outsider's.
pub type Pr = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Counts only before the first run.
    Forge(Flavour),
    Toggle(Knob),
    /// Opens or reopens.
    Open(Pr),
    Close(Pr),
    /// A commit that edits one file.
    Push(Pr, usize, Edit),
    /// Like a push, but the old head can no longer be fetched.
    Amend(Pr, usize, Edit),
    /// Like an amendment, after which GitHub says that the reviews are about the new head.
    Drag(Pr, usize, Edit),
    /// The same work on a newer default branch.
    Rebase(Pr),
    /// A commit that undoes the last one.
    Revert(Pr),
    /// A force-push of the head before this one.
    GoBack(Pr),
    /// The first takes the head of the second.
    Share(Pr, Pr),
    Retarget(Pr, Target),
    /// To a draft, or back.
    Draft(Pr),
    /// To the other of two descriptions.
    Describe(Pr),
    Say(Pr, Person, Command),
    /// In every unresolved thread.
    Reply(Pr, Person),
    /// Approves in the forge's own way.
    Accept(Pr, Person),
    /// Requests changes in the forge's own way.
    Reject(Pr, Person),
    /// Dismisses this person's reviews.
    Dismiss(Pr, Person),
    /// `Expert` loses write access, or gets it back.
    Access,
    /// Joins the team, or leaves it.
    Team(Person),
    Note(Pr, Person, Remark, Spot),
    /// Resolves the newest thread that a person opened.
    Resolve(Pr, Person),
    /// The head's other checks pass or fail, if they are running.
    Checks(Pr, bool),
    /// `watch start`, to a webhook.
    Watch(Pr),
    Run(Pr),
    Sweep,
    /// Befalls the run that started last.
    With(Quirk),
    /// Befalls the run that started last, at this one of its effects, from 0.
    At(u32, Mishap),
    /// Befalls the run that started last, at its first effect of this kind.
    On(Cue, Mishap),
    /// Until a run begins an effect of this kind, or all have ended.
    Until(Cue),
    /// In milliseconds.
    Wait(u64),
    /// Until the runs have sent this many more requests, or have ended.
    Requests(u64),
    /// Until all runs have ended.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flavour {
    GitHub,
    /// Statuses are a pipeline's jobs.
    GitLab,
    /// Threads cannot be resolved.
    Gitea,
}

/// One way in which the default branch differs from a policy of one seat, one axis and a judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Knob {
    SecondSeat,
    BonusSeat,
    SpecAxis,
    NoJudge,
    /// A `should` blocks.
    Strict,
    /// All three branches share one context.
    GateAll,
    Guidance,
    Broken,
    /// The three roles exist, and can be requested.
    Roles,
    /// `Lead` is always required.
    LeadRequired,
    /// `Core` is required for `b.rs`.
    CoreByPath,
    Implementer,
    FixAlways,
    /// The implementer edits files, and leaves their defects.
    Clumsy,
    MergeOnPass,
    /// The other checks pass as soon as they start.
    QuickChecks,
    /// Our pushes start no check.
    NoChecksForUs,
    /// Our pushes start one of the two checks.
    OneCheckForUs,
    Triage,
    TriageFixes,
    Webhook,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Plant(Defect),
    Mend,
    /// Changes the file, and leaves its defect.
    Touch,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Main,
    /// A change has the same diff here as into `main`.
    Release,
    /// A change has one more file here.
    Legacy,
}

impl Target {
    pub fn name(self) -> &'static str {
        ["main", "release", "legacy"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Person {
    /// Has write access, and wrote the first two pull requests.
    Author,
    Writer,
    Admin,
    Outsider,
    /// Has write access, and may lose it.
    Expert,
    ReviewBot,
    SecurityBot,
}

impl Person {
    pub const ALL: [Self; 7] = [
        Self::Author,
        Self::Writer,
        Self::Admin,
        Self::Outsider,
        Self::Expert,
        Self::ReviewBot,
        Self::SecurityBot,
    ];

    pub fn login(self) -> &'static str {
        ["alice", "bob", "carol", "dave", "erin", "linter", "scanner"][self as usize]
    }

    pub fn author_of(pr: Pr) -> Self {
        if pr == 3 { Self::Outsider } else { Self::Author }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Review,
    Retry,
    Waive(u32),
    Override,
    /// Names the head.
    OverrideHead,
    Help,
    Approve,
    /// Names the head.
    ApproveHead,
    ApproveAs(Role),
    Changes,
    Request(Role),
    Fix,
    Resume,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Held by all people but the admin: also by the author and the outsider.
    Lead,
    /// Held by the team.
    Core,
    /// Held by the admin and the expert.
    Audit,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Lead, Self::Core, Self::Audit];

    pub fn name(self) -> &'static str {
        ["lead", "core", "audit"][self as usize]
    }
}

/// What a note says. The first four have prefixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remark {
    Blocking,
    Question,
    Remember,
    Escalate,
    Wish,
    Doubt,
    Thanks,
    Riddle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spot {
    Top,
    NewThread,
    /// The newest thread that a person opened, or else a new one.
    OldThread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Ada,
    Bea,
    Cy,
    /// The fallback of `Ada`.
    Dan,
    /// The implementer.
    Eve,
    /// The triage agent.
    Fay,
}

impl Agent {
    pub const ALL: [Self; 6] = [Self::Ada, Self::Bea, Self::Cy, Self::Dan, Self::Eve, Self::Fay];

    pub fn name(self) -> &'static str {
        ["ada", "bea", "cy", "dan", "eve", "fay"][self as usize]
    }

    pub fn named(name: &str) -> Self {
        Self::ALL.into_iter().find(|agent| agent.name() == name).unwrap()
    }
}

/// What holds for the whole of one run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quirk {
    /// Seeds its delays, which are otherwise fixed.
    Jitter(u16),
    /// Its reads of the forge's API are up to 3 s old.
    Stale,
    /// Its requests take up to 30 s.
    Slow,
    /// Its idea of the forge's time is off by this many milliseconds.
    Skew(i16),
    Sick(Agent, Ailment),
    /// The forge reports the head that it pushes this many milliseconds late.
    Lag(u16),
    /// Its pushes and merges are refused, and so are its deliveries.
    Refused,
    /// Its patches are too large for the journal.
    Bulky,
    /// This many of its drafts fail the policy's checks.
    Sloppy(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ailment {
    NoKey,
    Down,
    Babbles,
    Hangs,
    /// Answers, but only after the lease has had to be renewed.
    Dawdles,
}

/// The effects that come too seldom for a fault or a race to meet them by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Fix,
    Push,
    Merge,
    Reply,
    Delivery,
}

/// An effect is a write to the journal or the forge, or a call to an agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mishap {
    KillBefore,
    /// The effect is on its way, and still lands.
    KillAfter,
    /// SIGTERM.
    Term,
    LostReply,
    /// It does not land, and the error does not say so.
    Dropped,
    RateLimit,
    /// It lands just before the request would time out.
    Late,
    /// It lands, but its reply and all later requests are lost.
    Outage,
    /// Of the reads that follow it, this one fails.
    BadRead(u8),
}
