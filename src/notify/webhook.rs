//! A webhook's body and its Standard Webhooks headers. Receivers parse these, so fields may be
//! added but never changed or removed.

use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use jiff::Timestamp;
use ring::hmac;

use super::Notification;
use crate::domain::digest::DeliveryId;

pub fn body(notification: &Notification<'_>) -> String {
    let (watch, event) = (notification.watch, notification.event);
    let data = serde_json::json!({
        "v": 1, "subject": notification.subject, "url": notification.url,
        "key": event.key, "revision": event.revision, "author": event.author, "summary": event.summary,
        "watchId": watch.id, "note": watch.note, "labels": watch.labels, "notify": watch.notify,
        "pending": notification.pending,
        "state": event.gate.as_ref().map(|gate| gate.state.name()),
        "head": event.gate.as_ref().map(|gate| &gate.head),
    });
    serde_json::json!({ "type": event.kind.name(), "timestamp": notification.at, "data": data })
        .to_string()
}

/// `None` for a secret that is not base64.
pub fn headers(
    id: &DeliveryId,
    body: &str,
    secret: &str,
    now: Timestamp,
) -> Option<[(&'static str, String); 3]> {
    let secret = secret.strip_prefix("whsec_").unwrap_or(secret).trim_end_matches('=');
    let key = STANDARD_NO_PAD.decode(secret).ok().filter(|key| !key.is_empty())?;
    let (id, time) = (format!("msg_{id}"), now.as_second().to_string());
    let signed = hmac::sign(
        &hmac::Key::new(hmac::HMAC_SHA256, &key),
        format!("{id}.{time}.{body}").as_bytes(),
    );
    let signature = format!("v1,{}", STANDARD.encode(signed));
    Some([("webhook-id", id), ("webhook-timestamp", time), ("webhook-signature", signature)])
}
