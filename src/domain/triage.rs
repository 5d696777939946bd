//! What triage can do with a person's comment.

/// The triage agent's answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Advice {
    pub outcome: Handling,
    pub decision: Resolution,
    /// For `Fix`, what to change. For `Ask`, what is unclear.
    pub reply: String,
    /// For `Ask`: two or three ways to read the note.
    pub options: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handling {
    Fix,
    Answer,
    Acknowledge,
    Ask,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolution {
    Accepted,
    Rejected,
    Deferred,
}

impl Handling {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fix => "fix",
            Self::Answer => "answer",
            Self::Acknowledge => "acknowledge",
            Self::Ask => "ask",
        }
    }
}

impl Resolution {
    pub fn name(self) -> &'static str {
        match self {
            Self::Accepted => "accepted",
            Self::Rejected => "rejected",
            Self::Deferred => "deferred",
        }
    }
}
