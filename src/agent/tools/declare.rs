//! How the tools are described to a model.

use serde_json::{Value, json};

/// Which tools a model gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolSet {
    Read,
    Edit,
}

/// Each tool's name, description and parameters. The APIs differ in the key of the last.
pub fn declare(tool_set: ToolSet, parameters_key: &str) -> Vec<Value> {
    let string = |about: &str| json!({"type": "string", "description": about});
    let integer = |about: &str| json!({"type": "integer", "description": about});
    let tool = |name: &str, about: &str, properties: Value, required: &[&str]| {
        let parameters = json!({"type": "object", "properties": properties, "required": required});
        json!({"name": name, "description": about, parameters_key: parameters})
    };
    let boolean = |about: &str| json!({"type": "boolean", "description": about});
    let path = || string("From the repository's root.");
    let scope = || string("A file, a folder, or a glob such as *.py. Default: everywhere.");
    let mut tools = vec![
        tool(
            "read",
            "Read a file as it is after the change, with line numbers. Turns are few, so make all \
             the calls that you need in one turn.",
            json!({
                "path": path(),
                "start_line": integer("The first line, from 1. Default: 1."),
                "end_line": integer("The last line. Default: as many as fit."),
            }),
            &["path"],
        ),
        tool(
            "search",
            "Find the lines that contain a text, in the repository after the change, each with its \
             function. Letter case counts only if the text has a capital.",
            json!({
                "query": string("Literal text within one line, not a regular expression."),
                "queries": {"type": "array", "items": {"type": "string"}, "description": "Up to 10 such texts."},
                "path": scope(),
                "whole_word": boolean("Default: false."),
                "context": integer("The lines to show on each side, up to 10. Default: 0."),
            }),
            &[],
        ),
        tool(
            "definition",
            "Show the whole of the function, type or constant that has a name.",
            json!({"name": string("Such as total, or Cart.total."), "path": scope()}),
            &["name"],
        ),
        tool(
            "uses",
            "List the lines of code that have a name as a whole word, each with its function.",
            json!({"name": string("One identifier."), "path": scope()}),
            &["name"],
        ),
        tool(
            "list",
            "List the files and folders in a folder, or the files that match a glob.",
            json!({"path": string("A folder, or a glob such as **/*_test.go. Default: the root.")}),
            &[],
        ),
    ];
    if tool_set == ToolSet::Edit {
        tools.extend([
            tool(
                "edit",
                "Replace an exact text in a file. Calls run in order, and the other tools show \
                 the files with your edits.",
                json!({
                    "path": path(),
                    "old": string("Text that is in the file once, without line numbers."),
                    "new": string("What takes its place."),
                    "all": boolean("Replace it wherever it is. Default: false."),
                }),
                &["path", "old", "new"],
            ),
            tool(
                "write",
                "Make a file, with its folders, or replace all of one. For a part, use edit.",
                json!({
                    "path": path(),
                    "content": string("The whole file."),
                    "executable": boolean("Default: as it was, and false for a new file."),
                }),
                &["path", "content"],
            ),
            tool("delete", "Delete one file or symbolic link.", json!({"path": path()}), &["path"]),
        ]);
    }
    tools
}
