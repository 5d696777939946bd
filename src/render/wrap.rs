//! Breaks long lines for a terminal.

/// Stands for a space at which no line may break.
const GLUE: char = '\u{e000}';

/// Wraps prose to `width` columns. A code span stays on one line, so that a command can be copied,
/// and code blocks stay as they are.
pub fn wrap(text: &str, width: Option<usize>) -> String {
    let Some(width) = width.filter(|_| !text.contains(GLUE)) else { return text.into() };
    let options = textwrap::Options::new(width.max(20))
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let mut is_in_block = false;
    let lines = text.split('\n').map(|line| {
        let is_fence = line.trim_start().starts_with("```");
        is_in_block ^= is_fence;
        if is_in_block || is_fence || line.starts_with("    ") {
            return line.to_owned();
        }
        let glue = |(at, piece): (usize, &str)| match at % 2 {
            0 => piece.to_owned(),
            _ => piece.replace(' ', &GLUE.to_string()),
        };
        let glued = Vec::from_iter(line.split('`').enumerate().map(glue)).join("`");
        textwrap::fill(&glued, &options).replace(GLUE, " ")
    });
    Vec::from_iter(lines).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_wrapped_and_code_is_not() {
        let block = "```rust\nlet total = price + tax + shipping;\n```";
        let text = format!("To go on, comment `/rally waive F1 REASON` here.\n{block}");
        let wrapped = format!("To go on, comment\n`/rally waive F1 REASON`\nhere.\n{block}");
        assert_eq!((wrap(&text, Some(24)), wrap(&text, None)), (wrapped, text));
    }
}
