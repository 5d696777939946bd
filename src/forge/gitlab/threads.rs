//! Opens, edits and resolves discussions on a merge request's diff.

use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Method, StatusCode};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{creating, repeatable};
use super::connect::GitLab;
use super::heading::heading;
use super::notes::note_body;
use super::topic::iid;
use super::wire::DiffRefs;
use crate::domain::facts::{DiffLine, NewThread, Pull, Thread};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{CommentId, Number, Oid, Subject};
use crate::forge::{Comments as _, Threads};

#[async_trait]
impl Threads for GitLab {
    /// A position must name GitLab's own merge base, so ours is not used.
    async fn open(&self, pull: &Pull, _base: &Oid, threads: &[NewThread]) -> Result<()> {
        let iid = iid(&pull.subject)?;
        let refs = self.diff_of(iid, &pull.head).await?;
        let mut first_error = Ok(());
        for thread in threads {
            match self.open_one(iid, refs.as_ref(), thread).await {
                Err(fault) if matches!(fault.code, Code::RateLimited | Code::Unauthorized) => {
                    return Err(fault);
                }
                result => first_error = first_error.and(result),
            }
        }
        first_error
    }

    async fn edit_note(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let heading = self.headings.get(&id).unwrap_or_default();
        self.edit(subject, id, &format!("{heading}{body}")).await
    }

    async fn reply(&self, pull: &Pull, thread: &Thread, body: &str) -> Result<CommentId> {
        let iid = iid(&pull.subject)?;
        let action = format!("reply in a thread of merge request !{iid}");
        self.add_note(
            &action,
            &format!("merge_requests/{iid}/discussions/{}/notes", thread.id),
            body,
        )
        .await
    }

    async fn react_to_note(&self, subject: &Subject, id: CommentId) -> Result<()> {
        self.react(subject, id).await
    }

    async fn set_resolved(&self, subject: &Subject, thread: &Thread, resolved: bool) -> Result<()> {
        let iid = iid(subject)?;
        let action = format!("resolve or reopen a thread of merge request !{iid}");
        let purpose = repeatable(&action);
        let path = self.path(&format!("merge_requests/{iid}/discussions/{}", thread.id));
        let body = json!({"resolved": resolved});
        self.api.write::<IgnoredAny>(purpose, Method::PUT, &path, &body).await.map(drop)
    }
}

impl GitLab {
    /// The commits of the head's diff, which GitLab computes some time after the push. `None` if it
    /// has still not done so after a few seconds.
    async fn diff_of(&self, iid: Number, head: &Oid) -> Result<Option<DiffRefs>> {
        let known = || self.diffs.get(&iid).filter(|refs| refs.head_sha.as_ref() == Some(head));
        for pause in [0, 250, 1000, 2000, 4000] {
            if known().is_some() {
                break;
            }
            tokio::time::sleep(Duration::from_millis(pause)).await;
            if self.merge_request(iid).await?.head != *head {
                let message = format!("merge request !{iid} has moved on from {}", head.short());
                return Err(Fault::new(Code::Conflict, message, "run again"));
            }
        }
        Ok(known())
    }

    async fn open_one(
        &self,
        iid: Number,
        refs: Option<&DiffRefs>,
        thread: &NewThread,
    ) -> Result<()> {
        let action = format!("open a thread on {} in merge request !{iid}", thread.path);
        let purpose = creating(&action);
        let path = self.path(&format!("merge_requests/{iid}/discussions"));
        if let Some(position) = refs.and_then(|refs| position(refs, thread)) {
            let mut body = note_body(&thread.body);
            body["position"] = position;
            let reply = self.api.exchange(purpose, Method::POST, &path, Some(&body)).await?;
            if reply.status != StatusCode::BAD_REQUEST {
                return self.api.parse::<IgnoredAny>(purpose, &reply).map(drop);
            }
        }
        tracing::warn!("GitLab cannot anchor a thread on {}, so it is a plain note", thread.path);
        let body = note_body(&format!("{}{}", heading(thread), thread.body));
        self.api.write::<IgnoredAny>(purpose, Method::POST, &path, &body).await.map(drop)
    }
}

/// The thread's position in the diff, or `None` if GitLab could not take it. A position is one
/// line: a suggestion covers the lines above through its code fence.
fn position(refs: &DiffRefs, thread: &NewThread) -> Option<Value> {
    let mut position = json!({
        "position_type": "text",
        "base_sha": refs.base_sha.as_ref()?,
        "start_sha": refs.start_sha.as_ref()?,
        "head_sha": refs.head_sha.as_ref()?,
        "old_path": thread.old_path.as_utf8()?,
        "new_path": thread.path.as_utf8()?,
    });
    if let DiffLine::Added { new } | DiffLine::Context { new, .. } = thread.line {
        position["new_line"] = new.into();
    }
    if let DiffLine::Removed { old } | DiffLine::Context { old, .. } = thread.line {
        position["old_line"] = old.into();
    }
    Some(position)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::domain::path::RepoPath;
    use crate::forge::gitlab::heading::heading_length;

    fn thread(path: &[u8], line: DiffLine) -> NewThread {
        let (path, old_path) = (RepoPath::from_bytes(path), RepoPath::parse("old.rs"));
        NewThread { path, old_path, line, lines_above: 0, body: "text\n\nmore".into() }
    }

    fn refs() -> DiffRefs {
        let oid = |byte| Some(Oid::from_bytes(&[byte; 20]));
        DiffRefs { base_sha: oid(1), start_sha: oid(2), head_sha: oid(3) }
    }

    #[test]
    fn a_position_has_a_number_for_each_side_that_has_the_line() {
        let lines = |line| {
            let position = position(&refs(), &thread(b"new.rs", line)).unwrap();
            assert_eq!([&position["old_path"], &position["new_path"]], ["old.rs", "new.rs"]);
            (position["old_line"].as_u64(), position["new_line"].as_u64())
        };
        assert_eq!(lines(DiffLine::Added { new: 7 }), (None, Some(7)));
        assert_eq!(lines(DiffLine::Removed { old: 5 }), (Some(5), None));
        assert_eq!(lines(DiffLine::Context { old: 5, new: 7 }), (Some(5), Some(7)));
    }

    #[test]
    fn a_path_that_is_not_utf8_has_no_position() {
        assert!(position(&refs(), &thread(b"caf\xe9", DiffLine::Added { new: 1 })).is_none());
    }

    #[test]
    fn a_heading_keeps_any_path_inside_its_code_span_and_comes_off_whole() {
        let thread = thread(b"a`\n\n@all", DiffLine::Added { new: 1 });
        let note = heading(&thread) + &thread.body;
        assert_eq!(note.matches('`').count(), 2);
        assert_eq!(note[heading_length(&note).unwrap()..], thread.body);
    }
}
