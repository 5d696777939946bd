//! An event, as a watch's target shows it.

use super::Audience;
use super::{count, escape, full_name, list, subject_name};
use crate::domain::record::Watch;
use crate::domain::watch::EventKind;
use crate::rules::input::Snapshot;
use crate::rules::work::watch::Delivery;

/// One line, and one more for each thing that is to be added to it.
fn lines(watch: &Watch, delivery: &Delivery, quote: impl Fn(&str) -> String) -> Vec<String> {
    let event = &delivery.event;
    let did = match (event.kind, event.revision) {
        (EventKind::IssueComment | EventKind::ReviewComment | EventKind::Review, 2..) => {
            "edited a comment"
        }
        (EventKind::IssueComment, _) => "commented",
        (EventKind::ReviewComment, _) => "commented on the code",
        _ => "reviewed",
    };
    let who = event.author.as_ref().map(|author| format!("{} {did}: ", quote(author.as_ref())));
    let mut lines = vec![format!("{}{}", who.unwrap_or_default(), quote(&event.summary))];
    if !delivery.pending.is_empty() {
        lines.push(format!(
            "{} left unresolved: {}",
            count(delivery.pending.len(), "event"),
            quote(&list(&delivery.pending))
        ));
    }
    lines.extend(watch.note.as_deref().map(&quote));
    lines.extend(
        (!watch.labels.is_empty()).then(|| format!("Labels: {}", quote(&watch.labels.join(", ")))),
    );
    lines
}

pub fn slack(snapshot: &Snapshot, watch: &Watch, delivery: &Delivery) -> String {
    // Slack reads mentions and links between angle brackets alone.
    let quote = |text: &str| {
        escape::terminal(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    };
    let name = quote(&full_name(&snapshot.abilities, &snapshot.repository, &snapshot.subject));
    let name =
        snapshot.pull.url.as_deref().map_or(name.clone(), |url| format!("<{}|{name}>", quote(url)));
    let mut lines = lines(watch, delivery, quote);
    let is_member_id = |id: &str| {
        id.starts_with(['U', 'W'])
            && id.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
    };
    let notify = watch.notify.iter().map(|user| match is_member_id(user.as_ref()) {
        true => format!("<@{user}>"),
        false => quote(&format!("@{user}")),
    });
    lines.extend((!watch.notify.is_empty()).then(|| notify.collect::<Vec<_>>().join(" ")));
    format!("{name}: {}", lines.join("\n"))
}

pub fn comment(snapshot: &Snapshot, watch: &Watch, delivery: &Delivery) -> String {
    let mut lines = lines(watch, delivery, |text| escape::inline(text, 500));
    lines.extend(
        (!watch.notify.is_empty())
            .then(|| Audience::of(snapshot).in_markdown().mentions(&watch.notify, "and")),
    );
    format!("On {}: {}", subject_name(&snapshot.abilities, &snapshot.subject), lines.join("\n\n"))
}
