//! What a title and a description ask for, without what changes as work goes on.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

/// The title without the mark by which GitLab and Gitea know a draft.
pub fn title(title: &str) -> &str {
    let without = |mark: &str| {
        let (start, rest) = title.trim_start().split_at_checked(mark.len())?;
        start.eq_ignore_ascii_case(mark).then_some(rest)
    };
    let marks = ["draft:", "[draft]", "(draft)", "wip:", "[wip]"];
    marks.into_iter().find_map(without).unwrap_or(title).trim()
}

/// The description's words and links, without its ticks, pictures, hidden comments and layout.
pub fn description(markdown: &str) -> String {
    let (mut text, mut is_in_picture) = (String::new(), false);
    for event in Parser::new_ext(markdown, Options::ENABLE_TASKLISTS) {
        match event {
            Event::Start(Tag::Image { .. }) => is_in_picture = true,
            Event::End(TagEnd::Image) => is_in_picture = false,
            _ if is_in_picture => {}
            Event::Start(Tag::Link { dest_url, .. }) => text.extend([" ", &dest_url, " "]),
            Event::Text(it) | Event::Code(it) | Event::Html(it) | Event::InlineHtml(it) => {
                text.push_str(&it);
            }
            Event::Start(Tag::Emphasis | Tag::Strong)
            | Event::End(TagEnd::Emphasis | TagEnd::Strong) => {}
            _ => text.push(' '),
        }
    }
    let text = without(&without(&text, "<!--", "-->"), "<img ", ">");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// The text without each passage from `start` to `end`.
fn without(mut text: &str, start: &str, end: &str) -> String {
    let mut kept = String::new();
    while let Some((before, rest)) = text.split_once(start)
        && let Some((_, after)) = rest.split_once(end)
    {
        kept.push_str(before);
        text = after;
    }
    kept + text
}

#[cfg(test)]
mod tests {
    use super::*;

    const ASKED: &str = "Round **down**, see [this](a).\n\n- [ ] Add a test\n";

    #[test]
    fn ticks_pictures_comments_and_layout_ask_for_nothing() {
        for edited in [
            "Round **down**, see [this](a).\r\n\r\n* [x] Add a test",
            "Round down,\nsee [this](a). ![shot](b.png)\n\n- [X] Add a  test\n\n<img src=\"c\">",
            "<!-- A bot\nwas here -->\nRound **down**, see [this](a).\n\n- [ ] Add a test",
        ] {
            assert_eq!(description(edited), description(ASKED), "{edited}");
        }
        assert_eq!(
            [title("Draft: Round"), title("[WIP] Round"), title("Wi")],
            ["Round", "Round", "Wi"]
        );
    }

    #[test]
    fn other_words_links_or_a_struck_line_do() {
        for (old, new) in [
            ("down", "up"),
            ("(a)", "(b)"),
            ("Add a test", "~~Add a test~~"),
            ("Round", "<!-- Round"),
        ] {
            assert_ne!(description(&ASKED.replace(old, new)), description(ASKED), "{new}");
        }
    }
}
