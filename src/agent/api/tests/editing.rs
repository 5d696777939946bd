//! Models as implementers: their edit tools, and their memory from one call to the next.

use std::collections::VecDeque;

use super::*;
use crate::agent::fixtures::{Tree, fix_brief, installed, shown};
use crate::agent::{Agents as _, Implementer, Workspace};
use crate::domain::draft::DraftProblem;
use crate::git::EntryKind;

struct Harness {
    api: Api,
    editor: Box<dyn Implementer>,
    replies: Arc<Mutex<VecDeque<Reply>>>,
    sent: Arc<Mutex<Vec<String>>>,
    _server: mockito::ServerGuard,
}

impl Harness {
    async fn new(api: Api, context_tokens: Option<u32>) -> Self {
        let mut server = mockito::Server::new_async().await;
        let (replies, sent) =
            (Arc::<Mutex<VecDeque<Reply>>>::default(), Arc::<Mutex<Vec<_>>>::default());
        let (next, queue, log) = (replies.clone(), replies.clone(), sent.clone());
        let mock = server.mock("POST", mockito::Matcher::Any);
        let mock = mock.with_status_code_from_request(move |_| next.lock().unwrap()[0].status);
        let reply = move |request: &mockito::Request| {
            log.lock().unwrap().push(request.utf8_lossy_body().unwrap().into_owned());
            queue.lock().unwrap().pop_front().unwrap().body.into_bytes()
        };
        mock.with_body_from_request(reply).create_async().await;
        let spec = AgentSpec { context_tokens, ..fixtures::spec(api, &server.url()) };
        let editor = installed(&[("MODEL_KEY", KEY)]).implementer(&spec).unwrap();
        Self { api, editor, replies, sent, _server: server }
    }

    /// One turn for each call, and then the answer.
    fn will(&self, calls: &[(&str, Value)], summary: &str) {
        let turns = calls.iter().map(|(name, input)| {
            Reply::ok(match self.api {
                Api::Anthropic => {
                    let call = json!({"type": "tool_use", "id": "c", "name": name, "input": input});
                    json!({"content": [call], "stop_reason": "tool_use"})
                }
                Api::OpenAi => {
                    let call = json!({"id": "c", "function": {"name": name, "arguments": input.to_string()}});
                    json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
                }
                Api::Gemini => {
                    let parts = json!([{"functionCall": {"name": name, "args": input}}]);
                    json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]})
                }
            })
        });
        let answer = Reply::says(self.api, &json!({"summary": summary}).to_string());
        self.replies.lock().unwrap().extend(turns.chain([answer]));
    }

    async fn implement(&mut self, id: u32) -> Vec<String> {
        shown(&self.editor.implement(&fix_brief(id), &workspace()).await.result.unwrap())
    }

    fn last(&self) -> String {
        self.sent.lock().unwrap().last().unwrap().clone()
    }
}

fn workspace() -> Workspace {
    let files = Tree::default()
        .file(".gitignore", "target/\n")
        .file("crlf", "a\r\nb\r\n")
        .file("d/old", "x x")
        .file("long", "a line of some length, again and again\n".repeat(5000))
        .with("link", EntryKind::Symlink, "d")
        .with("run", EntryKind::Executable, "one")
        .with("vendor", EntryKind::Submodule, "");
    files.workspace()
}

fn write(path: &str, content: &str) -> (&'static str, Value) {
    ("write", json!({"path": path, "content": content}))
}

fn edit(path: &str, old: &str, new: &str) -> (&'static str, Value) {
    ("edit", json!({"path": path, "old": old, "new": new}))
}

