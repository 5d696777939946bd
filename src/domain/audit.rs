//! What a forge says of how a repository is set up, and how each check of that set-up ended.

/// What can be learned without writing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Yes,
    No { fix: String },
    Unknown { why: String },
}

impl Answer {
    pub fn of(holds: bool, fix: impl Into<String>) -> Self {
        if holds { Self::Yes } else { Self::No { fix: fix.into() } }
    }

    pub fn unknown(why: impl Into<String>) -> Self {
        Self::Unknown { why: why.into() }
    }
}

/// Something that the token needs.
#[derive(Clone, Debug)]
pub struct Right {
    /// As the forge spells it.
    pub name: &'static str,
    pub held: Answer,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Passed,
    /// It works, but not as well as it could.
    Warning,
    Unchecked,
    Failed,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub name: String,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}
