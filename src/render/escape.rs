//! Escapes untrusted text, so that it cannot act as a command, a marker, a mention, a link or a CI
//! workflow command.

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::domain::text;

/// An invisible character. Put after `@` or before `/`, it keeps a forge from reacting to them.
pub const JOINER: char = '\u{2060}';

/// The languages, by name or by file ending, that a code block may be marked with. A forge takes some
/// other words, such as `suggestion` or `mermaid`, for an order.
const LANGUAGES: &str = "bash c c# c++ cc clj clojure cmake console cpp cs csharp css dart diff \
    dockerfile elixir erl erlang ex go gradle graphql groovy h haskell hcl hpp hs html ini java \
    javascript js json jsx kotlin kt lua make makefile markdown md mjs ml nix objc ocaml perl php pl \
    powershell proto ps1 py python r rb rs ruby rust scala scss sh shell sql svelte swift text tf \
    toml ts tsx typescript vue xml yaml yml zig zsh";

/// The language that a fence's info string names, or nothing.
fn language(info: &str) -> &'static str {
    let word = info.split([' ', ',']).next().unwrap_or_default();
    LANGUAGES.split(' ').find(|it| it.eq_ignore_ascii_case(word)).unwrap_or_default()
}

/// Joins `text` into one line, and cuts it to `max_chars` characters.
fn one_line(text: &str, max_chars: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    text::escape(text::clip(&words.join(" "), max_chars).as_bytes()).into_owned()
}

/// Markdown that shows `text` on one line. Its code spans stay code.
pub fn inline(text: &str, max_chars: usize) -> String {
    escape_markdown(&one_line(text, max_chars), false)
}

/// Markdown that shows `text` as paragraphs. Its code spans and blocks stay code.
pub fn prose(text: &str, max_chars: usize) -> String {
    escape_markdown(&lines(text, max_chars), true)
}

fn lines(text: &str, max_chars: usize) -> String {
    let text = text::clip(text.trim_end(), max_chars).replace("\r\n", "\n").replace('\r', "\n");
    text::escape(text.trim_start_matches('\n').as_bytes()).into_owned()
}

/// Escapes all Markdown in `source` except its code. Code is written again with our own delimiters,
/// so that it cannot leave a span or a block open. Code blocks are kept only if `keep_blocks` is
/// set.
fn escape_markdown(source: &str, keep_blocks: bool) -> String {
    let (mut out, mut done, mut block) = (String::new(), 0, None::<String>);
    let mut info = "";
    for (event, range) in Parser::new(source).into_offset_iter() {
        let code = match (event, &mut block) {
            (Event::Start(Tag::CodeBlock(kind)), _) if keep_blocks => {
                block = Some(String::new());
                info = if let CodeBlockKind::Fenced(info) = kind { language(&info) } else { "" };
                continue;
            }
            (Event::Text(text), Some(block)) => {
                block.push_str(&text);
                continue;
            }
            (Event::End(TagEnd::CodeBlock), Some(_)) => {
                format!("\n\n{}\n\n", fenced(info, &block.take().unwrap_or_default()))
            }
            (Event::Code(text), _) => span(&text),
            _ => continue,
        };
        push_literal(source.get(done..range.start).unwrap_or_default(), &mut out);
        if out.ends_with('`') {
            out.push(' ');
        }
        out.push_str(&code);
        done = done.max(range.end);
    }
    push_literal(source.get(done..).unwrap_or_default(), &mut out);
    out.trim().to_owned()
}

/// Appends `text` to `out`, escaped so that Markdown and the forge show it as it is.
fn push_literal(text: &str, out: &mut String) {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        let starts_line = out.is_empty() || out.ends_with('\n');
        let next = chars.peek().copied().unwrap_or(' ');
        let is_in_word = out.ends_with(char::is_alphanumeric) && next.is_alphanumeric();
        match c {
            ' ' | '\t' if starts_line => {}
            '_' if is_in_word => out.push(c),
            '<' => out.push_str("&lt;"),
            '&' => out.push_str("&amp;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => out.extend(['\\', c]),
            '/' | '#' | '>' | '=' | '+' | ':' if starts_line => out.extend([JOINER, c, JOINER]),
            '-' if starts_line && next != ' ' => out.extend([JOINER, c]),
            '@' => out.extend([c, JOINER]),
            '#' | '!' if next.is_ascii_digit() => out.extend([c, JOINER]),
            ':' if next == '/' => out.extend([c, JOINER]),
            '.' if out
                .get(out.len().saturating_sub(3)..)
                .is_some_and(|end| end.eq_ignore_ascii_case("www")) =>
            {
                out.extend([JOINER, c]);
            }
            _ => out.push(c),
        }
    }
}

/// A run of at least `min_length` backticks that is longer than any in `text`.
fn backticks(text: &str, min_length: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(min_length.max(longest + 1))
}

fn span(text: &str) -> String {
    let ticks = backticks(text, 1);
    let pad = if text.contains('`') || text.is_empty() { " " } else { "" };
    // Three backticks at the start of a line could be taken for a fence.
    let guard = if ticks.len() > 2 { JOINER.to_string() } else { String::new() };
    format!("{guard}{ticks}{pad}{text}{pad}{ticks}")
}

/// A code span.
pub fn code(text: &str) -> String {
    span(&one_line(text, 300))
}

