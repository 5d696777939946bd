//! The web addresses of a change's code and of our threads.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use ring::digest::{Algorithm, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

use crate::domain::brief::QuoteIs;
use crate::domain::digest::EffectId;
use crate::domain::facts::{Comment, ForgeKind};
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::domain::record::Entry;
use crate::rules::input::{Pinned, Snapshot};
use crate::rules::review::Finding;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// How one forge spells them.
#[derive(Debug)]
struct Forms {
    /// What stands between the repository and a pull request's number, and a commit's id.
    pull: &'static str,
    file: &'static str,
    /// The query that shows a document's lines in place of its rendering.
    as_source: &'static str,
    /// What stands between the first and the last line's number.
    to_line: &'static str,
    /// What stands before the id of a note in a thread, and of a top-level comment.
    note: &'static str,
    comment: &'static str,
    /// What leads from a pull request to a file in its diff, before the digest of the file's path.
    diff: &'static str,
    path_digest: &'static Algorithm,
    /// Whether `R` and a line's number may follow that.
    has_line_anchors: bool,
}

const GITHUB: Forms = Forms {
    pull: "/pull/",
    file: "/blob/",
    as_source: "?plain=1",
    to_line: "-L",
    note: "#discussion_r",
    comment: "#issuecomment-",
    diff: "/files#diff-",
    path_digest: &SHA256,
    has_line_anchors: true,
};
const GITLAB: Forms = Forms {
    pull: "/-/merge_requests/",
    file: "/-/blob/",
    as_source: "?plain=1",
    to_line: "-",
    note: "#note_",
    comment: "#note_",
    diff: "/diffs#",
    path_digest: &SHA1_FOR_LEGACY_USE_ONLY,
    has_line_anchors: false,
};
const GITEA: Forms = Forms {
    pull: "/pulls/",
    file: "/src/commit/",
    as_source: "?display=source",
    to_line: "-L",
    note: "#issuecomment-",
    comment: "#issuecomment-",
    diff: "/files#diff-",
    path_digest: &SHA1_FOR_LEGACY_USE_ONLY,
    has_line_anchors: true,
};

/// Endings of the files that a forge renders.
const DOCUMENTS: [&str; 9] = ["md", "markdown", "rst", "adoc", "org", "csv", "tsv", "svg", "ipynb"];

/// Gives no address on the local forge.
#[derive(Clone, Debug)]
pub struct Links {
    pull: Option<(String, &'static Forms)>,
    pinned: Option<Arc<Pinned>>,
    /// The anchor of each of our notes in a thread.
    anchors: HashMap<EffectId, String>,
    /// What was posted before the gate's state was last recorded.
    earlier_posts: HashSet<EffectId>,
}

impl Links {
    pub(super) fn of(snapshot: &Snapshot) -> Self {
        let forms = match snapshot.abilities.kind {
            ForgeKind::GitHub => Some(&GITHUB),
            ForgeKind::GitLab => Some(&GITLAB),
            ForgeKind::Gitea => Some(&GITEA),
            ForgeKind::Local => None,
        };
        let anchor = |note: &Comment| {
            let (effect, forms) = (snapshot.marker_of(note)?.effect, forms?);
            let is_top_level = snapshot.comments.iter().any(|it| it.id == note.id);
            Some((
                effect,
                format!("{}{}", if is_top_level { forms.comment } else { forms.note }, note.id),
            ))
        };
        let anchors = snapshot.threads.iter().flat_map(|it| &it.notes).filter_map(anchor).collect();
        let records = snapshot.journal.records.iter().rev();
        let earlier = records.skip_while(|record| !matches!(record.entry, Entry::Gate(_)));
        let earlier_posts = earlier.filter_map(|record| match &record.entry {
            Entry::Posted(posted) => Some(posted.effect.clone()),
            _ => None,
        });
        Self {
            earlier_posts: earlier_posts.collect(),
            pull: snapshot.pull.url.clone().zip(forms),
            pinned: snapshot.pinned.clone(),
            anchors,
        }
    }

