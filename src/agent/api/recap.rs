//! Tells a model, at the start of a new conversation, what it did in the one before.

use super::wire::Step;
use crate::agent::prompt::block;
use crate::domain::text::clip;

const OPENING: &str = "You have already worked on this task, in a conversation that could not go \
    on. Any edits that you made are still in the files. Your tool calls follow, oldest first, each \
    with its result if there was room for it.\n\n";
/// Enough to show a call's path or query, but not the content that it wrote.
const ARGUMENT_CHARS: usize = 120;

/// The newest steps with their results, in about `room` bytes, and some older calls without theirs.
pub fn recap(steps: &[Step], room: usize) -> String {
    if steps.is_empty() {
        return String::new();
    }
    let (mut result_room, mut call_room) = (room, room / 8);
    let mut entries = Vec::new();
    for Step { call, result } in steps.iter().rev() {
        let arguments = call.arguments.to_string();
        let called = format!("{} {}", clip(&call.name, 40), clip(&arguments, ARGUMENT_CHARS));
        if let Some(left) = result_room.checked_sub(result.text.len()) {
            result_room = left;
            entries.push(format!("{}{}\n\n", block("call", &called), result.text));
        } else if let Some(left) = call_room.checked_sub(called.len() + 80) {
            call_room = left;
            entries.push(format!("{}Its result is left out.\n\n", block("call", &called)));
        } else {
            break;
        }
    }
    let unlisted = match steps.len() - entries.len() {
        0 => String::new(),
        count => format!("The first {count} calls are not listed.\n\n"),
    };
    [OPENING.into(), unlisted].into_iter().chain(entries.into_iter().rev()).collect()
}
