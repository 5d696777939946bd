//! The message that tells a watch's target about an event: in Slack, or as a comment on an issue.

use super::audience::Audience;
use super::escape;
use super::grammar::{count, list};
use super::names::{full_name, subject_name};
use crate::domain::record::Watch;
use crate::domain::watch::EventKind;
use crate::rules::input::Snapshot;
use crate::rules::work::watch::Delivery;

/// The event on one line, followed by a line each for the unresolved events, the watch's note and
/// its labels, if there are any.
fn lines(watch: &Watch, delivery: &Delivery, escaped: impl Fn(&str) -> String) -> Vec<String> {
    let event = &delivery.event;
    let action = match (event.kind, event.revision) {
        (EventKind::IssueComment | EventKind::ReviewComment | EventKind::Review, 2..) => {
            "edited a comment"
        }
        (EventKind::IssueComment, _) => "commented",
        (EventKind::ReviewComment, _) => "commented on the code",
        (EventKind::Override, _) => "overrode the gate",
        _ => "reviewed",
    };
    let who =
        event.author.as_ref().map(|author| format!("{} {action}: ", escaped(author.as_ref())));
    let mut lines = vec![format!("{}{}", who.unwrap_or_default(), escaped(&event.summary))];
    if !delivery.pending.is_empty() {
        lines.push(format!(
            "{} left unresolved: {}",
            count(delivery.pending.len(), "event"),
            escaped(&list(&delivery.pending))
        ));
    }
    lines.extend(watch.note.as_deref().map(&escaped));
    lines.extend(
        (!watch.labels.is_empty())
            .then(|| format!("Labels: {}", escaped(&watch.labels.join(", ")))),
    );
    lines
}

pub fn slack(snapshot: &Snapshot, watch: &Watch, delivery: &Delivery) -> String {
    // Slack recognises mentions and links only between angle brackets, so it is enough to escape
    // those.
    let escaped = |text: &str| {
        escape::terminal(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    };
    let name = escaped(&full_name(&snapshot.abilities, &snapshot.repository, &snapshot.subject));
    let name = snapshot
        .pull
        .url
        .as_deref()
        .map_or(name.clone(), |url| format!("<{}|{name}>", escaped(url)));
    let mut lines = lines(watch, delivery, escaped);
    let is_member_id = |id: &str| {
        id.starts_with(['U', 'W'])
            && id.bytes().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit())
    };
    let notify = watch.notify.iter().map(|user| {
        if is_member_id(user.as_ref()) {
            format!("<@{user}>")
        } else {
            escaped(&format!("@{user}"))
        }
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
