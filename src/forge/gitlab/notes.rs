//! Reads a merge request's notes as comments and threads, and writes comments.

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::api::{creating, repeatable};
use super::{GitLab, User, iid, quick_actions, threads};
use crate::domain::facts::{Comment, Thread};
use crate::domain::fault::Result;
use crate::domain::ids::{CommentId, Number, Subject, ThreadId};
use crate::forge::Comments;

/// Every note belongs to a discussion, if only to its own.
#[derive(Deserialize)]
struct Discussion {
    id: ThreadId,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
pub struct Note {
    pub id: CommentId,
    #[serde(rename = "type")]
    kind: Option<String>,
    body: String,
    author: User,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    system: bool,
    internal: Option<bool>,
    /// The older name of `internal`.
    confidential: Option<bool>,
    /// Absent on a note that cannot be resolved.
    resolved: Option<bool>,
}

impl Note {
    fn is_public(&self) -> bool {
        !self.system && self.internal != Some(true) && self.confidential != Some(true)
    }
}

#[derive(Default)]
pub struct Conversation {
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
}

impl GitLab {
    pub(super) async fn conversation(&self, iid: Number) -> Result<Conversation> {
        let action = format!("read the notes of merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/discussions"));
        let mut discussions: Vec<Discussion> = self.api.list(repeatable(&action), &path).await?;
        for discussion in &mut discussions {
            discussion.notes.retain(Note::is_public);
        }
        self.learn_edits(iid, discussions.iter().flat_map(|found| &found.notes).collect()).await?;

        let mut conversation = Conversation::default();
        for Discussion { id, mut notes } in discussions {
            let Some(first) = notes.first_mut() else { continue };
            let on_diff = matches!(first.kind.as_deref(), Some("DiffNote" | "LegacyDiffNote"));
            let is_thread = on_diff || self.take_heading(first);
            let marks: Vec<bool> = notes.iter().filter_map(|note| note.resolved).collect();
            let notes = notes.into_iter().map(|note| self.comment(note));
            if is_thread {
                let resolved = !marks.is_empty() && !marks.contains(&false);
                conversation.threads.push(Thread {
                    resolver: None,
                    resolvable: true,
                    place: None,
                    id,
                    resolved,
                    notes: notes.collect(),
                });
            } else {
                conversation.comments.extend(notes);
            }
        }
        conversation.comments.sort_by_key(|comment| comment.id);
        conversation.comments.dedup_by_key(|comment| comment.id);
        Ok(conversation)
    }

    /// Whether this is our stand-in for a refused thread. If so, it loses its heading.
    fn take_heading(&self, note: &mut Note) -> bool {
        let ours = note.author.username == self.repository.me;
        let Some(length) = threads::heading_length(&note.body).filter(|_| ours) else {
            return false;
        };
        self.headings.put(note.id, note.body.drain(..length).collect());
        true
    }

    fn comment(&self, note: Note) -> Comment {
        Comment {
            id: note.id,
            edited: self.edited(&note).unwrap_or(true),
            author: self.meet(note.author),
            body: note.body,
            created_at: note.created_at,
        }
    }
}

/// The parameters of a note that says `text` and runs nothing.
pub fn saying(text: &str) -> Value {
    json!({"body": quick_actions::escape(text)})
}

#[async_trait]
impl Comments for GitLab {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        let iid = iid(subject)?;
        let action = format!("comment on merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/notes"));
        let note: Note =
            self.api.write(creating(&action), Method::POST, &path, &saying(body)).await?;
        self.edits.put(note.id, (note.updated_at, false));
        Ok(note.id)
    }

    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let iid = iid(subject)?;
        let action = format!("edit note {id} of merge request !{iid}");
        let path = self.path(&format!("merge_requests/{iid}/notes/{id}"));
        let note: Note =
            self.api.write(repeatable(&action), Method::PUT, &path, &saying(body)).await?;
        self.edits.put(id, (note.updated_at, true));
        Ok(())
    }
}
