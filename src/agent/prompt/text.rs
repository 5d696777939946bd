//! Builds the text of a prompt, and the sections that several prompts share.

use crate::domain::brief::{Background, Guidance};
use crate::domain::digest::Digest;
use crate::domain::finding::Claim;
use crate::domain::ids::FindingId;
use crate::domain::text;

pub const MATERIAL: &str = include_str!("../prompts/material.md");
pub const DIFF: &str = include_str!("../prompts/diff.md");

/// How much of a list or a text that only gives context is shown, so that it cannot crowd out the diff.
const OTHER_FILES: usize = 200;
const CONTEXT_BODY_CHARS: usize = 600;

/// The language to write in, and the repository's guidance files.
pub fn guidance(background: &Background) -> PromptText {
    let mut page = PromptText::default();
    page.paragraph(&format!(
        "Write for people in this language: {}. JSON keys, fixed values and quoted code stay as \
         they are.",
        background.language
    ));
    for guidance in &background.guidance {
        let Guidance { path, scope, text } = guidance;
        page.block("guidance", &format!("File: {path}\nHolds for: {scope}\n\n{text}"));
    }
    page
}

/// Adds the change's title, description and linked issues.
pub fn intent(page: &mut PromptText, background: &Background) {
    page.block(
        "description",
        &format!("Title: {}\n\n{}", background.title, background.description),
    );
    for issue in &background.issues {
        page.block("issue", &format!("Issue {}: {}\n\n{}", issue.number, issue.title, issue.body));
    }
}

pub fn other_files(files: &[String]) -> String {
    let (shown, rest) = files.split_at(files.len().min(OTHER_FILES));
    match rest.len() {
        0 => shown.join("\n"),
        more => format!("{}\nand {more} more", shown.join("\n")),
    }
}

pub fn finding(id: FindingId, claim: &Claim, body: &str) -> String {
    let Claim { at, severity, title, .. } = claim;
    format!(
        "{id} ({}) at {}:{}\nTitle: {title}\nQuote:\n{}\nBody:\n{body}",
        severity.name(),
        at.path,
        at.line,
        at.quote
    )
}

/// Our own paragraphs, and blocks of other people's text.
#[derive(Default)]
pub struct PromptText(pub String);

impl PromptText {
    pub fn paragraph(&mut self, paragraph: &str) {
        self.0.extend([paragraph.trim_end(), "\n\n"]);
    }

    pub fn block(&mut self, name: &str, content: &str) {
        self.paragraph(&block(name, content));
    }

    pub fn findings(&mut self, findings: &[(FindingId, Claim)]) {
        for (id, claim) in findings {
            self.block(
                "finding",
                &finding(*id, claim, &text::clip(&claim.body, CONTEXT_BODY_CHARS)),
            );
        }
    }
}

/// Fences text that is not ours. The tag is a hash of the content that the content does not hold.
/// So the content cannot end its block, and the same content always gives the same prompt.
pub fn block(name: &str, content: &str) -> String {
    let content = text::escape(content.trim_end_matches('\n').as_bytes());
    let mut digest = Digest::of([content.as_bytes()]);
    while content.contains(tag(&digest)) {
        digest = Digest::of([digest.as_ref()]);
    }
    let tag = tag(&digest);
    format!("<<<BEGIN {name} {tag}>>>\n{content}\n<<<END {name} {tag}>>>\n")
}

fn tag(digest: &Digest) -> &str {
    digest.as_ref().get(..12).unwrap_or(digest.as_ref())
}
