//! A stub model as an implementer, over the real tool protocol, and as a triage agent.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Api, Hold, Latch, Model, Reply, text_of};
use crate::support::run::wait_until;

/// The summary of every fix.
pub const FIX_SUMMARY: &str = "Mend what was reported";

/// What an implementer does with one task or objection.
#[derive(Clone, Debug)]
pub enum Fix {
    /// Calls these tools in one turn, and then answers.
    Calls(Vec<(&'static str, Value)>),
    Reply(Reply),
}

impl Fix {
    pub fn writes(files: &[(&str, &str)]) -> Self {
        let write = |(path, content): &(_, _)| ("write", json!({"path": path, "content": content}));
        Self::Calls(files.iter().map(write).collect())
    }

    pub fn deletes(path: &str) -> Self {
        Self::Calls(vec![("delete", json!({"path": path}))])
    }

    /// An error that is neither retried nor asked about again.
    pub fn fails() -> Self {
        Self::Reply(Reply::Raw(404, json!({"error": {"message": "It broke."}}).to_string()))
    }
}

/// A triage agent's answer. With the outcome `ask` it has two options.
pub fn advice(outcome: &str, decision: &str, reply: &str) -> Reply {
    let options = (outcome == "ask").then_some(["Change the code.", "Leave it as it is."]);
    let answer =
        json!({"outcome": outcome, "decision": decision, "reply": reply, "options": options});
    Reply::Text(answer.to_string())
}

type Answerer<T> = Arc<dyn Fn(&str) -> T + Send + Sync>;

/// Until told otherwise, it edits nothing and acknowledges every note.
pub(super) struct Work {
    fixer: Answerer<Fix>,
    adviser: Answerer<Reply>,
    by_word: Vec<(String, Reply)>,
    hold: Option<Arc<Latch>>,
    /// The newest message of each, and all of its request.
    fixes: Vec<(String, String)>,
    triages: Vec<String>,
}

impl Default for Work {
    fn default() -> Self {
        Self {
            fixer: Arc::new(|_| Fix::writes(&[])),
            adviser: Arc::new(|_| advice("acknowledge", "accepted", "Noted.")),
            by_word: Vec::new(),
            hold: None,
            fixes: Vec::new(),
            triages: Vec::new(),
        }
    }
}

impl Work {
    /// The reply and its hold, unless the request is for a review or a ruling.
    pub(super) fn answer(
        &mut self,
        api: Api,
        request: &Value,
    ) -> Option<(Reply, Option<Arc<Latch>>)> {
        let places = ["/system", "/systemInstruction", "/messages/0"];
        let role = text_of(places.iter().find_map(|place| request.pointer(place))?);
        if role.contains("You triage one note") {
            return Some((self.triage(text_of(request)), None));
        }
        role.contains("You are the implementer")
            .then(|| (self.fix(api, request), self.hold.clone()))
    }

    fn triage(&mut self, prompt: String) -> Reply {
        let note = prompt.split("\n<<<BEGIN note ").nth(1).unwrap();
        let note =
            note.split("\n<<<END note ").next().unwrap().split_once("\n\n").unwrap_or_default().1;
        let chosen = self.by_word.iter().rfind(|(word, _)| note.contains(word));
        let reply = chosen.map_or_else(|| (self.adviser)(note), |(_, reply)| reply.clone());
        self.triages.push(prompt);
        reply
    }

    fn fix(&mut self, api: Api, request: &Value) -> Reply {
        let done = Reply::Text(json!({"summary": FIX_SUMMARY}).to_string());
        let messages = request.get("messages").unwrap_or(&request["contents"]).as_array().unwrap();
        let newest = text_of(messages.last().unwrap());
        if !newest.contains("Make the edits with your tools") {
            return done;
        }
        let fix = (self.fixer)(&newest);
        self.fixes.push((newest, text_of(request)));
        match fix {
            Fix::Calls(calls) if calls.is_empty() => done,
            Fix::Calls(calls) => Reply::Raw(200, calling(api, &calls).to_string()),
            Fix::Reply(reply) => reply,
        }
    }
}

impl Model {
    fn work<T>(&self, use_it: impl FnOnce(&mut Work) -> T) -> T {
        use_it(&mut self.script.lock().unwrap().work)
    }

    /// Chooses each fix by the newest message: a task, an objection, or a request to answer again.
    pub fn fixes_with(&self, fixer: impl Fn(&str) -> Fix + Send + Sync + 'static) -> &Self {
        self.work(|work| work.fixer = Arc::new(fixer));
        self
    }

    /// One for each message, in order. The last is repeated.
    pub fn fixes(&self, fixes: &[Fix]) -> &Self {
        let queue = Mutex::new(VecDeque::from(fixes.to_vec()));
        self.fixes_with(move |_| match &mut *queue.lock().unwrap() {
            queue if queue.len() > 1 => queue.pop_front().unwrap(),
            queue => queue[0].clone(),
        })
    }

    pub fn edits(&self, files: &[(&str, &str)]) -> &Self {
        self.fixes(&[Fix::writes(files)])
    }

    pub fn edits_nothing(&self) -> &Self {
        self.edits(&[])
    }

    /// As [`Model::hold`], but lets reviews, rulings and triage through.
    pub fn hold_fixes(&self) -> Hold {
        let latch = Arc::<Latch>::default();
        self.work(|work| work.hold = Some(latch.clone()));
        Hold(latch)
    }

    pub fn stop_holding_fixes(&self) {
        self.work(|work| work.hold = None);
    }

    /// Each task or objection, without what was said before it.
    pub fn fix_prompts(&self) -> Vec<String> {
        self.work(|work| work.fixes.iter().map(|(newest, _)| newest.clone()).collect())
    }

    /// The same, each with the whole conversation so far.
    pub fn fix_conversations(&self) -> Vec<String> {
        self.work(|work| work.fixes.iter().map(|(_, all)| all.clone()).collect())
    }

    pub fn fix_calls(&self) -> usize {
        self.work(|work| work.fixes.len())
    }

    #[track_caller]
    pub fn wait_for_fix_calls(&self, count: usize) {
        wait_until("the implementer is called", || self.fix_calls() >= count);
    }

    /// Answers each note by its own text.
    pub fn triages_with(&self, adviser: impl Fn(&str) -> Reply + Send + Sync + 'static) -> &Self {
        self.work(|work| work.adviser = Arc::new(adviser));
        self
    }

    pub fn triages(&self, reply: Reply) -> &Self {
        self.triages_with(move |_| reply.clone())
    }

    /// For the notes that hold `word`. It outranks the above, and earlier words.
    pub fn triages_on(&self, word: &str, reply: Reply) -> &Self {
        self.work(|work| work.by_word.push((word.into(), reply)));
        self
    }

    pub fn triage_prompts(&self) -> Vec<String> {
        self.work(|work| work.triages.clone())
    }

    pub fn triage_calls(&self) -> usize {
        self.work(|work| work.triages.len())
    }
}

fn calling(api: Api, calls: &[(&str, Value)]) -> Value {
    let call = |(at, (name, input)): (usize, &(&str, Value))| match (api, format!("call_{at}")) {
        (Api::Anthropic, id) => json!({"type": "tool_use", "id": id, "name": name, "input": input}),
        (Api::OpenAi, id) => {
            json!({"id": id, "type": "function", "function": {"name": name, "arguments": input.to_string()}})
        }
        (Api::Gemini, _) => json!({"functionCall": {"name": name, "args": input}}),
    };
    let (calls, mut reply) =
        (calls.iter().enumerate().map(call).collect(), super::envelope(api, "", 1000));
    match api {
        Api::Anthropic => (reply["content"], reply["stop_reason"]) = (calls, "tool_use".into()),
        Api::OpenAi => {
            reply["choices"][0]["message"]["tool_calls"] = calls;
            reply["choices"][0]["finish_reason"] = "tool_calls".into();
        }
        Api::Gemini => reply["candidates"][0]["content"]["parts"] = calls,
    }
    reply
}
