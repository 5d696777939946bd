//! One version of a file, and whether a reviewer can read it.

use git2::{DiffFile, Repository};

use crate::domain::change::Unread;
use crate::domain::code::Code;
use crate::domain::limits;
use crate::domain::path::RepoPath;
use crate::git::files::EntryKind;

/// How git-crypt starts a file. A short one would otherwise pass for text with a few odd bytes.
const ENCRYPTED: &[u8] = b"\0GITCRYPT\0";

pub struct Version {
    pub path: RepoPath,
    pub id: git2::Oid,
    pub mode: u32,
    /// `None` where the file is absent.
    pub kind: Option<EntryKind>,
    pub size: usize,
}

pub enum Loaded {
    /// Empty where the file is absent.
    Text(Vec<u8>),
    /// A Git LFS pointer, which stands for content that git does not hold.
    Pointer(Vec<u8>, Unread),
    Unread(Unread),
}

impl Loaded {
    /// The bytes that can be compared line by line.
    pub fn lines(&self) -> Option<&[u8]> {
        match self {
            Self::Text(bytes) | Self::Pointer(bytes, _) => Some(bytes),
            Self::Unread(_) => None,
        }
    }

    pub fn why_unread(&self) -> Option<Unread> {
        match self {
            Self::Text(_) => None,
            Self::Pointer(_, why) | Self::Unread(why) => Some(*why),
        }
    }
}

impl Version {
    pub fn of(repo: &Repository, file: &DiffFile<'_>) -> Result<Self, git2::Error> {
        let (id, mode) = (file.id(), u32::from(file.mode()));
        let kind = if id.is_zero() { None } else { EntryKind::of(mode) };
        let has_blob = kind.is_some_and(|kind| kind != EntryKind::Submodule);
        let size = if has_blob { repo.odb()?.read_header(id)?.0 } else { 0 };
        let path = RepoPath::from_bytes(file.path_bytes().unwrap_or_default());
        Ok(Self { path, id, mode, kind, size })
    }

    pub fn is_link(&self) -> bool {
        self.kind == Some(EntryKind::Symlink)
    }

    pub fn load(&self, repo: &Repository) -> Result<Loaded, git2::Error> {
        let blob = match self.kind {
            None => return Ok(Loaded::Text(Vec::new())),
            Some(EntryKind::Submodule) => return Ok(Loaded::Unread(Unread::Submodule)),
            Some(_) if self.size > limits::FILE_BYTES => {
                return Ok(Loaded::Unread(Unread::FileTooLarge));
            }
            Some(_) => repo.find_blob(self.id)?,
        };
        let bytes = blob.content();
        let may_be_media = self.kind == Some(EntryKind::File) && has_media_name(&self.path);
        Ok(if is_lfs_pointer(bytes) {
            Loaded::Pointer(
                bytes.to_vec(),
                if may_be_media { Unread::Media } else { Unread::Binary },
            )
        } else if !bytes.starts_with(ENCRYPTED) && Code::new(bytes).is_readable() {
            Loaded::Text(bytes.to_vec())
        } else if may_be_media && has_media_content(bytes) {
            Loaded::Unread(Unread::Media)
        } else {
            Loaded::Unread(Unread::Binary)
        })
    }
}

/// As lenient as Git LFS, which reads only the first kilobyte and skips blank lines. What follows
/// the pointer does not matter here, so a file may be held that LFS would leave alone.
fn is_lfs_pointer(bytes: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(1024)]);
    let lines = start.lines().map(str::trim);
    let mut lines = lines.filter(|line| !line.is_empty() && !line.starts_with("ext-"));
    ["version http", "oid sha256:", "size "]
        .iter()
        .all(|key| lines.next().is_some_and(|line| line.starts_with(key)))
}

fn has_media_name(path: &RepoPath) -> bool {
    const ENDINGS: [&str; 28] = [
        "png", "jpg", "jpeg", "gif", "webp", "avif", "heic", "bmp", "ico", "tif", "tiff", "psd",
        "ttf", "otf", "woff", "woff2", "mp3", "m4a", "aac", "wav", "flac", "ogg", "opus", "mp4",
        "mov", "webm", "mkv", "avi",
    ];
    let ending = path.as_path().extension().unwrap_or_default();
    ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known))
}

fn has_media_content(bytes: &[u8]) -> bool {
    use infer::MatcherType::{Audio, Font, Image, Video};
    infer::get(bytes)
        .is_some_and(|kind| matches!(kind.matcher_type(), Image | Font | Audio | Video))
}
