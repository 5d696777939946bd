//! The short comments: a seat's receipt, and a finding's thread.

use std::collections::BTreeSet;

use super::audience::Audience;
use super::escape;
use super::findings::language;
use super::findings::{see_also, waiver_or_ruling};
use super::grammar::{count, list};
use super::markdown::folded;
use super::names::finding_state_name;
use crate::domain::facts::Suggestions;
use crate::domain::record::Review;
use crate::rules::review::{Finding, FindingState};

const SUGGESTION_CHARS: usize = 5000;

pub fn receipt(reviews: &[&Review], superseded: bool) -> String {
    let mut reviews = reviews.to_vec();
    reviews.sort_by_key(|review| review.of.axis);
    // A claim that both axes make is counted once.
    let claims = reviews.iter().flat_map(|review| &review.report.claims);
    let claims = claims.map(|claim| (&claim.at, &claim.title)).collect::<BTreeSet<_>>().len();
    // The label is HTML, where Markdown's escapes would show. An agent's name needs none.
    let agent = reviews.first().map(|it| it.by.agent.as_ref()).unwrap_or_default();
    let agent = agent.replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), " ");
    let label = match claims {
        _ if superseded => {
            format!("{agent} reviewed an earlier version. Superseded by a later review.")
        }
        0 => format!("{agent} has nothing to report."),
        _ => {
            format!("{agent} raised {}. The summary shows what is open.", count(claims, "finding"))
        }
    };
    let axes = reviews.chunk_by(|a, b| a.of.axis == b.of.axis).map(|parts| {
        let more = if parts.len() > 1 {
            format!(" (first of {} parts)", parts.len())
        } else {
            String::new()
        };
        format!(
            "- **{}**{more}: {}",
            parts[0].of.axis.name(),
            escape::inline(&parts[0].report.summary, 400)
        )
    });
    let notes = axes.collect::<Vec<_>>().join("\n");
    folded(&label, notes)
}

/// The first comment of a finding's thread. Its first line is enough to tell whether the finding is
/// open and, if not, how it was closed.
///
/// `suggest` is set if the finding's suggestion can be a one-click edit. It is the number of lines
/// above the thread's line that the edit replaces.
pub fn thread(audience: &Audience, finding: &Finding, suggest: Option<u32>) -> String {
    let (id, claim) = (finding.id, &finding.claim);
    let title = escape::inline(&claim.title, 200);
    let body = escape::prose(&claim.body, 3000);
    if finding.state != FindingState::Open {
        let why = waiver_or_ruling(finding)
            .unwrap_or_else(|| "Its reviewer no longer reports it.".into());
        return format!(
            "✅ **{id} · {}**\n\n{why}\n\n{}",
            finding_state_name(finding.state),
            folded("The finding", format!("{title}\n\n{body}"))
        );
    }
    let mut blocks =
        vec![format!("**{id} · {}**", claim.severity.name()), format!("**{title}**"), body];
    blocks.extend(Some(see_also(&audience.links, finding)).filter(|it| !it.is_empty()));
    let text = claim.suggestion.as_ref().filter(|text| text.len() <= SUGGESTION_CHARS);
    blocks.extend(text.map(|text| {
        // Text with hidden characters is never a one-click edit, which must do exactly what it
        // shows.
        let is_plain =
            !text.contains('\r') && crate::domain::text::escape(text.as_bytes()) == text.as_str();
        match (suggest, audience.abilities.suggestions) {
            (Some(_), Suggestions::Spanned) if is_plain => escape::fenced("suggestion", text),
            (Some(above), Suggestions::Offset) if is_plain => {
                escape::fenced(&format!("suggestion:-{above}+0"), text)
            }
            _ => format!(
                "Suggested:\n\n{}",
                escape::block(language(finding), text, SUGGESTION_CHARS)
            ),
        }
    }));
    let raised = escape::inline(&list(&finding.reviewers), 200);
    let reply = match finding.dispute_refusal() {
        None => " To disagree, reply here, and the judge rules again.",
        Some(_) => "",
    };
    blocks.push(format!(
        "<sub>Raised by {raised}.{reply} To accept it as it is, reply `/rally waive \
         {id} REASON`.</sub>"
    ));
    blocks.join("\n\n")
}
