//! Keeps a note from running quick actions, such as `/merge`, as its author.

use std::ops::Range;

use pulldown_cmark::{Event, Parser, Tag};

/// The text as GitLab will store it, with a backslash before each line that could be a quick action.
///
/// Code blocks stay as they are: GitLab runs nothing there, and a suggestion must apply exactly.
pub fn escape(text: &str) -> String {
    // GitLab drops carriage returns before it looks, so `/\rmerge` is `/merge`.
    let text = text.replace('\r', "");
    let is_code = |event: &Event<'_>| matches!(event, Event::Start(Tag::CodeBlock(_)));
    let blocks = Parser::new(&text).into_offset_iter().filter(|(event, _)| is_code(event));
    let mut blocks = blocks.map(|(_, range)| range).peekable();
    let (mut escaped, mut at) = (String::with_capacity(text.len()), 0);
    for line in text.split_inclusive('\n') {
        while blocks.next_if(|block: &Range<usize>| block.end <= at).is_some() {}
        if could_run(line) && !blocks.peek().is_some_and(|block| block.contains(&at)) {
            escaped.push('\\');
        }
        escaped.push_str(line);
        at += line.len();
    }
    escaped
}

/// Whether a line could be a quick action. GitLab adds new ones with most releases, so any word
/// counts except our own command.
fn could_run(line: &str) -> bool {
    let word = line.strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
    word.is_some_and(|word| word.starts_with(char::is_alphabetic) && word != "rally")
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn a_leading_slash_is_escaped_on_every_line() {
        assert_eq!(escape("/merge\ntext\n\n/Label ~x"), "\\/merge\ntext\n\n\\/Label ~x");
    }

    #[test]
    fn a_carriage_return_hides_nothing() {
        assert_eq!(escape("text\r\n\r/\rmerge"), "text\n\\/merge");
    }

    #[test]
    fn code_blocks_paths_within_a_line_and_our_command_are_unchanged() {
        let text = "see /merge\n\n````suggestion:-1+0\n```\n/close\n````\n\n/rally approve\n// x";
        assert_eq!(escape(text), text);
    }

    #[test]
    fn a_line_after_a_code_block_is_escaped() {
        assert_eq!(escape("```\n/a\n```\n/b"), "```\n/a\n```\n\\/b");
        assert_eq!(escape("> ```\n/close"), "> ```\n\\/close");
        assert_eq!(escape("    code\n/close"), "    code\n\\/close");
    }
}
