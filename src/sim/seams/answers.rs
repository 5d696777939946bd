//! What the simulated reviewers and judge answer. They go by what they are shown.

use serde_json::{Value, json};

use crate::domain::brief::{Case, JudgeBrief, ReviewBrief};
use crate::domain::finding::{Axis, Claim};
use crate::domain::ids::FindingId;
use crate::sim::code::{Code, Defect, Diff, GUARD_FILE, PATHS};
use crate::sim::story::{Agent, DefectKind};
use crate::sim::world::{self, Question};

pub fn review(agent: Agent, brief: &ReviewBrief, diff: Diff, tag: &str) -> (Question, Value) {
    let mut shown = Diff::default();
    for (file, code) in diff.files() {
        let is_shown = code.lines(file).iter().all(|line| brief.diff.contains(line));
        shown.0[file] = is_shown.then_some(code);
    }
    let is_spec = brief.axis == Axis::Spec;
    let reported: Vec<Defect> =
        shown.defects().filter(|defect| !is_spec && defect.kind.is_seen_by(agent)).collect();
    let finding = |defect: &Defect| {
        let (title, body) = wording(defect.kind);
        // `Bea` has titles of her own, which leaves it to the judge to see the duplicate.
        let title = if agent == Agent::Bea { body } else { title };
        let severity = if defect.kind == DefectKind::Minor { "should" } else { "blocker" };
        json!({
            "path": PATHS[defect.file], "line": 2, "quote": defect.quote(),
            "severity": severity, "title": title, "body": body,
        })
    };
    let answer =
        json!({"summary": tag, "findings": Value::from_iter(reported.iter().map(finding))});
    let guidance = brief.background.guidance.iter().map(|file| file.text.as_str()).collect();
    let description = is_spec.then(|| brief.background.description.clone());
    (Question::Review { guidance, description, shown, reported }, answer)
}

/// A finding's title and body. No two kinds of defect have a word in common.
fn wording(kind: DefectKind) -> (&'static str, &'static str) {
    match kind {
        DefectKind::Obvious => ("Login bypass", "Anybody signs in."),
        DefectKind::Subtle => ("Deadlock", "Threads hang forever."),
        DefectKind::Minor => ("Needless copy", "Wastes memory."),
        DefectKind::FalseAlarm => ("Zero divisor", "Arithmetic traps."),
        DefectKind::Disputed => ("Spoofable header", "Clients can lie."),
        DefectKind::Copied => ("SQL injection", "Quotes go unescaped."),
        DefectKind::Unguarded => ("Empty list", "Unwrapping panics."),
        DefectKind::Eval => ("Remote execution", "Input gets run."),
    }
}

/// What the judge decides on one case.
enum Ruling {
    Fixed,
    Accepted,
    /// Citing this statement of this file.
    Rejected(usize, String),
    Duplicate {
        of: FindingId,
        is_elsewhere: bool,
    },
}

fn rule(brief: &JudgeBrief, diff: Diff, case: &Case) -> Ruling {
    let defect_of = |claim: &Claim| diff.defects().find(|defect| defect.quote() == claim.at.quote);
    let Some(defect) = defect_of(&case.claim) else { return Ruling::Fixed };
    let original = |is_it: &dyn Fn(Defect) -> bool| {
        let standing = brief.standing.iter().map(|(id, claim)| (*id, claim));
        let earlier = brief.cases.iter().filter(|it| it.id < case.id).map(|it| (it.id, &it.claim));
        standing
            .chain(earlier)
            .find(|(_, claim)| defect_of(claim).is_some_and(is_it))
            .map(|(id, _)| id)
    };
    match defect.kind {
        DefectKind::FalseAlarm => Ruling::Rejected(defect.file, defect.quote()),
        DefectKind::Disputed if !case.replies.is_empty() => {
            Ruling::Rejected(defect.file, defect.quote())
        }
        DefectKind::Unguarded if diff.has_guard() => {
            let [_, guard] = Code::default().lines(GUARD_FILE);
            Ruling::Rejected(GUARD_FILE, guard)
        }
        kind => {
            let copy = original(&|other| kind == DefectKind::Copied && other.kind == kind);
            match (original(&|other| other == defect), copy) {
                (Some(of), _) => Ruling::Duplicate { of, is_elsewhere: false },
                (None, Some(of)) => Ruling::Duplicate { of, is_elsewhere: true },
                (None, None) => Ruling::Accepted,
            }
        }
    }
}

pub fn judge(brief: &JudgeBrief, diff: Diff, tag: &str) -> (Question, Value) {
    let (mut cases, mut answers) = (Vec::new(), Vec::new());
    for case in &brief.cases {
        let (ruling, at) = (rule(brief, diff, case), &case.claim.at);
        let mut answer = json!({
            "id": case.id, "duplicateOf": null, "reason": tag,
            "evidence": {"path": at.path, "line": 2, "quote": at.quote},
        });
        let decision = match &ruling {
            Ruling::Fixed => "fixed",
            Ruling::Accepted => "accepted",
            Ruling::Rejected(file, quote) => {
                answer["evidence"] = json!({"path": PATHS[*file], "line": 2, "quote": quote});
                "rejected"
            }
            Ruling::Duplicate { of, .. } => {
                answer["duplicateOf"] = json!(of);
                "duplicate"
            }
        };
        answer["decision"] = decision.into();
        answers.push(answer);
        let is_duplicate_elsewhere = matches!(ruling, Ruling::Duplicate { is_elsewhere: true, .. });
        cases.push(world::Case {
            finding: case.id.0,
            replies: case.replies.len(),
            decision,
            is_duplicate_elsewhere,
        });
    }
    (Question::Judge(cases), json!({ "rulings": answers }))
}
