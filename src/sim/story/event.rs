//! The events that a story is made of, and the people, agents and faults that they name.

/// A pull request's number, from 1 to 3.
pub type Pr = usize;

pub const OUTSIDERS_PULL: Pr = 3;
/// The login of `Person::Writer` after `Event::Rename`.
pub const NEW_LOGIN: &str = "robert";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Chooses the forge. It has no effect after the first run.
    Forge(Platform),
    Toggle(Setting),
    /// Opens or reopens.
    Open(Pr),
    Close(Pr),
    /// A commit that edits one file.
    Push(Pr, usize, Edit),
    /// Like a push, by `Writer` in place of the author.
    PushByOther(Pr, usize, Edit),
    /// Like a push, but the old head can no longer be fetched.
    Amend(Pr, usize, Edit),
    /// Like an amendment, after which GitHub says that the reviews are about the new head.
    AmendMovingReviews(Pr, usize, Edit),
    /// The same work on a newer default branch.
    Rebase(Pr),
    /// A commit that undoes the last one.
    Revert(Pr),
    /// A force-push of the head before this one.
    GoBack(Pr),
    /// The first takes the head of the second.
    Share(Pr, Pr),
    Retarget(Pr, Target),
    /// Makes it a draft, or marks it ready.
    Draft(Pr),
    /// Switches between two descriptions.
    Describe(Pr),
    Say(Pr, Person, Command),
    /// Like `Say`, with the head's commit in the command.
    SayOfHead(Pr, Person, Command),
    /// Corrects a typo in this person's latest command.
    EditCommand(Pr, Person),
    /// Writes `/rally changes` in the text of a review that is only a comment.
    ObjectInReviewText(Pr, Person),
    /// The outsider posts many comments, each with several unknown commands.
    Flood(Pr),
    /// Replies in every unresolved thread.
    Reply(Pr, Person),
    /// Approves with the forge's review button.
    ApproveOnForge(Pr, Person),
    /// Requests changes with the forge's review button.
    ObjectOnForge(Pr, Person),
    /// Dismisses this person's reviews.
    Dismiss(Pr, Person),
    /// `Expert` loses write access, or gets it back.
    Access,
    /// Joins the team, or leaves it.
    Team(Person),
    /// `Writer` takes a new login, or the old one again. It waits for the runs to end.
    Rename,
    Note(Pr, Person, NoteKind, NotePlace),
    /// Resolves the newest thread that a person opened.
    Resolve(Pr, Person),
    /// The head's other checks pass or fail, if they are running.
    Checks(Pr, bool),
    /// `watch start`, to a webhook.
    Watch(Pr),
    Run(Pr),
    Sweep,
    /// Gives the run that started last a condition.
    With(Condition),
    /// Injects a fault into the run that started last, at its effect with this number, from 0.
    At(u32, Injection),
    /// Injects a fault into the run that started last, at its first effect of this kind.
    On(EffectKind, Injection),
    /// Waits until a run begins an effect of this kind, or all have ended.
    Until(EffectKind),
    /// Waits this many milliseconds.
    Wait(u64),
    /// Waits until the runs have sent this many more requests, or have ended.
    Requests(u64),
    /// Waits until all runs have ended.
    Finish,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    GitHub,
    /// Statuses are a pipeline's jobs.
    GitLab,
    /// Threads cannot be resolved.
    Gitea,
}

