//! Threads on Forgejo, against replies that are shaped as its source gives them.

use mockito::{Matcher, Server};
use serde_json::{Value, json};

use crate::domain::ids::CommentId;
use crate::forge::Connection;
use crate::forge::gitea::connect::connect;
use crate::rules::testing::{PANEL, Scene};

const REPOSITORY: &str = "/api/v1/repos/acme/app";
const AT: &str = "2026-01-01T00:00:00Z";

fn comment(id: u64, review: u64) -> Value {
    json!({
        "id": id, "pull_request_review_id": review, "body": "Why?", "user": null, "resolver": null,
        "created_at": AT, "updated_at": AT, "path": "a.rs", "position": 3, "original_position": 0,
    })
}

#[tokio::test]
async fn on_forgejo_a_thread_lies_in_one_review_and_a_reply_joins_that() {
    let mut server = Server::new_async().await;
    let review = |id: u64| {
        json!({
            "id": id, "user": null, "state": "COMMENT", "body": "", "commit_id": "", "comments_count": 1,
            "dismissed": false, "official": false, "stale": false, "submitted_at": AT, "updated_at": AT,
        })
    };
    let found = json!({"full_name": "acme/app", "default_branch": "main", "owner": {"id": 1, "login": "acme"}});
    for (path, reply) in [
        ("/api/forgejo/v1/version".to_owned(), json!({"version": "13.0.0"})),
        (REPOSITORY.into(), found),
        (format!("{REPOSITORY}/pulls/1/reviews"), json!([review(7), review(8)])),
        (
            format!("{REPOSITORY}/pulls/1/reviews/7/comments"),
            json!([comment(70, 7), comment(71, 7)]),
        ),
        (format!("{REPOSITORY}/pulls/1/reviews/8/comments"), json!([comment(80, 8)])),
    ] {
        let mock = server.mock("GET", &*path).match_query(Matcher::Any);
        mock.with_header("x-total-count", "2").with_body(reply.to_string()).create_async().await;
    }
    let replies = format!("{REPOSITORY}/pulls/1/comments/80/replies");
    server.mock("POST", &*replies).with_status(404).create_async().await;
    let sent = json!({"path": "a.rs", "new_position": 3, "old_position": 0, "body": "Because."});
    let reply = server.mock("POST", &*format!("{REPOSITORY}/pulls/1/reviews/8/comments"));
    reply
        .match_body(Matcher::Json(sent))
        .with_body(comment(81, 8).to_string())
        .create_async()
        .await;
    let forge = connect(Connection::to_stub(&server, "acme/app"));
    let (forge, pull) = (forge.await.unwrap(), Scene::new(PANEL).snapshot.pull);

    let threads = forge.observe.threads(&pull.subject).await.unwrap();
    let id = forge.writer.threads.reply(&pull, &threads[1], "Because.").await.unwrap();

    assert_eq!(Vec::from_iter(threads.iter().map(|thread| thread.notes.len())), [2, 1]);
    assert_eq!(id, CommentId(81));
}
