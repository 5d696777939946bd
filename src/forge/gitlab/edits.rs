//! Tells which notes were edited.
//!
//! REST gives only an update time, which a reaction or a resolved thread also moves. GraphQL names
//! a note's editor, so it is asked about the notes whose time has moved.

use std::collections::HashMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::api::{GlobalId, repeatable};
use super::connect::EditState;
use super::connect::GitLab;
use super::notes::Note;
use super::topic::Topic;
use crate::domain::fault::Result;
use crate::domain::ids::CommentId;
use crate::forge::rest;

#[derive(Deserialize)]
struct Found {
    notes: Page,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    nodes: Vec<Node>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Node {
    id: GlobalId,
    last_edited_by: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl GitLab {
    /// Whether the note was edited. `None` if GraphQL has yet to be asked.
    pub(super) fn edited(&self, note: &Note) -> Option<bool> {
        match self.edits.get(&note.id) {
            _ if note.updated_at == note.created_at => Some(false),
            Some(known) if known.edited || known.as_of == note.updated_at => Some(known.edited),
            _ => None,
        }
    }

    /// Asks GraphQL about those of the notes for which [`Self::edited`] has no answer.
    pub(super) async fn look_up_edits(&self, topic: Topic, notes: Vec<&Note>) -> Result<()> {
        let unknown = notes.into_iter().filter(|note| self.edited(note).is_none());
        let mut unknown: HashMap<_, _> = unknown.map(|note| (note.id, note.updated_at)).collect();
        let action = format!("read which notes of {topic} were edited");
        let purpose = repeatable(&action);
        let (mut cursor, mut read) = (None, 0);
        while !unknown.is_empty() {
            let fields = format!(
                "notes(first: 100, after: {}) \
                 {{ nodes {{ id lastEditedBy {{ id }} }} pageInfo {{ hasNextPage endCursor }} }}",
                json!(cursor)
            );
            let Found { notes: page } =
                self.api.query(purpose, &self.repository.name, topic, &fields).await?;
            for node in page.nodes {
                let id = node.id.number().map(CommentId);
                if let Some((id, as_of)) = id.and_then(|id| unknown.remove_entry(&id)) {
                    self.edits.put(id, EditState { as_of, edited: node.last_edited_by.is_some() });
                }
            }
            if !page.page_info.has_next_page {
                break;
            }
            cursor = page.page_info.end_cursor;
            read += 100;
            rest::check_list_size(purpose, read, 0)?;
        }
        Ok(())
    }
}