/// A switch in the policy or the repository. With all off, the policy has one seat, one axis and a
/// judge.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setting {
    SecondSeat,
    BonusSeat,
    SpecAxis,
    NoJudge,
    /// A `should` blocks.
    Strict,
    /// `gate.branches` lists all three targets, so they share one status context.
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
    FixesMiss,
    MergeOnPass,
    /// The other checks pass as soon as they start.
    QuickChecks,
    /// Our pushes start no check.
    NoChecksForUs,
    /// Our pushes start one of the two checks.
    OneCheckForUs,
    /// A person's push starts one of the two checks, and the other comes with `Event::Checks`.
    LateCheck,
    Triage,
    TriageFixes,
    Webhook,
    /// `[[skip]]` lifts the seats from a change of `a.rs` alone.
    SkipByPath,
    /// `[[skip]]` lifts the seats from the changes of `Author`, as it would from a bot's.
    SkipByAuthor,
    /// `[[restrict]]` lets only the provider of `Ada` and `Dan` see `c.rs` and `trunk.rs`.
    Restrict,
    /// `Dan` has the provider of `Bea`, and a restriction allows that one instead. So `Ada` is
    /// barred, and her fallback is not.
    ForeignFallback,
    /// Each pull request has a budget of a few calls.
    ChangeBudget,
    /// The repository has a monthly budget of a few calls.
    MonthBudget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Plant(DefectKind),
    Mend,
    /// Changes the file, and leaves its defect.
    Touch,
    Remove,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DefectKind {
    /// A blocker that every reviewer sees.
    Obvious,
    /// A blocker that only `Cy` sees.
    Subtle,
    /// A `should` that every reviewer sees.
    Minor,
    /// `Ada` and her fallback call it a blocker, and a judge rejects that.
    FalseAlarm,
    /// Like a false alarm, but a judge rejects it only after a reply in its thread.
    Disputed,
    /// A blocker that a judge takes for one defect, in however many files it is.
    Copied,
    /// A blocker that `Ada` and her fallback report. A judge rejects it while `b.rs` guards it.
    Unguarded,
    /// A blocker that every reviewer sees. It is added to a line, beside any other defect there.
    Eval,
}

impl DefectKind {
    pub const ALL: [Self; 8] = [
        Self::Obvious,
        Self::Subtle,
        Self::Minor,
        Self::FalseAlarm,
        Self::Disputed,
        Self::Copied,
        Self::Unguarded,
        Self::Eval,
    ];

    pub fn is_seen_by(self, agent: Agent) -> bool {
        match self {
            Self::Obvious | Self::Minor | Self::Copied | Self::Eval => true,
            Self::Subtle => agent == Agent::Cy,
            Self::FalseAlarm | Self::Disputed | Self::Unguarded => {
                matches!(agent, Agent::Ada | Agent::Dan)
            }
        }
    }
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

    /// The person who has, or once had, this login.
    pub fn named(login: &str) -> Option<Self> {
        if login == NEW_LOGIN {
            Some(Self::Writer)
        } else {
            Self::ALL.into_iter().find(|it| it.login() == login)
        }
    }

    pub fn author_of(pr: Pr) -> Self {
        if pr == OUTSIDERS_PULL { Self::Outsider } else { Self::Author }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Review,
    Retry,
    Waive(u32),
    Override,

    Help,
    Approve,

    ApproveAs(Role),
    Changes,
    Request(Role),
    Fix,
    Resume,
    /// Several lines that name no command.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Held by all people but the admin: also by the author and the outsider.
    Lead,
    /// Held by the team.
    Core,
    /// Held by the admin and the expert.
    Inspect,
}

impl Role {
    pub const ALL: [Self; 3] = [Self::Lead, Self::Core, Self::Inspect];

    pub fn name(self) -> &'static str {
        ["lead", "core", "audit"][self as usize]
    }
}

/// What a note says. The first four have prefixes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    Blocking,
    Question,
    Remember,
    Escalate,
    Suggestion,
    Disagreement,
    Thanks,
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotePlace {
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

/// A condition under which the whole of one run works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Seeds its delays, which are otherwise fixed.
    Jitter(u16),
    /// Its reads of the forge's API are up to 3 s old.
    Stale,
    /// Its requests take up to 30 s.
    Slow,
    /// Its idea of the forge's time is off by this many milliseconds.
    Skew(i16),
    Failing(Agent, AgentFault),
    /// The forge reports the head that it pushes this many milliseconds late.
    Lag(u16),
    /// Its pushes and merges are refused, and so are its deliveries.
    Refused,
    /// Its patches are too large for the journal.
    LargePatches,
    /// This many of its drafts fail the policy's checks.
    FailingChecks(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AgentFault {
    NoKey,
    Down,
    Malformed,
    Hangs,
    /// Answers, but only after the lease has had to be renewed.
    Sluggish,
}

/// The effects that come too seldom for a fault or a race to meet them by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EffectKind {
    Fix,
    Push,
    Merge,
    Reply,
    Delivery,
}

/// A fault that is injected into one effect: a write to the journal or the forge, or an agent call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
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