    /// The best page for a finding: its thread, else its code, else the pull request.
    pub fn finding(&self, finding: &Finding) -> Option<String> {
        let pull = || Some(self.pull.as_ref()?.0.clone());
        self.thread(finding).or_else(|| self.place(finding)).or_else(pull)
    }

    /// Where the summary sends a reader to discuss a finding. A new thread gets its address only after
    /// the summary is written, so until the next state the link leads to its line in the diff.
    pub(super) fn discussion(&self, finding: &Finding) -> Option<(&'static str, String)> {
        match self.thread(finding).filter(|_| self.earlier_posts.contains(&finding.thread)) {
            Some(url) => Some(("thread", url)),
            None => Some(("in the diff", self.in_diff(finding)?)),
        }
    }

    fn in_diff(&self, Finding { place, .. }: &Finding) -> Option<String> {
        let ((pull, forms), change) = (self.pull.as_ref()?, &self.pinned.as_ref()?.change);
        let path = digest(forms.path_digest, change.file(&place.path)?.path.as_bytes());
        let path: String = path.as_ref().iter().map(|byte| format!("{byte:02x}")).collect();
        let is_exact = forms.has_line_anchors
            && place.quote == QuoteIs::AtHead
            && !change.differs_from_branch();
        let line = if is_exact { format!("R{}", place.lines.1) } else { String::new() };
        Some(format!("{pull}{}{path}{line}", forms.diff))
    }

    fn thread(&self, finding: &Finding) -> Option<String> {
        Some(format!("{}{}", self.pull.as_ref()?.0, self.anchors.get(&finding.thread)?))
    }

    /// The lines that a finding quotes, if a commit that the forge has holds them.
    pub(super) fn place(&self, Finding { place, .. }: &Finding) -> Option<String> {
        let change = &self.pinned.as_ref()?.change;
        match place.quote {
            QuoteIs::AtHead => self.at_head(&place.path, place.lines),
            QuoteIs::Removed if !change.differs_from_branch() => {
                self.code(&change.base, change.file(&place.path)?.old_path(), place.lines)
            }
            QuoteIs::Removed | QuoteIs::OnTarget | QuoteIs::Missing => None,
        }
    }

    pub(super) fn at_head(&self, path: &RepoPath, lines: (u32, u32)) -> Option<String> {
        let change = &self.pinned.as_ref()?.change;
        // The numbers of a merge's result need not be the head's.
        self.code(&change.head, path, if change.differs_from_branch() { (0, 0) } else { lines })
    }

    fn code(&self, commit: &Oid, path: &RepoPath, lines: (u32, u32)) -> Option<String> {
        let (pull, forms) = self.pull.as_ref()?;
        let (repository, _) = pull.rsplit_once(forms.pull)?;
        // A model may cite any path, and one with dots could lead to another page of the forge.
        if path.as_bytes().split(|it| *it == b'/').any(|it| matches!(it, b"" | b"." | b"..")) {
            return None;
        }
        let is_document = path
            .as_path()
            .extension()
            .is_some_and(|it| DOCUMENTS.iter().any(|ending| it == *ending));
        let query = if is_document { forms.as_source } else { "" };
        let anchor = match lines {
            (0, _) => String::new(),
            (first, last) if first == last => format!("#L{first}"),
            (first, last) => format!("#L{first}{}{last}", forms.to_line),
        };
        let path = percent_encode(path.as_bytes(), ESCAPED);
        Some(format!("{repository}{}{commit}/{path}{query}{anchor}", forms.file))
    }
}

/// `markdown` as a link, if there is an address.
pub(super) fn linked(markdown: String, url: Option<String>) -> String {
    url.map_or(markdown.clone(), |url| format!("[{markdown}]({url})"))
}
