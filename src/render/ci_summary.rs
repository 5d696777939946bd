//! A CI job's summary page.

use super::actions::Action;
use super::audience::Audience;
use super::findings::in_brief;
use super::grammar::count;
use super::markdown::bullets;
use super::{cost, escape};
use crate::domain::fault::Fault;
use crate::rules::publish::GateView;
use crate::rules::review::FindingState;

/// Leaves a margin below 1 MiB, above which GitHub drops the whole summary.
const MAX_BYTES: usize = 900_000;

pub fn summary(sections: impl Iterator<Item = String>, queue: &[Action]) -> String {
    let (mut text, mut left_out) = (String::new(), 0);
    for action in queue {
        text += &format!("Merge queue: {}.\n\n", escape::inline(&action.text, 300));
    }
    for section in sections {
        if text.len() + section.len() <= MAX_BYTES {
            text += &section;
        } else {
            left_out += 1;
        }
    }
    if left_out > 0 {
        text += &format!("The job's log has {}.\n", count(left_out, "more result"));
    }
    format!("## rallygate\n\n{}", if text.is_empty() { "Nothing to do.\n" } else { &text })
}

/// The section about one subject. If there is neither a gate nor a fault, the run stopped before it
/// reached the subject.
pub fn subject(name: &str, gate: Option<(&Audience, &GateView)>, fault: Option<&Fault>) -> String {
    let state = match (gate, fault) {
        (_, Some(_)) => "failed",
        (Some((_, gate)), None) => gate.state.name(),
        (None, None) => "left for the next run",
    };
    let mut blocks = vec![format!("### {}: {state}", escape::code(name))];
    blocks.extend(fault.map(problem));
    if let Some((audience, gate)) = gate {
        let audience = audience.clone().in_markdown();
        let reasons = audience.reasons(gate).into_iter();
        let open = gate.findings.iter().filter(|finding| finding.state == FindingState::Open);
        blocks.push(bullets(
            reasons.chain(open.map(|it| in_brief(&audience.links, it))).collect(),
            50,
        ));
        blocks.extend(cost::line(gate.bill.total).map(|cost| format!("Cost: {cost}.")));
    }
    blocks.iter().filter(|block| !block.is_empty()).map(|block| format!("{block}\n\n")).collect()
}

pub fn failure(fault: &Fault) -> String {
    format!("## rallygate failed\n\n{}\n", problem(fault))
}

fn problem(fault: &Fault) -> String {
    let (message, hint) = (escape::inline(&fault.message, 1000), escape::inline(&fault.hint, 1000));
    format!("**Error:** {message}\n\n**Next:** {hint}")
}
