//! Which commits of a line a later fix or revert names as its cause.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::line::Line;
use crate::domain::ids::Subject;
use crate::domain::regression::{LandedCommit, Named};

/// For the position of each cause, the positions of its fixes. A commit of a merged branch stands
/// at the position of its merge, and so does the head of a squashed one.
pub fn fixes(line: &Line<'_>, landed: &[LandedCommit]) -> HashMap<usize, BTreeSet<usize>> {
    let (mut by_id, mut by_number) = (BTreeMap::new(), HashMap::new());
    for at in 0..line.commits.len() {
        for pull in line.ending_at(at) {
            by_id.insert(pull.head.as_ref(), at);
            if let Subject::Pull(number) = &pull.subject {
                by_number.insert(number.0, at);
            }
        }
    }
    by_id.extend(landed.iter().map(|commit| (commit.id.as_ref(), commit.position)));
    let position = |named: &Named| match named {
        Named::Pull(number) => by_number.get(number).copied(),
        Named::Commit(start) => {
            let (id, at) = by_id.range(start.as_str()..).next()?;
            id.starts_with(start).then_some(*at)
        }
    };
    let mut fixes = HashMap::<_, BTreeSet<_>>::new();
    for fix in landed {
        for cause in fix.causes.iter().filter_map(position).filter(|at| *at > fix.position) {
            fixes.entry(cause).or_default().insert(fix.position);
        }
    }
    fixes
}
