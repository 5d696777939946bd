//! Runs one tool call from a model.

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::declare::ToolSet;
use super::edit::{self, WriteLimits};
use super::output::{Lines, ToolOutput};
use super::{list, names, read, search};
use crate::agent::prompt;
use crate::agent::tree::Overlay;
use crate::domain::text::clip;

/// The largest result of one call.
const RESULT_BYTES: usize = 32 * 1024;
/// Kept free for a result's delimiters and its closing note.
const FRAME_BYTES: usize = 300;

#[derive(Clone, Debug)]
pub struct ToolCall {
    /// Empty where the API gives calls no id.
    pub id: String,
    pub name: String,
    pub arguments: Value,
}

#[derive(Clone, Debug)]
pub struct ToolResult {
    pub text: String,
    pub refused: bool,
}

impl ToolResult {
    pub fn refusal(why: &str) -> Self {
        Self { text: why.into(), refused: true }
    }
}

pub struct Toolbox<'a> {
    tree: &'a mut Overlay,
    /// `None` for a model that only reads.
    limits: Option<&'a WriteLimits>,
}

impl<'a> Toolbox<'a> {
    pub fn reading(tree: &'a mut Overlay) -> Self {
        Self { tree, limits: None }
    }

    pub fn editing(tree: &'a mut Overlay, limits: &'a WriteLimits) -> Self {
        Self { tree, limits: Some(limits) }
    }

    pub fn tool_set(&self) -> ToolSet {
        self.limits.map_or(ToolSet::Read, |_| ToolSet::Edit)
    }

    /// Runs one call, whose result takes at most `room` bytes. A call that cannot be done
    /// gets a refusal as its result.
    pub async fn run(&mut self, call: &ToolCall, room: usize) -> ToolResult {
        let lines =
            Lines { text: String::new(), room: room.min(RESULT_BYTES).saturating_sub(FRAME_BYTES) };
        let found = async {
            match (call.name.as_str(), self.limits) {
                ("read", _) => read::run(self.tree, arguments(call)?, lines).await,
                ("search", _) => search::run(self.tree, arguments(call)?, lines).await,
                ("definition", _) => names::definition(self.tree, arguments(call)?, lines).await,
                ("uses", _) => names::uses(self.tree, arguments(call)?, lines).await,
                ("list", _) => list::run(self.tree, arguments(call)?, lines).await,
                ("edit", Some(_)) => edit::replace(self.tree, arguments(call)?).await,
                ("write", Some(limits)) => edit::write(self.tree, limits, arguments(call)?).await,
                ("delete", Some(_)) => edit::delete(self.tree, arguments(call)?).await,
                (_, Some(_)) => Err(
                    "there is no such tool; there are read, search, definition, uses, list, edit, write and delete"
                        .into(),
                ),
                (_, None) => Err("there is no such tool; there are read, search, definition, uses and list".into()),
            }
        };
        match found.await {
            Ok(ToolOutput { lines, note }) if lines.text.is_empty() => {
                ToolResult { text: note, refused: false }
            }
            Ok(ToolOutput { lines, note }) => ToolResult {
                text: prompt::block("tool-result", &lines.text) + &note,
                refused: false,
            },
            Err(why) => ToolResult::refusal(&format!("Refused: {}.", clip(&why, FRAME_BYTES / 2))),
        }
    }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, String> {
    T::deserialize(&call.arguments).map_err(|error| format!("the arguments are not valid: {error}"))
}
