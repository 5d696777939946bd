//! The part of the proof that says, for each file, who read it or what excused it.

use super::roles::ApprovedRole;
use super::seats::Reader;
use crate::domain::change::Unread;
use crate::domain::digest::FileDigest;
use crate::domain::ids::{AgentName, RoleName};
use crate::domain::path::RepoPath;
use crate::rules::input::Rally;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CoveredFile {
    pub path: RepoPath,
    /// What the change does to it.
    pub digest: FileDigest,
    pub cover: Cover,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cover {
    /// These agents read it for the required seats.
    Read(Vec<AgentName>),
    /// It needs no reader: it is ignored, or media.
    Excused(Unread),
    /// A skip rule lifts the review of the whole change.
    Skipped,
    /// No model could or had to read it, and this role approved it.
    Approved(RoleName),
}

/// Every file of the change is covered.
pub(super) fn are_covered(
    rally: &Rally<'_>,
    readers: &[Reader],
    roles: &[ApprovedRole],
) -> Option<Vec<CoveredFile>> {
    let covered = rally.change.files.iter().enumerate().map(|(at, file)| {
        let cover = match rally.why_unread(file) {
            _ if rally.skip.is_some() => Cover::Skipped,
            Some(why) if !why.needs_person() => Cover::Excused(why),
            None if rally.needs_seats() => read_by(readers, at)?,
            _ => approved_by(rally, roles, &file.path)?,
        };
        Some(CoveredFile { path: file.path.clone(), digest: file.digest.clone(), cover })
    });
    covered.collect()
}

fn read_by(readers: &[Reader], file: usize) -> Option<Cover> {
    let readers = readers.iter().filter(|reader| reader.scope.contains(file));
    let agents: Vec<AgentName> = readers.map(|reader| reader.agent.clone()).collect();
    (!agents.is_empty()).then_some(Cover::Read(agents))
}

fn approved_by(rally: &Rally<'_>, roles: &[ApprovedRole], path: &RepoPath) -> Option<Cover> {
    let is_its_own = |it: &&ApprovedRole| it.role.part.iter().any(|part| part.paths.contains(path));
    let vouches = |it: &&ApprovedRole| it.role.vouches_for(&it.approvals, rally, path);
    let role = roles.iter().find(is_its_own).or_else(|| roles.iter().find(vouches))?;
    Some(Cover::Approved(role.role.name.clone()))
}
