//! What the REST clients of all forges share, beyond sending a request.

use std::time::Duration;

use url::Url;

use crate::domain::fault::{Code, Fault, Result};
use crate::domain::limits;
use crate::http::sender::TOO_LARGE_HINT;
pub use crate::http::sender::{
    Purpose, Sender, client, no_client, quote, refusal_text, too_many_requests,
};
use crate::http::{self, Reply};

/// The longest that one request to a forge's API may take.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

/// Appends path segments, each escaped.
pub fn append_segments<'a>(root: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = root.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// Sends a request once, under the timeout and the size limit for forges.
pub async fn send_once(request: reqwest::RequestBuilder) -> Result<Reply, http::Error> {
    Reply::read(request.timeout(REQUEST_TIMEOUT).send().await?, limits::REPLY_BYTES).await
}

/// Fails once a list that is being paged has grown past the limits.
pub fn check_list_size(purpose: Purpose<'_>, entries: usize, bytes: usize) -> Result<()> {
    if entries <= limits::LIST_ENTRIES && bytes <= limits::REPLY_BYTES {
        return Ok(());
    }
    let message = format!(
        "cannot {}: the list passes the limit of {} entries or {} MiB",
        purpose.action,
        limits::LIST_ENTRIES,
        limits::REPLY_BYTES / limits::MIB
    );
    Err(Fault::new(Code::TooLarge, message, TOO_LARGE_HINT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_path_prefix_and_a_segment_cannot_change_the_route() {
        for server in ["https://example.com/git", "https://example.com/git/"] {
            let url = append_segments(&server.parse().unwrap(), ["users", "a/b?c#d"]);
            assert_eq!(url.as_str(), "https://example.com/git/users/a%2Fb%3Fc%23d");
        }
    }
}
