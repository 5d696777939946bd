//! Reads notes as comments and threads, and writes comments and reactions.

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::api::{creating, repeatable};
use super::connect::EditState;
use super::connect::GitLab;
use super::heading::heading_length;
use super::quick_actions;
use super::topic::Topic;
use super::wire::User;
use crate::domain::facts::{Comment, Thread};
use crate::domain::fault::{Code, Result};
use crate::domain::ids::{CommentId, Subject, ThreadId};
use crate::domain::path::RepoPath;
use crate::forge::Comments;

/// Every note belongs to a discussion, which may hold only that note.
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
    pub body: String,
    pub author: User,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    system: bool,
    internal: Option<bool>,
    /// The older name of `internal`.
    confidential: Option<bool>,
    /// Absent on a note that cannot be resolved.
    resolved: Option<bool>,
    resolved_by: Option<User>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    old_path: Option<String>,
    new_line: Option<u32>,
}

impl Position {
    fn place(self) -> Option<(RepoPath, Option<u32>)> {
        Some((RepoPath::from_bytes(self.new_path.or(self.old_path)?), self.new_line))
    }
}

impl Note {
    fn is_public(&self) -> bool {
        !self.system && self.internal != Some(true) && self.confidential != Some(true)
    }
}

#[derive(Default)]
pub struct Notes {
    pub comments: Vec<Comment>,
    pub threads: Vec<Thread>,
    /// The notes in which GitLab records events, such as approvals. Oldest first.
    pub system: Vec<Note>,
}

impl GitLab {
    pub(super) async fn notes(&self, topic: Topic) -> Result<Notes> {
        let action = format!("read the notes of {topic}");
        let path = self.path(&topic.path("discussions"));
        let mut discussions: Vec<Discussion> = self.api.list(repeatable(&action), &path).await?;
        let mut all = Notes::default();
        for discussion in &mut discussions {
            all.system.extend(discussion.notes.extract_if(.., |note| note.system));
            discussion.notes.retain(Note::is_public);
        }
        self.look_up_edits(topic, discussions.iter().flat_map(|found| &found.notes).collect())
            .await?;

        for Discussion { id, mut notes } in discussions {
            let Some(first) = notes.first_mut() else { continue };
            let on_diff = matches!(first.kind.as_deref(), Some("DiffNote" | "LegacyDiffNote"));
            let is_inline = on_diff || self.take_heading(first);
            let place = first.position.take().and_then(Position::place);
            let resolvable = notes.iter().any(|note| note.resolved.is_some());
            let resolved = resolvable && notes.iter().all(|note| note.resolved != Some(false));
            let resolver = notes.iter().rev().find_map(|note| note.resolved_by.clone());
            let resolver =
                if resolved { resolver.map(|user| self.remember_user(user)) } else { None };
            let notes: Vec<Comment> = notes.into_iter().map(|note| self.comment(note)).collect();
            if !is_inline {
                all.comments.extend(notes.iter().cloned());
            }
            if is_inline || resolvable {
                all.threads.push(Thread { id, resolved, resolver, resolvable, place, notes });
            }
        }
        all.comments.sort_by_key(|comment| comment.id);
        all.comments.dedup_by_key(|comment| comment.id);
        all.system.sort_by_key(|note| note.id);
        all.system.dedup_by_key(|note| note.id);
        Ok(all)
    }

    /// Posts a note to the list at `path`, below the project's.
    pub(super) async fn add_note(&self, action: &str, path: &str, body: &str) -> Result<CommentId> {
        let note: Note = self
            .api
            .write(creating(action), Method::POST, &self.path(path), &note_body(body))
            .await?;
        self.edits.put(note.id, EditState { edited: false, as_of: note.updated_at });
        Ok(note.id)
    }

    async fn has_our_reaction(&self, action: &str, path: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Award {
            name: String,
            user: User,
        }
        let awards: Vec<Award> = self.api.list(repeatable(action), path).await?;
        Ok(awards
            .iter()
            .any(|award| award.name == "eyes" && award.user.username == self.repository.me))
    }

    /// Whether this is our fallback note for a refused thread. If so, its heading is removed.
    fn take_heading(&self, note: &mut Note) -> bool {
        if note.author.username != self.repository.me {
            return false;
        }
        let Some(length) = heading_length(&note.body) else {
            return false;
        };
        self.headings.put(note.id, note.body.drain(..length).collect());
        true
    }

    fn comment(&self, note: Note) -> Comment {
        Comment {
            id: note.id,
            edited: self.edited(&note).unwrap_or(true),
            author: self.remember_user(note.author),
            body: note.body,
            created_at: note.created_at,
        }
    }
}

/// The request body for a note with this text, escaped so that it runs no quick action.
pub fn note_body(text: &str) -> Value {
    json!({"body": quick_actions::escape(text)})
}

#[async_trait]
impl Comments for GitLab {
    async fn post(&self, subject: &Subject, body: &str) -> Result<CommentId> {
        let topic = Topic::of(subject)?;
        self.add_note(&format!("comment on {topic}"), &topic.path("notes"), body).await
    }

    async fn edit(&self, subject: &Subject, id: CommentId, body: &str) -> Result<()> {
        let topic = Topic::of(subject)?;
        let action = format!("edit note {id} of {topic}");
        let path = self.path(&topic.path(&format!("notes/{id}")));
        let note: Note =
            self.api.write(repeatable(&action), Method::PUT, &path, &note_body(body)).await?;
        self.edits.put(id, EditState { edited: true, as_of: note.updated_at });
        Ok(())
    }

    async fn delete(&self, subject: &Subject, id: CommentId) -> Result<()> {
        let topic = Topic::of(subject)?;
        let action = format!("delete note {id} of {topic}");
        let path = self.path(&topic.path(&format!("notes/{id}")));
        let reply = self.api.exchange(repeatable(&action), Method::DELETE, &path, None).await?;
        self.api.check(repeatable(&action), &reply)
    }

    /// GitLab answers 404 both to a repeated reaction and for a deleted note, so this looks first.
    async fn react(&self, subject: &Subject, id: CommentId) -> Result<()> {
        let topic = Topic::of(subject)?;
        let action = format!("react to note {id} of {topic}");
        let path = self.path(&topic.path(&format!("notes/{id}/award_emoji")));
        if self.has_our_reaction(&action, &path).await? {
            return Ok(());
        }
        let body = json!({"name": "eyes"});
        match self.api.write::<IgnoredAny>(creating(&action), Method::POST, &path, &body).await {
            Err(fault)
                if fault.code == Code::NotFound
                    && self.has_our_reaction(&action, &path).await? =>
            {
                Ok(())
            }
            added => added.map(drop),
        }
    }
}
