//! Finds where in a commit's files the quotes of findings and rulings are.

use super::pin::text_of;
use crate::domain::anchor::{self, Place, QuotedFile};
use crate::domain::brief::QuoteIs;
use crate::domain::change::Change;
use crate::domain::fault::Result;
use crate::domain::finding::Citation;
use crate::domain::path::RepoPath;
use crate::git::Files;

pub struct QuoteFinder<'a> {
    files: &'a dyn Files,
    change: &'a Change,
    /// The files that were read last, as most quotes are in the same file as the one before.
    recent: Vec<ReadFile>,
}

struct ReadFile {
    path: RepoPath,
    exists: bool,
    quoted: QuotedFile,
}

/// One quote may need the cited file, its successor and its namesake.
const MOST_KEPT: usize = 3;

impl<'a> QuoteFinder<'a> {
    pub fn new(files: &'a dyn Files, change: &'a Change) -> Self {
        Self { files, change, recent: Vec::new() }
    }

    async fn file(&mut self, path: &RepoPath) -> Result<&ReadFile> {
        match self.recent.iter().position(|it| it.path == *path) {
            Some(at) => self.recent[..=at].rotate_right(1),
            None => {
                let text = text_of(self.files, path).await?;
                let quoted = QuotedFile::new(path.clone(), text.as_deref().unwrap_or_default());
                self.recent
                    .insert(0, ReadFile { path: path.clone(), exists: text.is_some(), quoted });
                self.recent.truncate(MOST_KEPT);
            }
        }
        Ok(&self.recent[0])
    }

    pub async fn place(&mut self, cited: &Citation) -> Result<Place> {
        let change = self.change;
        let path = match self.file(&cited.path).await?.exists {
            true => &cited.path,
            false => anchor::successor(change, cited).unwrap_or(&cited.path),
        };
        let place = self.file(path).await?.quoted.place(change, cited);
        // The cited path exists, but the quote may be in a changed file of the same name.
        if place.quote == QuoteIs::Missing
            && let Some(namesake) = anchor::namesake(change, cited)
        {
            let there = self.file(namesake).await?.quoted.place(change, cited);
            if there.quote != QuoteIs::Missing {
                return Ok(there);
            }
        }
        Ok(place)
    }

    /// Like [`Self::place`], but a quote that the head lacks is looked for in the merged files.
    pub async fn place_or_on_target(
        &mut self,
        merged: Option<&mut Self>,
        cited: &Citation,
    ) -> Result<Place> {
        let at_head = self.place(cited).await?;
        // The target may have added a line like one that the change removes.
        let Some(merged) = merged.filter(|_| at_head.quote != QuoteIs::AtHead) else {
            return Ok(at_head);
        };
        Ok(match merged.place(cited).await? {
            there if there.quote == QuoteIs::AtHead => {
                Place { quote: QuoteIs::OnTarget, whole_lines: false, ..there }
            }
            _ => at_head,
        })
    }
}