#[tokio::test]
async fn each_api_edits_mends_and_goes_on_in_one_conversation() {
    for api in APIS {
        let mut harness = Harness::new(api, None).await;
        let (delete, search) = (json!({"path": "d/old"}), json!({"query": "two"}));
        let calls = [
            edit("crlf", "a\nb", "a\nc"),
            write("run", "two"),
            ("delete", delete),
            ("search", search),
        ];
        harness.will(&calls, "First words");
        assert_eq!(
            harness.implement(1).await,
            ["crlf Plain a\\r\\nc\\r\\n", "d/old deleted", "run Executable two"]
        );
        assert!(harness.last().contains("run:1:two") && harness.editor.remembers());

        harness.will(&[edit("run", "two", "one"), write("d", "file")], " ");
        harness.will(&[], "Second words");
        let objection = DraftProblem::Check {
            command: vec![],
            ending: String::new(),
            output: "It broke.".into(),
        };
        let mended = harness.editor.mend(&objection).await.result.unwrap();
        assert_eq!(shown(&mended), ["crlf Plain a\\r\\nc\\r\\n", "d Plain file", "d/old deleted"]);

        harness.will(&[], "Nothing to do");
        assert_eq!(harness.implement(2).await, [""; 0]);
        for words in
            ["fix F1", "First words", "It broke.", "`summary` is empty", "Second words", "fix F2"]
        {
            assert_eq!(harness.last().matches(words).count(), 1, "{api:?}: {words}");
        }
    }
}

#[tokio::test]
async fn an_edit_that_is_unclear_or_out_of_bounds_is_refused_with_the_reason() {
    let mut harness = Harness::new(Api::OpenAi, None).await;
    for (call, why) in [
        (write("../x", ""), "no `..`"),
        (write("d/.GIT/config", ""), "git cannot hold"),
        (write("link", ""), "links are not followed"),
        (write("link/x", ""), "leads through"),
        (write("vendor/x", ""), "leads through"),
        (write("d", ""), "is a folder"),
        (write("secrets/key", ""), "barred to you"),
        (write("d/AGENTS.md", ""), "agent settings"),
        (write("target/x", ""), "never be committed"),
        (edit("d/old", "x", "y"), "2 times"),
        (edit("d/old", "z", "y"), "not in the file"),
        (("delete", json!({"path": "secrets/key"})), "absent or withheld"),
    ] {
        harness.will(&[call], "Tried");
        assert_eq!(harness.implement(1).await, [""; 0]);
        assert!(harness.last().rsplit("Refused: ").next().unwrap().contains(why), "{why}");
    }
}

#[tokio::test]
async fn a_full_conversation_starts_anew_with_the_edits_and_the_newest_results() {
    let mut harness = Harness::new(Api::OpenAi, Some(16_000)).await;
    let mut calls = vec![write("early", "x")];
    calls.extend(vec![("read", json!({"path": "long"})); 14]);
    calls.push(write("late", "x"));
    harness.will(&calls, "First words");
    assert_eq!(harness.implement(1).await, ["early Plain x", "late Plain x"]);
    for words in ["fix F1", "have already worked", "Its result is left out.", "again and again"] {
        assert!(harness.last().contains(words), "{words}");
    }
    assert!(harness.sent.lock().unwrap().iter().all(|body| body.len() < 16_000 * 3));

    harness.will(&[], &"Second words ".repeat(2000));
    harness.implement(2).await;
    assert!(!harness.editor.remembers());

    harness.will(&[], "Third words");
    harness.implement(3).await;
    assert!(!harness.last().contains("Second words") && harness.last().contains("F2 (blocker)"));
}

#[tokio::test]
async fn a_server_that_finds_the_history_too_long_gets_a_new_conversation() {
    let mut harness = Harness::new(Api::OpenAi, None).await;
    harness.will(&[], "First words");
    harness.implement(1).await;
    let too_long = Reply::error(400, json!({"code": "context_length_exceeded"}));
    harness.replies.lock().unwrap().push_back(too_long);
    harness.will(&[write("new", "x")], "Second words");

    assert_eq!(harness.implement(2).await, ["new Plain x"]);
    assert!(!harness.last().contains("First words") && harness.last().contains("F1 (blocker)"));
}

#[test]
fn a_model_without_tools_cannot_implement() {
    let mut spec = fixtures::spec(Api::OpenAi, "http://localhost");
    let AgentKind::Api { tools, .. } = &mut spec.kind else { unreachable!() };
    *tools = false;
    let failure = installed(&[("MODEL_KEY", KEY)]).implementer(&spec).err().unwrap();
    assert!(failure.kind == FailureKind::Unready && failure.message.contains("`tools = false`"));
}
