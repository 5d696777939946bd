//! Reviews and fixes against a server that refuses what the real ones refuse.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;
use crate::support::models::strict::{
    Exchange, Move, OLLAMA_CONTEXT, OUTPUT_TOKENS, Quirks, REASONING_TOKENS, Strict,
};
use crate::support::run::{Invocation, Outcome};

/// The prompt has the definition of `FEE`, but not this one, on which it rests.
const RATE: &str = "const RATE: u64 = 0;";
pub const ANTHROPIC: &str = "api = \"anthropic\"";
pub const GEMINI: &str = "api = \"gemini\"";
pub const CHAT: &str = "api = \"openai\"";
pub const RESPONSES: &str = "api = \"openai\"\nprotocol = \"responses\"";

/// Finds the defect only once it has read the file outside the diff.
pub fn reviewer(text: &str, may_call: bool) -> Move {
    let findings = match (text.contains(RATE), may_call) {
        (false, true) => return Move::Call("read", json!({"path": "fee.rs"})),
        (false, false) => vec![],
        (true, _) => vec![finding("blocker", "pay.rs", 1, CHARGE, "Nothing is charged")],
    };
    Move::Say(json!({"summary": "Read the change.", "findings": findings}).to_string())
}

/// Reads until it may not, and then finds the defect.
pub fn tireless(text: &str, may_call: bool) -> Move {
    if may_call { Move::Call("read", json!({"path": "fee.rs"})) } else { reviewer(text, false) }
}

/// A repository with the defect in a pull request. The policy has these agents, and seats `name`.
pub struct Scene {
    pub world: World,
    pub target: String,
}

impl Scene {
    pub fn new(name: &str, agents: &str) -> Self {
        let world = World::local();
        let review =
            format!("[review]\nrequired = [\"{name}\"]\njudge = false\naxes = [\"standards\"]");
        let long = "a line of some length, again and again\n".repeat(1000);
        let policy = format!("{review}\n{agents}");
        world.commit_to_main(
            "Start",
            &[
                (".rallygate.toml", &policy),
                ("fee.rs", &format!("{RATE}\nconst FEE: u64 = RATE;\n")),
                ("long.txt", &long),
            ],
        );
        let target = open(&world).target();
        Self { world, target }
    }

    /// With one agent, `m`, that has these keys.
    pub fn at(url: &str, keys: &str) -> Self {
        let model = if keys.contains("model =") { "" } else { "model = \"m-1\"" };
        Self::new(
            "m",
            &format!("[agents.m]\n{model}\nbase_url = \"{url}\"\nkey_env = \"{KEY_ENV}\"\n{keys}"),
        )
    }

    pub fn run(&self) -> Invocation {
        self.world.rallygate(&["run", "--json", &self.target])
    }
}

#[track_caller]
pub fn assert_found(outcome: Outcome) -> Value {
    let result = outcome.exits(0).result();
    assert_eq!(result["findings"][0]["title"], "Nothing is charged");
    result
}

#[test]
fn on_each_protocol_reasoning_survives_the_tool_loop_to_its_forced_end_and_is_counted() {
    for (keys, quirks) in [
        (ANTHROPIC, Quirks::OpenAi),
        (GEMINI, Quirks::OpenAi),
        (RESPONSES, Quirks::OpenAi),
        (CHAT, Quirks::OpenRouter),
        (CHAT, Quirks::Xai),
    ] {
        let server = Strict::start(quirks, tireless);

        let cost = &assert_found(Scene::at(server.url(), keys).run().finish())["cost"];

        assert_eq!((server.exchanges().len(), server.refusals()), (13, vec![]), "{keys}");
        assert_eq!(
            [&cost["outputTokens"], &cost["reasoningTokens"]],
            [13 * OUTPUT_TOKENS, 13 * REASONING_TOKENS]
        );
    }
}

#[test]
fn mistral_is_asked_in_the_form_that_it_takes_after_one_refusal_of_each_kind() {
    let server = Strict::start(Quirks::Mistral, tireless);

    assert_found(Scene::at(server.url(), CHAT).run().finish());

    let refusals = server.refusals();
    assert!(
        refusals.len() == 2
            && refusals[0].contains("stream_options")
            && refusals[1].contains("role")
    );
}

#[test]
fn prose_is_put_into_form_by_a_schema_or_else_by_json_mode() {
    for (quirks, format) in [(Quirks::Vllm, "json_schema"), (Quirks::DeepSeek, "json_object")] {
        let server =
            Strict::start(quirks, |text, may_call| match may_call && text.contains(RATE) {
                true => Move::Say("The fee is zero.".into()),
                false => reviewer(text, may_call),
            });

        assert_found(Scene::at(server.url(), CHAT).run().finish());

        assert_eq!(server.exchanges().pop().unwrap().body["response_format"]["type"], format);
    }
}

