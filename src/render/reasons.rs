//! Says why the gate is as it is, who must act, and what to type.

use super::{count, escape, list, subject_name};
use crate::domain::change::Unread;
use crate::domain::facts::Abilities;
use crate::domain::fault::Fault;
use crate::domain::finding::FailureKind;
use crate::domain::ids::{Login, Oid, Subject};
use crate::domain::limits::{self, MIB};
use crate::domain::record::{Damage, Verb};
use crate::rules::{Reason, Setback, Snapshot};

/// Who reads a reason, and so how commands and names are spelled.
#[derive(Clone, Debug)]
pub struct Audience {
    /// The output of `review`, where nothing is recorded and so no command can be given.
    pub of_review: bool,
    pub(super) abilities: Abilities,
    pub(super) subject: Subject,
    pub(super) head: Oid,
    maintainers: Option<Vec<Login>>,
    /// Foreign text goes through this.
    pub(super) quote: fn(&str) -> String,
    pub(super) is_markdown: bool,
}

impl Audience {
    /// For plain text, which is escaped as a whole when it is printed.
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            of_review: false,
            abilities: snapshot.abilities,
            subject: snapshot.subject.clone(),
            head: snapshot.pull.head.clone(),
            maintainers: snapshot
                .policy
                .as_ref()
                .ok()
                .and_then(|policy| policy.maintainers.clone()),
            quote: str::to_owned,
            is_markdown: false,
        }
    }

    pub(super) fn in_markdown(self) -> Self {
        Self { quote: |text| escape::inline(text, 500), is_markdown: true, ..self }
    }

    /// How to give a command: `comment ...` or `run ...`.
    pub(super) fn command(&self, words: &str) -> String {
        let code = |text: String| self.code(&text);
        let subject = &self.subject;
        match words.split_once(' ').unwrap_or((words, "")) {
            _ if self.abilities.hosted => format!("comment {}", code(format!("/rally {words}"))),
            (verb @ ("approve" | "changes"), rest) => {
                let role =
                    rest.split(' ').find(|word| !word.is_empty() && *word != self.head.short());
                let role = role.map(|role| format!(" --role '{role}'")).unwrap_or_default();
                format!(
                    "run {}",
                    code(format!("rallygate verdict {subject} {verb}{role} --repo ."))
                )
            }
            _ => format!(
                "run {}",
                code(format!("rallygate run {subject} --repo . --command '{words}'"))
            ),
        }
    }

    pub(super) fn maintainer(&self) -> String {
        match &self.maintainers {
            _ if !self.abilities.hosted => "you".into(),
            Some(names) if !names.is_empty() => {
                format!("a maintainer ({})", (self.quote)(&list(names)))
            }
            _ => "a repository admin".into(),
        }
    }

    pub(super) fn writer(&self) -> &'static str {
        if self.abilities.hosted { "someone with write access" } else { "you" }
    }

    /// The head, as a further word of a command. A document has none.
    pub(super) fn commit(&self) -> String {
        if self.head == Oid::null() { String::new() } else { format!(" {}", self.head.short()) }
    }

    pub(super) fn way_through(&self) -> String {
        if self.of_review {
            return "a person must review it".into();
        }
        format!(
            "{} can {}",
            self.maintainer(),
            self.command(&format!("override{} REASON", self.commit()))
        )
    }

    pub(super) fn fault(&self, fault: &Fault) -> String {
        format!("{} ({})", (self.quote)(&fault.message), (self.quote)(&fault.hint))
    }

    fn setback(&self, setback: &Setback, required: bool) -> String {
        let retry = format!("{} can {}", self.writer(), self.command("retry"));
        let next = match setback.retry_at {
            _ if !required && self.of_review => "This blocks nothing.".into(),
            _ if !required => format!("This blocks nothing. To try again, {retry}."),
            _ if !self.abilities.hosted => "Mend that, then run again.".into(),
            Some(at) => format!(
                "The first run after {} tries again; sooner, {retry}.",
                at.strftime("%H:%M:%S UTC")
            ),
            None if setback.failure.kind == FailureKind::Unready => {
                format!("The first run that has it goes on, or {}.", self.way_through())
            }
            None => format!("Its attempts are spent: {retry}, or {}.", self.way_through()),
        };
        let said = (self.quote)(setback.failure.message.trim_end_matches('.'));
        format!("{}: {said}. {next}", failure(setback.failure.kind))
    }

    /// One or two sentences: what holds, and who can do what about it.
    pub fn explain(&self, reason: &Reason) -> String {
        let (quote, through) = (self.quote, self.way_through());
        match reason {
            Reason::Blocking(ids) if self.of_review => {
                format!("{} would block the merge.", list(ids))
            }
            Reason::Closed => "It is closed, so it is not reviewed. Reopen it to go on.".into(),
            Reason::Merged => "It is merged.".into(),
            Reason::Damaged(it) => format!(
                "The journal cannot be used: {}. To set it aside and start anew, {} can {}.",
                quote(&damage(it)),
                self.maintainer(),
                self.command("reset REASON")
            ),
            Reason::PolicyBroken(fault) => format!(
                "The policy is broken: {}. Mend it on the default branch; to merge the \
                 repair, {through}.",
                self.fault(fault)
            ),
            Reason::BreaksPolicy(fault) => {
                format!(
                    "This change breaks the policy: {}. The author must correct it.",
                    self.fault(fault)
                )
            }
            Reason::Blocking(ids) => {
                let waive = self.command(&format!("waive {} REASON", list(ids.first())));
                match (list(ids), self.abilities.hosted) {
                    (ids, true) => format!(
                        "The author must fix {ids}, then push. Or a maintainer or another writer \
                         can {waive}."
                    ),
                    (ids, false) => format!("Fix {ids}, commit, and run again. Or {waive}."),
                }
            }
            Reason::NeedsHuman(ids) => {
                format!(
                    "The judge cannot settle {}: a person must decide between a fix and a \
                     waiver.",
                    list(ids)
                )
            }
            Reason::Draft => format!(
                "It is a draft, so the review waits. The author can mark it ready, or {} can {}.",
                self.writer(),
                self.command("review")
            ),
            Reason::Outsider => format!(
                "Its author has no write access, so the review waits until {} comments \
                 `/rally review`.",
                self.writer()
            ),
            Reason::TooLarge => format!(
                "The change passes the limit of {} files or {} MiB of diff. The author can \
                 split it, or {through}.",
                limits::DIFF_FILES,
                limits::DIFF_BYTES / MIB
            ),
            Reason::NoReviewers => format!(
                "No reviewer can be seated. {} must set ANTHROPIC_API_KEY, OPENAI_API_KEY \
                 or GEMINI_API_KEY, or name agents in `.rallygate.toml`.",
                if self.abilities.hosted { "A repository admin" } else { "You" }
            ),
            Reason::SeatFailed { seat, required, setback } => {
                let role = if *required { "Reviewer" } else { "Bonus reviewer" };
                format!("{role} {} {}", quote(seat.as_ref()), self.setback(setback, *required))
            }
            Reason::SeatBarred { seat, required: true } => format!(
                "Reviewer {} may not see paths that this change touches. Give it a \
                 permitted fallback in the policy, or {through}.",
                quote(seat.as_ref())
            ),
            Reason::SeatBarred { seat, required: false } => {
                format!(
                    "Bonus reviewer {} is left out: it may not see paths that this change \
                     touches.",
                    quote(seat.as_ref())
                )
            }
            Reason::JudgeFailed { judge, setback } => {
                format!("The judge, {}, {}", quote(judge.as_ref()), self.setback(setback, true))
            }
            Reason::Reviewing(seats) => {
                format!("Waiting for {} to review {}.", quote(&list(seats)), self.head.short())
            }
            Reason::Unjudged => {
                "Waiting for the judge to check the findings against this commit.".into()
            }
            Reason::Owed(owed) => self.owed(owed),
            Reason::Objected(objection) => self.objected(objection),
            Reason::Raised(id, by) => format!(
                "{id} is a `blocking:` note. It stands until {} resolves its thread or approves. Or a \
                 maintainer or another writer can {}.",
                self.mention(by),
                self.command(&format!("waive {id} REASON"))
            ),
            Reason::NoCodeOwners => format!(
                "The policy asks for CODEOWNERS, and the default branch has no such file. Add one, or {through}."
            ),
            Reason::OwnersFlawed(flaws) => {
                let first =
                    flaws.first().map(|it| format!(" Line {}: {}.", it.line, quote(&it.why)));
                format!(
                    "CODEOWNERS has {} that cannot be read in full.{}",
                    count(flaws.len(), "line"),
                    first.unwrap_or_default()
                )
            }
            Reason::Skipped(rule) => format!(
                "No model reviews it, by the policy's skip rule for {}. To have it reviewed, {}.",
                quote(rule),
                self.command("review")
            ),
            Reason::Sealed(sealed) => {
                format!("Approved by {}, and settled for good.", quote(&list(&sealed.approvers)))
            }
            Reason::BudgetSpent { overrun, holds } => format!(
                "{} is spent, so {}. To go on, {} can {}{}.",
                super::cost::budget(*overrun),
                if *holds { "the review waits" } else { "no agent fixes or answers anything" },
                self.maintainer(),
                self.command("retry"),
                if *holds {
                    format!(", or {}", self.command(&format!("override{} REASON", self.commit())))
                } else {
                    String::new()
                }
            ),
            Reason::Issue => "It is an issue; its pull request gets the gate.".into(),
            Reason::Fixing { agent, state, rallies } => self.fixing(agent, state, *rallies),
            Reason::ChecksIdle(names) => self.checks_idle(names),
            Reason::Merge(state) => self.merge(state),
            Reason::Escalated(by) => format!(
                "Triage, fixes and merging are paused, as {} escalated a note. To go on, {} can {}.",
                quote(by.as_ref()),
                self.writer(),
                self.command("resume")
            ),
            Reason::NoteFailed(key, why) => format!(
                "Note {} stays open for the next run, as its agent {}: {}.",
                quote(key.as_ref()),
                failure(why.kind),
                quote(why.message.trim_end_matches('.'))
            ),
            Reason::LeftPending(keys) => format!(
                "Its watch stopped with {} pending: {}. `rallygate events resolve` still closes them.",
                count(keys.len(), "event"),
                quote(&list(keys))
            ),
            Reason::Overridden(intent) => {
                format!(
                    "Overridden by {}: {}",
                    quote(intent.actor.as_ref()),
                    quote(reason_of(&intent.verb))
                )
            }
            Reason::Sibling(sibling) => format!(
                "{} has the same head, so the two share one status, and it is {}. Settle or \
                 close it.",
                subject_name(&self.abilities, &sibling.subject),
                super::state_name(sibling.state)
            ),
            Reason::NoPipeline => {
                "The head has no pipeline to carry the status yet. Start one; the next run \
                 posts it."
                    .into()
            }
            Reason::ForkPipeline => {
                "Not gated: the pipeline is in a fork, where no status can be posted. A \
                 maintainer can run a pipeline in this project."
                    .into()
            }
        }
    }
}

