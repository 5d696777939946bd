//! Puts streamed tool calls of Chat Completions together.
//!
//! Neither `index` nor `id` can be trusted alone. Some servers number every call 0 or not at all,
//! some give each piece a new id or each call the same, and some repeat the name in every piece.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::agent::api::json::Object;

#[derive(Deserialize)]
pub struct Piece {
    index: Option<u64>,
    id: Option<String>,
    function: Option<Function>,
    /// Some servers put a signature here, and want it back.
    #[serde(flatten)]
    rest: Object,
}

#[derive(Default, Deserialize)]
struct Function {
    name: Option<String>,
    arguments: Option<Value>,
}

#[derive(Default)]
struct Call {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    rest: Object,
}

#[derive(Default)]
pub struct Calls(Vec<Call>);

impl Calls {
    pub fn add(&mut self, piece: Piece) {
        let piece = Call::from(piece);
        match self.continued_by(&piece).and_then(|at| self.0.get_mut(at)) {
            Some(call) => call.append(piece),
            None => self.0.push(piece),
        }
    }

    /// The position of the call that this piece belongs to. `None` if it starts a new one.
    fn continued_by(&self, piece: &Call) -> Option<usize> {
        let same_index = |call: &Call| call.index == piece.index;
        let same_id = |call: &Call| !piece.id.is_empty() && call.id == piece.id;
        let find = |is_it: &dyn Fn(&Call) -> bool| self.0.iter().rposition(is_it);
        let at = find(&|call| same_index(call) && same_id(call)).or_else(|| find(&same_index));
        if piece.name.is_empty() {
            // Without a name it cannot start a call, unless its index announces one.
            let unnumbered = || piece.index.map_or(self.0.len().checked_sub(1), |_| None);
            return at.or_else(|| find(&same_id)).or_else(unnumbered);
        }
        at.filter(|at| {
            let call = &self.0[*at];
            let is_another = !same_id(call) || !piece.arguments.is_empty();
            let is_repeated = same_id(call) && call.arguments == piece.arguments;
            call.name.is_empty()
                || (call.name == piece.name && (is_repeated || !(is_another && call.is_whole())))
        })
    }

    /// The calls as they go back to the server, each with an id of its own.
    pub fn finish(self) -> Vec<Value> {
        let mut ids = std::collections::BTreeSet::new();
        let numbered = self.0.into_iter().enumerate();
        let whole = numbered.map(|(number, call)| {
            let is_usable = !call.id.is_empty() && ids.insert(call.id.clone());
            let arguments = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
            let mut whole = Value::Object(call.rest);
            whole["id"] = if is_usable { call.id } else { format!("call{number:05}") }.into();
            whole["type"] = "function".into();
            whole["function"] = json!({"name": call.name, "arguments": arguments});
            whole
        });
        whole.collect()
    }
}

impl From<Piece> for Call {
    fn from(Piece { index, id, function, mut rest }: Piece) -> Self {
        let Function { name, arguments } = function.unwrap_or_default();
        let arguments = match arguments {
            None => String::new(),
            Some(Value::String(text)) => text,
            Some(parsed) => parsed.to_string(),
        };
        rest.retain(|_, value| !value.is_null());
        Self { index, id: id.unwrap_or_default(), name: name.unwrap_or_default(), arguments, rest }
    }
}

impl Call {
    fn is_whole(&self) -> bool {
        self.arguments.trim_end().ends_with('}')
            && serde_json::from_str::<IgnoredAny>(&self.arguments).is_ok()
    }

    fn append(&mut self, piece: Self) {
        // Some servers end with the whole call once more.
        if self.arguments != piece.arguments || !self.is_whole() {
            self.arguments += &piece.arguments;
        }
        for (own, given) in [(&mut self.id, piece.id), (&mut self.name, piece.name)] {
            if own.is_empty() {
                *own = given;
            }
        }
        self.rest.extend(piece.rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each piece is `INDEX ID NAME ARGUMENTS`, with `-` for what it lacks.
    fn joined(pieces: &[&str]) -> Vec<String> {
        let mut calls = Calls::default();
        for piece in pieces {
            let words: Vec<_> = piece.split(' ').map(|it| (it != "-").then_some(it)).collect();
            let index = words[0].map(|it| it.parse::<u64>().unwrap());
            let function = json!({"name": words[2], "arguments": words[3]});
            let piece = json!({"index": index, "id": words[1], "function": function});
            calls.add(serde_json::from_value(piece).unwrap());
        }
        let show = |call: Value| {
            let fields = [&call["id"], &call["function"]["name"], &call["function"]["arguments"]];
            fields.map(|it| it.as_str().unwrap()).join(" ")
        };
        calls.finish().into_iter().map(show).collect()
    }

    #[test]
    fn one_call_stays_one_however_its_pieces_are_labelled() {
        for pieces in [
            &["0 a read -", "0 - - {\"p\":", "0 - - 1}"][..],
            &["0 a read {\"p\"", "0 b - :", "0 c - 1}"],
            &["0 a read {\"p\"", "0 b read :1}"],
            &["0 a read {\"p\"", "1 a - :1}"],
            &["0 a read {\"p\"", "- - - :1}"],
            &["0 a - -", "0 - read {\"p\":1}"],
            &["0 a read {\"p\"", "0 - - :1}", "0 a read {\"p\":1}"],
            &["0 a read {\"p\":1}", "0 a read -"],
        ] {
            assert_eq!(joined(pieces), ["a read {\"p\":1}"], "{pieces:?}");
        }
    }

    #[test]
    fn two_calls_stay_two_and_each_gets_its_own_id() {
        for (pieces, second_id) in [
            (&["0 a read {", "1 b read {\"p\"", "0 - - }", "1 - - :1}"][..], "b"),
            (&["0 a read {}", "0 b read -", "0 - - {\"p\":1}"], "b"),
            (&["- a read {}", "- b read {\"p\":1}"], "b"),
            (&["0 a read -", "1 a read {\"p\":1}"], "call00001"),
            (&["0 a read {}", "0 - read {\"p\":1}"], "call00001"),
        ] {
            let expected = ["a read {}".into(), format!("{second_id} read {{\"p\":1}}")];
            assert_eq!(joined(pieces), expected, "{pieces:?}");
        }
    }
}
