//! The proof of a pass, as `--verbose` prints it before a success or a merge.

use std::collections::BTreeMap;

use super::grammar::{count, list};
use crate::rules::people::SignOff;
use crate::rules::verdict::{ApprovedRole, Basis, Closure, Cover, CoveredFile, Proof};

pub fn describe(proof: &Proof) -> String {
    let lines = match proof.basis() {
        Basis::Reviewed { readers, files, findings, roles } => {
            let readers =
                readers.iter().map(|it| format!("{} has receipt {}", it.agent, it.receipt));
            let findings = findings.iter().map(|it| format!("{} {}", it.id, closure(&it.closure)));
            readers.chain(by_cover(files)).chain(findings).chain(roles.iter().map(role)).collect()
        }
        Basis::Overridden(given) => vec![format!("overridden by {}", sign_off(given))],
        Basis::Document(roles) => roles.iter().map(role).collect(),
        Basis::Sealed(sealed) => {
            vec![format!("approved for good by {}", list(&sealed.approvers))]
        }
        Basis::Queued(members) => members.iter().map(|member| describe(member)).collect(),
    };
    let lines: String =
        lines.iter().map(|line| format!("\n  {}", line.replace('\n', "\n  "))).collect();
    format!("{} may merge into {}:{lines}", proof.head().short(), proof.target())
}

/// One line for all the files that are covered in the same way.
fn by_cover(files: &[CoveredFile]) -> impl Iterator<Item = String> {
    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for file in files {
        let how = match &file.cover {
            Cover::Read(agents) => format!("read by {}", list(agents)),
            Cover::Excused(why) => format!("excused as {}", why.name()),
            Cover::Skipped => "skipped by the policy".into(),
            Cover::Approved(role) => format!("approved by the role `{role}`"),
        };
        groups.entry(how).or_default().push(format!("{} ({:.7})", file.path, file.digest));
    }
    groups
        .into_iter()
        .map(|(how, files)| format!("{} {how}: {}", count(files.len(), "file"), list(files)))
}

fn closure(closure: &Closure) -> String {
    match closure {
        Closure::Waived(given) => format!("was waived by {}", sign_off(given)),
        Closure::Rejected(cited) => format!("was rejected, citing {}:{}", cited.path, cited.line),
        Closure::Fixed(identity) => format!("was fixed in version {identity:.7}"),
        Closure::Duplicate(of) => format!("is a duplicate of {of}"),
        Closure::LeftTheChange => "is in a file that has left the change".into(),
        Closure::Withdrawn => "was withdrawn".into(),
    }
}

fn role(it: &ApprovedRole) -> String {
    format!("`{}` is approved by {}", it.role.name, list(it.approvals.iter().map(sign_off)))
}

fn sign_off(SignOff { by, identity, target }: &SignOff) -> String {
    format!("{by} (on version {identity:.7}, into {target})")
}
