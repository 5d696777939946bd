//! What has been gathered around one changed file.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::changed::{Edit, NameChange};
use super::check::lines_of;
use super::definitions::Located;
use super::fingerprint;
use super::scan::Hit;
use crate::domain::change::FileChange;
use crate::domain::grounds::{Ground, GroundKind};
use crate::syntax::SourceFile;

#[derive(Default)]
pub struct FileContext {
    /// The file after the change, unless it is new.
    pub source: Option<Arc<SourceFile>>,
    /// The lines of `source` that the file's diff has.
    pub in_diff: BTreeSet<u32>,
    pub edits: Vec<Edit>,
    pub changed: Vec<ChangedName>,
    pub used: Vec<Located>,
    pub grounds: Vec<Ground>,
    /// Whether a limit kept us from outlining the file, or from searching for all its names.
    pub is_incomplete: bool,
}

pub struct ChangedName {
    pub name: String,
    pub change: NameChange,
    /// How many lines of code have it.
    pub count: usize,
    /// Those lines, each as it is listed, unless they are too many.
    pub uses: Vec<(Hit, String)>,
    /// The comments and documents that still have a removed name.
    pub mentions: Vec<(Hit, String)>,
}

/// The ground that the review of `file` has in one definition of `source`.
pub fn code_ground(
    file: &FileChange,
    kind: GroundKind,
    source: &SourceFile,
    label: &str,
) -> Ground {
    let fingerprint = Some(fingerprint::of_code(&lines_of(kind, Some(source), label)));
    Ground {
        file: file.digest.clone(),
        kind,
        path: source.path.clone(),
        name: label.into(),
        fingerprint,
    }
}
