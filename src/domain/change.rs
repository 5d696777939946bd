//! What merging a head would change in its target, and the identity that this has whichever commits
//! carry it.

use std::collections::BTreeMap;

use super::condensed::CondensedKind;
use super::digest::{FileDigest, Identity};
use super::facts::DiffLine;
use super::ids::Oid;
use super::path::RepoPath;

#[derive(Clone, Debug)]
pub struct Change {
    /// The commit that the diff starts from: the merge base or, if the merge differs, the target.
    pub base: Oid,
    pub head: Oid,
    pub identity: Identity,
    /// Ordered by path.
    pub files: Vec<FileChange>,
    pub merge: Merge,
    /// For each file whose digest says where its hunks apply, the digest without that.
    pub placeless: BTreeMap<RepoPath, FileDigest>,
}

/// What a merge would do, compared with the branch's own diff from the merge base to the head.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    /// The same, so the change is that diff.
    Same,
    /// Something else, so the change is the diff from the target to this commit, which holds the
    /// merge's result. It exists only in this process, and the forge shows another diff.
    Differs(Oid),
    /// We cannot tell, because of conflicts in these files. The change is the branch's own diff.
    Unknown(Vec<RepoPath>),
}

impl Change {
    pub fn new(base: Oid, head: Oid, mut files: Vec<FileChange>) -> Self {
        files.sort_by(|a, b| a.path.cmp(&b.path));
        let identity = Identity::of(files.iter().map(|file| file.digest.as_ref()));
        Self { base, head, identity, files, merge: Merge::Same, placeless: BTreeMap::new() }
    }

    /// Whether this is not the diff that the forge shows.
    pub fn differs_from_branch(&self) -> bool {
        matches!(self.merge, Merge::Differs(_))
    }

    /// The commit that the diff leads to. Line numbers and quotes refer to its files.
    pub fn result(&self) -> &Oid {
        match &self.merge {
            Merge::Differs(result) => result,
            Merge::Same | Merge::Unknown(_) => &self.head,
        }
    }

    /// The same change with the digests of release 0.1, which did not say where a hunk applies.
    /// `None` if those are no different, or if that release would have read another diff.
    pub fn without_places(&self) -> Option<Self> {
        if self.placeless.is_empty() || self.differs_from_branch() {
            return None;
        }
        let files = self.files.iter().map(|file| FileChange {
            digest: self.placeless.get(&file.path).unwrap_or(&file.digest).clone(),
            ..file.clone()
        });
        let change = Self::new(self.base.clone(), self.head.clone(), files.collect());
        Some(Self { merge: self.merge.clone(), ..change })
    }

    pub fn file(&self, path: &RepoPath) -> Option<&FileChange> {
        self.files.binary_search_by(|file| file.path.cmp(path)).ok().map(|at| &self.files[at])
    }

    /// Every path that the change touches, with both names of a rename.
    pub fn paths(&self) -> impl Iterator<Item = &RepoPath> {
        self.files.iter().flat_map(FileChange::names)
    }
}

#[derive(Clone, Debug)]
pub struct FileChange {
    /// The name at the head or, for a deleted file, at the base.
    pub path: RepoPath,
    pub kind: ChangeKind,
    /// Git's file modes before and after; 0 where the file is absent.
    pub modes: (u32, u32),
    /// Covers the names, the modes and the hunks with their context and white space, but no line
    /// number. For a hunk that would also fit elsewhere in the file, it covers where the hunk
    /// applies. Content that is not diffed byte for byte is covered by its blob ids.
    pub digest: FileDigest,
    pub content: Content,
    /// What a reviewer is shown in place of the content's hunks, if they have a shorter form.
    pub condensed: Option<Condensed>,
}

#[derive(Clone, Debug)]
pub struct Condensed {
    pub kind: CondensedKind,
    /// Their line numbers are not the file's.
    pub hunks: Vec<Hunk>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Added,
    Deleted,
    Modified,
    Renamed { from: RepoPath },
}

#[derive(Clone, Debug)]
pub enum Content {
    /// Empty when only the name or the mode changed, or something unreadable was deleted.
    Text(Vec<Hunk>),
    Unread(Unread),
}

/// Why no reviewer reads a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unread {
    /// By the policy's `ignore`.
    Ignored,
    /// An image, a font, audio or video, by both its name and its content. For a Git LFS pointer,
    /// by its name alone.
    Media,
    Binary,
    Submodule,
    FileTooLarge,
    /// The whole change is over the limit.
    ChangeTooLarge,
}

impl Unread {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ignored => "ignored",
            Self::Media => "media",
            Self::Binary => "binary",
            Self::Submodule => "submodule",
            Self::FileTooLarge => "fileTooLarge",
            Self::ChangeTooLarge => "changeTooLarge",
        }
    }

    pub fn needs_person(self) -> bool {
        !matches!(self, Self::Ignored | Self::Media)
    }
}

impl FileChange {
    pub fn old_path(&self) -> &RepoPath {
        match &self.kind {
            ChangeKind::Renamed { from } => from,
            _ => &self.path,
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &RepoPath> {
        std::iter::once(&self.path).chain(Some(self.old_path()).filter(|old| **old != self.path))
    }

    pub fn hunks(&self) -> &[Hunk] {
        match &self.content {
            Content::Text(hunks) => hunks,
            Content::Unread(_) => &[],
        }
    }

    /// The hunks that a reviewer reads.
    pub fn shown_hunks(&self) -> &[Hunk] {
        self.condensed.as_ref().map_or(self.hunks(), |it| &it.hunks)
    }

    pub fn lines(&self) -> impl Iterator<Item = (DiffLine, &str)> {
        self.hunks().iter().flat_map(Hunk::lines)
    }

    pub fn added_lines(&self) -> impl Iterator<Item = (u32, &str)> {
        self.lines().filter_map(|(line, text)| match line {
            DiffLine::Added { new } => Some((new, text)),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Hunk {
    pub old_start: u32,
    pub new_start: u32,
    /// The line that opens the enclosing function, where git finds one.
    pub function: String,
    /// Each line is `+`, `-` or a space, then its text, then a newline.
    pub text: String,
}

impl Hunk {
    pub fn lines(&self) -> impl Iterator<Item = (DiffLine, &str)> {
        let (mut old, mut new) = (self.old_start, self.new_start);
        self.text.split_terminator('\n').filter_map(move |line| {
            let (marker, text) = line.split_at_checked(1)?;
            let at = match marker {
                "+" => DiffLine::Added { new },
                "-" => DiffLine::Removed { old },
                _ => DiffLine::Context { old, new },
            };
            old += u32::from(marker != "+");
            new += u32::from(marker != "-");
            Some((at, text))
        })
    }
}

impl DiffLine {
    /// Its number at the head.
    pub fn new_number(self) -> Option<u32> {
        match self {
            Self::Added { new } | Self::Context { new, .. } => Some(new),
            Self::Removed { .. } => None,
        }
    }

    /// Its number at the base.
    pub fn old_number(self) -> Option<u32> {
        match self {
            Self::Removed { old } | Self::Context { old, .. } => Some(old),
            Self::Added { .. } => None,
        }
    }
}
