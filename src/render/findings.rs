//! The descriptions of a finding that the summary, threads and the terminal share.

use super::escape;
use super::grammar::list;
use super::links::{Links, linked};
use super::names::finding_state_name;
use super::phrases::reason_of;
use crate::domain::brief::QuoteIs;
use crate::domain::finding::Decision;
use crate::rules::publish::GateView;
use crate::rules::review::{Finding, FindingState, LastRuling, WhyHuman};

/// A gate's findings. Each list starts with the most severe.
pub struct Ranked<'a> {
    pub open: Vec<&'a Finding>,
    pub closed: Vec<&'a Finding>,
}

pub fn ranked(gate: &GateView) -> Ranked<'_> {
    let mut findings: Vec<&Finding> = gate.findings.iter().collect();
    findings.sort_by_key(|finding| finding.rank());
    let (open, closed) = findings.into_iter().partition(|it| it.state == FindingState::Open);
    Ranked { open, closed }
}

/// Where a finding is, usually as `path:line`. A person's note may be about a whole file or the
/// whole change instead.
pub fn location(finding: &Finding) -> String {
    match (&finding.place.path, finding.place.lines.0) {
        (path, _) if path.as_bytes().is_empty() => "the whole change".into(),
        (path, 0) if finding.person.is_some() => path.to_string(),
        (path, line) => format!("{path}:{line}"),
    }
}

/// The related places that its reviewers cite, each as `path:line`.
pub fn related(finding: &Finding) -> Vec<String> {
    finding.claim.related.iter().map(|it| format!("{}:{}", it.path, it.line)).collect()
}

/// The related places as a Markdown paragraph, which is empty if there are none.
pub fn see_also(links: &Links, finding: &Finding) -> String {
    let urls = finding.claim.related.iter().map(|it| links.at_head(&it.path, (it.line, it.line)));
    let places = related(finding).into_iter().zip(urls);
    let places = Vec::from_iter(places.map(|(place, url)| linked(escape::code(&place), url)));
    if places.is_empty() { String::new() } else { format!("See also {}.", list(places)) }
}

/// Where a finding is and where it is discussed, as Markdown links.
fn places(links: &Links, finding: &Finding) -> String {
    let thread = links.discussion(finding).map(|(name, url)| format!(" · [{name}]({url})"));
    linked(escape::code(&location(finding)), links.place(finding)) + &thread.unwrap_or_default()
}

/// The ending of a finding's file, which names the language of its code.
pub fn language(finding: &Finding) -> &str {
    finding.place.path.as_path().extension().and_then(|it| it.to_str()).unwrap_or_default()
}

/// Remarks on an open finding: why it needs a person, why it does not block, and whether its quote
/// is gone.
pub fn remarks(finding: &Finding) -> Vec<String> {
    let human = finding.needs_human.map(|human| match human {
        WhyHuman::Deferred => "needs a person: the judge deferred it",
        WhyHuman::Outvoted => "needs a person: the judge rejects what two providers raised",
        WhyHuman::Reversed => "needs a person: the judge once rejected it",
    });
    let blocking = match finding {
        Finding { awaits_judge: true, .. } => Some("awaits the judge"),
        _ if finding.blocks() => None,
        Finding { late: true, .. } => Some("does not block: an earlier rally passed these lines"),
        _ => Some("does not block"),
    };
    let quote = match finding.place.quote {
        QuoteIs::AtHead => None,
        QuoteIs::Removed => Some("the change removes this code"),
        QuoteIs::OnTarget => {
            Some("this code is on the target: merge that into the branch to edit it")
        }
        QuoteIs::Missing => Some("the quote is not in the file"),
    };
    [human, blocking, quote].into_iter().flatten().map(String::from).collect()
}

/// The judge's last ruling as plain text, with the reason if the ruling does not count.
pub fn ruling(finding: &Finding) -> Option<String> {
    let LastRuling { ruling, counts, .. } = finding.ruling.as_ref()?;
    let opening = match (ruling.decision, counts) {
        (Decision::Rejected, false) => {
            "The judge would reject it, but cited no code that exists".into()
        }
        (Decision::Fixed, false) => "The judge calls it fixed, but the code has not changed".into(),
        (Decision::Duplicate(of), false) => {
            format!("The judge calls it a duplicate of {of}, which cannot stand for it")
        }
        (Decision::Duplicate(of), true) => format!("Judge, duplicate of {of}"),
        _ => "Judge".into(),
    };
    Some(format!("{opening}: {}", ruling.reason))
}

/// The waiver of a finding or else the judge's ruling on it, as Markdown.
pub fn waiver_or_ruling(finding: &Finding) -> Option<String> {
    if let Some(waiver) = &finding.waiver {
        let who = escape::inline(waiver.actor.as_ref(), 100);
        return Some(format!("Waived by {who}: {}", escape::inline(reason_of(&waiver.verb), 200)));
    }
    if finding.has_left {
        return Some(match finding.place.quote {
            QuoteIs::Missing => "Its code is no longer in the change or on the target.".into(),
            _ => "Its file is no longer part of the change.".into(),
        });
    }
    Some(escape::inline(&ruling(finding)?, 600))
}

/// A finding as a Markdown section, with its quote and its explanation.
pub fn in_full(links: &Links, finding: &Finding) -> String {
    let title = escape::inline(&finding.claim.title, 200);
    let mut notes = vec![
        places(links, finding),
        format!("raised by {}", escape::inline(&list(&finding.reviewers), 200)),
    ];
    notes.extend(remarks(finding));
    let heading = format!(
        "#### {} · {} · {title}\n\n{}",
        finding.id,
        finding.claim.severity.name(),
        notes.join(" · ")
    );
    let quote = escape::block(language(finding), &finding.claim.at.quote, 600);
    let quote = if finding.claim.at.quote.is_empty() { String::new() } else { quote };
    let blocks =
        [heading, quote, escape::prose(&finding.claim.body, 1500), see_also(links, finding)];
    blocks
        .into_iter()
        .filter(|block| !block.is_empty())
        .chain(waiver_or_ruling(finding).map(|it| format!("> {it}")))
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// A finding as one entry of a Markdown list.
pub fn in_brief(links: &Links, finding: &Finding) -> String {
    let title = escape::inline(&finding.claim.title, 150);
    let (state, more) = match finding.state {
        FindingState::Open => {
            (finding.claim.severity.name(), Some(escape::inline(&finding.claim.body, 250)))
        }
        closed => (finding_state_name(closed), waiver_or_ruling(finding)),
    };
    let more = more.map(|more| format!("<br>{more}")).unwrap_or_default();
    format!("**{}** · {state} · {title} · {}{more}", finding.id, places(links, finding))
}
