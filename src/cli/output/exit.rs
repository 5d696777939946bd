//! Exit codes.

use std::process::ExitCode;

use crate::domain::facts::State;
use crate::domain::fault::{Code, Fault};
use crate::engine::Outcome;
use crate::rules::verdict::Blocker;
use crate::rules::work::fix::FixStatus;

/// How a command ends. Ordered from best to worst, so that a run over many targets exits with the
/// worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    Pending,
    Changes,
    Failed,
    BadInput,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::Changes => 3,
            Exit::Pending => 4,
        })
    }
}

impl Exit {
    pub fn of_fault(fault: &Fault) -> Self {
        match fault.code {
            Code::InvalidInput | Code::InvalidPolicy => Self::BadInput,
            _ => Self::Failed,
        }
    }

    /// The exit for one subject. `check` is `--check`. `acted` is false for a command that only
    /// reports: an earlier failure of a seat is not a failure of that command.
    pub fn of(outcome: &Outcome, check: bool, acted: bool) -> Self {
        let gate = outcome.report.as_ref().map(|seen| &seen.gate);
        let is_broken = |reason: &Blocker| matches!(reason, Blocker::PolicyBroken(fault) if Self::of_fault(fault) == Self::BadInput);
        match (&outcome.fault, gate) {
            (Some(fault), _) => Self::of_fault(fault),
            (_, Some(gate)) if gate.blockers.iter().any(is_broken) => Self::BadInput,
            (_, Some(gate)) if gate.state == State::Unknown || (acted && gate.has_failed()) => {
                Self::Failed
            }
            _ if !check => Self::Done,
            // The run goes on to the pull request, whose state counts.
            (_, Some(gate)) if acted && gate.fix.iter().any(FixStatus::is_opened) => Self::Done,
            (_, Some(gate)) if gate.state == State::Approved => Self::Done,
            (_, Some(gate)) if gate.state == State::Changes => Self::Changes,
            _ => Self::Pending,
        }
    }
}