/// A code block that holds exactly `text`. `info` names its language, and is not escaped.
pub fn fenced(info: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    let text = text.strip_suffix('\n').unwrap_or(text);
    let newline = if text.is_empty() { "" } else { "\n" };
    format!("{fence}{info}\n{text}{newline}{fence}")
}

/// A code block, cut to `max_chars` characters.
pub fn block(info: &str, text: &str, max_chars: usize) -> String {
    fenced(language(info), &lines(text, max_chars))
}

/// Escapes text for a terminal or a CI log. CI runners treat `::` at the start of a line, and `##[`
/// anywhere, as commands.
pub fn terminal(text: &str) -> String {
    let text = text::escape(text.as_bytes()).replace("\r\n", "\n").replace('\r', "\\r");
    let lines = text.split_inclusive('\n').map(|line| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.to_owned()
        }
    });
    lines.collect::<String>().replace("##[", "## [")
}

/// A spreadsheet's cell, on one line, that cannot be taken for a formula. Where the list separator
/// is a semicolon, a spreadsheet starts a new cell after each.
pub fn cell(text: &str) -> String {
    let guard = |piece: &str| {
        let is_formula = piece
            .trim_start_matches([' ', '"'])
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        if is_formula { format!("'{piece}") } else { piece.into() }
    };
    Vec::from_iter(one_line(text, 1000).split(';').map(guard)).join(";")
}

/// A commit status's description: ASCII, and at most 140 characters.
pub fn status(text: &str) -> String {
    let plain = |c: char| if c.is_ascii() { c } else { '?' };
    let mut text: String =
        one_line(text, 200).replace('…', "...").chars().filter(|c| *c != '`').map(plain).collect();
    if text.len() > 140 {
        text.truncate(137);
        text.push_str("...");
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::Config;

    use super::*;
    use crate::domain::seeded;

    #[test]
    fn a_fence_keeps_its_language_unless_a_forge_would_act_on_it() {
        for (info, kept) in [("Rust,ignore", "rust"), ("suggestion", ""), ("mermaid", "")] {
            assert_eq!(prose(&format!("```{info}\nx\n```"), 99), format!("```{kept}\nx\n```"));
        }
    }

    #[test]
    fn code_stays_code_and_the_rest_is_inert() {
        let shown =
            prose("Call `pay(@x)` in snake_case, <b>@all</b>\n/merge\n```rs\nlet a = 1;\n```", 500);
        let expected = "Call `pay(@x)` in snake_case, &lt;b>@~all&lt;/b>\n~/~merge\n\n\n```rs\nlet a = 1;\n```";
        assert_eq!(shown.replace(JOINER, "~"), expected);
    }

    #[test]
    fn a_quote_cannot_close_its_own_fence() {
        assert_eq!(block("", "```\n@all", 100), "````\n```\n@all\n````");
    }

    #[test]
    fn a_log_line_is_never_a_workflow_command() {
        assert_eq!(
            terminal("a\n  ::error::x\rb ##[group]\x1b[0m"),
            "a\n  : :error::x\\rb ## [group]\\u{1b}[0m"
        );
    }

    /// The first part of `markdown` that a forge would treat as more than text or code, if any.
    fn live_part(markdown: &str) -> Option<String> {
        let (mut in_code, mut plain) = (false, String::new());
        for event in Parser::new_ext(markdown, pulldown_cmark::Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::CodeBlock(_)) | Event::End(TagEnd::CodeBlock) => {
                    in_code = !in_code
                }
                Event::Html(_)
                | Event::InlineHtml(_)
                | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                    return Some(format!("{event:?}"));
                }
                Event::Text(text) if !in_code => plain.push_str(&text),
                Event::Code(_) => plain.push('c'),
                Event::SoftBreak | Event::HardBreak | Event::Start(Tag::Paragraph) => {
                    plain.push('\n')
                }
                _ => {}
            }
        }
        let trigger = ["@all", "#12", "://", "\n/", "\u{1b}", "\u{202e}"]
            .into_iter()
            .find(|it| plain.contains(it));
        trigger
            .map(String::from)
            .or((!plain.ends_with("\nours")).then(|| "our own text was swallowed".into()))
    }

    proptest! {
        #![proptest_config(Config { cases: 4000, ..seeded::config() })]

        #[test]
        fn foreign_text_in_markdown_is_only_text_and_code(text in seeded::foreign_text(), max_chars in 1..80usize) {
            for shown in [inline(&text, max_chars), prose(&text, max_chars), code(&text), block("", &text, max_chars)] {
                let body = format!("{shown}\n\nours");
                prop_assert_eq!(live_part(&body), None, "in {:?}", body);
                prop_assert_eq!(crate::rules::input::command::in_comment(&body), []);
            }
            prop_assert!(!inline(&text, max_chars).contains('\n') && !code(&text).contains('\n'));
        }

        #[test]
        fn foreign_text_in_a_log_or_a_status_is_inert(text in seeded::foreign_text()) {
            let logged = terminal(&text);
            prop_assert!(!logged.contains("##[") && !logged.contains(|c: char| c.is_control() && !"\n\t".contains(c)));
            prop_assert!(logged.lines().all(|line| !line.trim_start().starts_with("::")));
            let short = status(&text.repeat(9));
            prop_assert!(short.len() <= 140 && short.bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        }
    }
}