#[test]
fn the_strict_server_refuses_an_edited_history_and_reasoning_in_pieces() {
    type Edit = fn(&mut Value);
    let edits: [(&str, Edit); 6] = [
        (ANTHROPIC, |body| body["messages"][2]["content"][0]["content"] = "Dropped.".into()),
        (ANTHROPIC, |body| body["tools"] = json!([])),
        (RESPONSES, |body| body["input"][1]["encrypted_content"] = "partial".into()),
        (RESPONSES, |body| drop(body["input"].as_array_mut().unwrap().remove(1))),
        (GEMINI, |body| body["contents"][1]["parts"][1]["thoughtSignature"] = Value::Null),
        (CHAT, |body| body["messages"][2]["reasoning_details"][0]["text"] = "".into()),
    ];
    for (keys, edit) in edits {
        let server = Strict::start(Quirks::OpenRouter, tireless);
        Scene::at(server.url(), keys).run().finish();
        let mut last: Exchange = server.exchanges().pop().unwrap();
        assert_eq!(Strict::status_for(&last), 200);

        edit(&mut last.body);

        assert_eq!(Strict::status_for(&last), 400, "{keys}");
    }
}

/// Reads 450 KiB, and needs a second draft to pass its check.
#[test]
fn an_implementer_that_reads_a_lot_never_edits_its_signed_history() {
    let turns = AtomicUsize::new(0);
    let server = Strict::start(Quirks::OpenAi, move |text, may_call| {
        let write =
            |content: &str| Move::Call("write", json!({"path": "pay.rs", "content": content}));
        if !text.contains("You are the implementer") {
            let is_mended = text.contains("// mended");
            return reviewer(if is_mended { "" } else { text }, may_call && !is_mended);
        }
        match turns.fetch_add(1, Ordering::SeqCst) {
            ..14 => Move::Call("read", json!({"path": "long.txt"})),
            14 => write("// draft\n"),
            16 => write("// mended\n"),
            _ => Move::Say(json!({"summary": "Charge the fee"}).to_string()),
        }
    });
    let fix =
        "[fix]\nagent = \"m\"\nwhen = \"always\"\nchecks = [[\"grep\", \"mended\", \"pay.rs\"]]";

    let outcome = Scene::at(server.url(), &format!("{ANTHROPIC}\n{fix}")).run().finish().exits(0);

    assert_eq!((outcome.state().as_str(), server.refusals()), ("APPROVED", vec![]));
    assert!(
        server.exchanges().iter().any(|it| it.body.to_string().contains("have already worked"))
    );
}

#[test]
fn a_server_that_reads_only_the_end_of_a_prompt_gets_parts_that_it_reads_whole() {
    let server = Strict::start(Quirks::Ollama, |_, _| reviewer("", false));
    let scene = Scene::at(server.url(), CHAT);
    let sum = "1 + ".repeat(20);
    let lines: String = (0..440).map(|line| format!("let v{line} = {sum}1;\n")).collect();
    scene.world.checkout.commit("Add much", &[("much.rs", &lines)]);

    let outcome = scene.run().finish();

    assert!(outcome.stderr.contains("OLLAMA_CONTEXT_LENGTH"));
    assert_eq!(outcome.state(), "APPROVED");
    let was_cut =
        |it: &Exchange| it.reply.contains(&format!("\"prompt_tokens\":{OLLAMA_CONTEXT},"));
    let whole = server.exchanges().into_iter().filter(|it| !was_cut(it));
    let read: String = whole.map(|it| it.body["messages"].to_string()).collect();
    assert!((0..440).all(|line| read.contains(&format!("v{line} ="))));
}

#[test]
fn a_key_file_is_hidden_from_a_command_even_in_a_folder_that_it_may_read() {
    let (server, folder) = (Strict::start(Quirks::Xai, reviewer), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("token"), "renewed-token").unwrap();
    std::fs::write(folder.path().join("notes"), "plain-notes").unwrap();
    let (url, path) = (server.url(), folder.path().display());
    let scene = Scene::new(
        "tool",
        &format!(
            "[agents.m]\n{CHAT}\nmodel = \"m\"\nbase_url = \"{url}\"\nkey_file = \"{path}/token\"\n\
         [agents.tool]\nread = [\"{path}\"]\ncommand = [\"sh\", \"-c\", \"cat {path}/notes {path}/token >&2\"]"
        ),
    );

    let reasons = scene.run().finish().result()["reasons"].to_string();

    assert!(reasons.contains("plain-notes") && !reasons.contains("renewed-token"), "{reasons}");
}
