//! What a story is mostly about.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    Reviews,
    People,
    Fixes,
    Notes,
    /// Skips, restrictions and budgets.
    Limits,
    /// Commands and reviews that race a move of the head or the target, edits, and floods.
    Decisions,
    /// Waivers, duplicates and rejections whose grounds change.
    Findings,
    Everything,
}

impl Theme {
    pub const COUNT: u64 = 8;

    pub fn of(seed: u64) -> Self {
        let all = [
            Self::Reviews,
            Self::People,
            Self::Fixes,
            Self::Notes,
            Self::Limits,
            Self::Decisions,
            Self::Findings,
            Self::Everything,
        ];
        all[(seed % Self::COUNT) as usize]
    }

    /// The seeds that have this theme.
    pub fn seeds(self) -> impl Iterator<Item = u64> {
        (self as u64..).step_by(Self::COUNT as usize)
    }

    pub(super) fn has(self, part: Self) -> bool {
        self == part || self == Self::Everything
    }

    /// Whether its stories can have an implementer or a triage agent.
    pub(super) fn has_work(self) -> bool {
        self.has(Self::Fixes) || self.has(Self::Notes)
    }

    /// The percentage of pull requests that start with a defect.
    pub(super) fn flawed_percent(self) -> u8 {
        match self {
            Self::Reviews | Self::Limits | Self::Everything => 50,
            Self::People | Self::Notes => 15,
            Self::Fixes | Self::Decisions | Self::Findings => 80,
        }
    }

    pub(super) fn extra_actions(self) -> u8 {
        u8::from(self.has(Self::People) || self.has(Self::Notes))
    }

    /// The length of a typical run, as a multiple of one that only reviews.
    pub(super) fn run_length(self) -> u64 {
        if self.has(Self::Fixes) { 2 } else { 1 }
    }
}