pub fn reason_of(verb: &Verb) -> &str {
    match verb {
        Verb::Waive { reason, .. } | Verb::Override { reason, .. } | Verb::Reset { reason } => {
            reason
        }
        Verb::Changes { note, .. } => note,
        _ => "",
    }
}

/// Follows an agent's name.
pub fn failure(kind: FailureKind) -> &'static str {
    match kind {
        FailureKind::Unready => "is not set up",
        FailureKind::Timeout => "timed out",
        FailureKind::CutOff => "was cut off",
        FailureKind::Refused => "refused to answer",
        FailureKind::Malformed => "gave no valid answer",
        FailureKind::RateLimited => "hit a rate limit",
        FailureKind::QuotaSpent => "has spent its quota",
        FailureKind::Unauthorized => "had its key refused",
        FailureKind::PromptTooLarge => "has too small a context",
        FailureKind::AnswerTooLarge => "passed the limit for an answer",
        FailureKind::Unavailable => "failed",
        FailureKind::Unpublished => "did not post its comment",
        FailureKind::NoChange => "changed nothing",
        FailureKind::BarredEdit => "made an edit that is not allowed",
        FailureKind::ChecksFailed => "could not make the checks pass",
    }
}

pub fn damage(damage: &Damage) -> String {
    match damage {
        Damage::BadLine { line, why } => format!("line {line} is unreadable ({why})"),
        Damage::NewerVersion { line, version } => {
            format!("line {line} has format version {version}, which needs a newer rallygate")
        }
        Damage::TooLarge => format!("it passes the limit of {} MiB", limits::JOURNAL_BYTES / MIB),
        Damage::Rewound => {
            "it lacks a record that it once had, so its branch was rewound or deleted".into()
        }
    }
}

pub fn unread(why: Unread) -> String {
    match why {
        Unread::Ignored => "ignored by the policy".into(),
        Unread::Media => "media file".into(),
        Unread::Binary => "binary; needs a person".into(),
        Unread::Submodule => "submodule; needs a person".into(),
        Unread::FileTooLarge => {
            format!("over the limit of {} MiB; needs a person", limits::FILE_BYTES / MIB)
        }
        Unread::ChangeTooLarge => "the change is over the size limit".into(),
    }
}
