//! What a server can do, learnt from what it refuses. Compatible servers differ, and none says how.

use super::problem::Problem;
use super::wire::{Request, Tools};

const TOOL_WORDS: &[&str] = &["tool", "function"];
const SCHEMA_WORDS: &[&str] = &[
    "response_format",
    "json_schema",
    "responsejsonschema",
    "response_json_schema",
    "output_config",
    "grammar",
    "structured",
    "mime",
];

#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    pub tools: bool,
    pub schema: bool,
    /// Tools and a schema in one request.
    pub both: bool,
    pub stream: bool,
    pub old_limit_name: bool,
}

impl Abilities {
    /// What to try after this error, if it names something in the request that we can do without,
    /// and what the server then lacks. Each answer gives something up, so the tries are few.
    pub fn after(self, request: &Request<'_>, problem: &Problem) -> Option<(Self, &'static str)> {
        let (tools, schema) = (request.tools != Tools::Absent, request.schema.is_some());
        let names = |stems| problem.objects_to(stems);
        // A 500 that speaks of a stream is most often about a broken one.
        Some(if request.stream && problem.status < 500 && names(&["stream"]) {
            (Self { stream: false, ..self }, "streaming")
        } else if request.old_limit_name && names(&["max_completion_tokens"]) {
            (Self { old_limit_name: false, ..self }, "`max_tokens`")
        } else if tools && schema && (names(TOOL_WORDS) || names(SCHEMA_WORDS)) {
            (Self { both: false, ..self }, "tools together with a schema")
        } else if tools && names(TOOL_WORDS) {
            (Self { tools: false, ..self }, "tools, so the model sees only the prompt")
        } else if schema && names(SCHEMA_WORDS) {
            (Self { schema: false, ..self }, "a schema")
        } else {
            return None;
        })
    }
}
