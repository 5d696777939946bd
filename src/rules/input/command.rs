//! Reads `/rally` commands from a comment's Markdown, so that quoting one does not run it.

use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use crate::domain::ids::{FindingId, RoleName};
use crate::domain::record::Verb;
use crate::domain::text;

/// The most of anyone's comment that the journal keeps.
const REASON_CHARS: usize = 120;
/// The most of a dispute or a question that an agent reads.
pub const ARGUMENT_CHARS: usize = 2000;
const MOST_COMMANDS: usize = 50;
pub const MOST_NAMES: usize = 10;

/// One line of a comment that gives a command.
#[derive(Debug)]
pub struct Command {
    pub verb: Verb,
    /// The start of the commit id that a `review`, a `retry` or a `fix` names.
    pub commit: Option<String>,
}

/// Whether it asks for a review, a retry or a fix.
pub fn asks_for_work(verb: &Verb) -> bool {
    matches!(verb, Verb::Review | Verb::Retry | Verb::Fix { .. })
}

/// Whether it approves, or asks for changes.
pub fn is_vote(verb: &Verb) -> bool {
    matches!(verb, Verb::Approve { .. } | Verb::Changes { .. })
}

/// The verbs of [`lines_in_comment`].
pub fn in_comment(body: &str) -> Vec<Verb> {
    lines_in_comment(body).into_iter().map(|line| line.verb).collect()
}

/// The commands that start a line of a top-level paragraph.
pub fn lines_in_comment(body: &str) -> Vec<Command> {
    if !body.as_bytes().windows(6).any(|word| word.eq_ignore_ascii_case(b"/rally")) {
        return Vec::new();
    }
    let body = body.replace("\r\n", "\n");
    let body = own_words(&body);
    let (mut verbs, mut depth, mut in_paragraph, mut at_line_start) =
        (Vec::new(), 0usize, false, false);
    let mut in_html = 0usize;
    for (event, range) in Parser::new(body).into_offset_iter() {
        match &event {
            // Read the source, not the rendered text: `\/rally` and `&#47;rally` only show one.
            Event::Text(_) if body[..range.start].ends_with('\\') => {}
            Event::Text(_) if at_line_start && in_paragraph && depth == 1 && in_html == 0 => {
                verbs.extend(body[range.start..].lines().next().and_then(in_line));
            }
            Event::Start(tag) => {
                in_paragraph |= depth == 0 && matches!(tag, Tag::Paragraph | Tag::Heading { .. });
                depth += 1;
            }
            Event::End(tag) => {
                depth = depth.saturating_sub(1);
                in_paragraph &=
                    !(depth == 0 && matches!(tag, TagEnd::Paragraph | TagEnd::Heading(_)));
            }
            Event::Html(html) | Event::InlineHtml(html) => {
                let html = html.to_lowercase();
                let count = |opening: &str| {
                    let tags = ["blockquote", "pre", "code", "details"];
                    tags.iter()
                        .map(|tag| html.matches(&format!("{opening}{tag}")).count())
                        .sum::<usize>()
                };
                in_html = (in_html + count("<")).saturating_sub(count("</"));
            }
            _ => {}
        }
        at_line_start = match event {
            Event::Start(Tag::Paragraph) | Event::SoftBreak | Event::HardBreak => true,
            // A line of dashes below, as in an e-mail's signature, makes a heading of a command.
            Event::Start(Tag::Heading { .. }) => !body[range].starts_with('#'),
            _ => false,
        };
    }
    verbs.truncate(MOST_COMMANDS);
    verbs
}

/// Cuts off the earlier message in a reply by e-mail.
/// Some mail programs append the message that is answered without marking it as a quote.
fn own_words(body: &str) -> &str {
    let starts = std::iter::once(0).chain(body.match_indices('\n').map(|(at, _)| at + 1));
    let mut ends = starts.filter(|at| {
        let mut lines = body[*at..].lines().map(|line| line.trim_start_matches(['*', ' ']));
        let first = lines.next().unwrap_or_default();
        let is_rule = |title| {
            first.starts_with("--") && first.trim_matches(['-', ' ']).eq_ignore_ascii_case(title)
        };
        let is_dated = |line: &str| line.starts_with("Sent:") || line.starts_with("Date:");
        is_rule("Original Message")
            || is_rule("Forwarded Message")
            || (first.starts_with("From:") && lines.next().is_some_and(is_dated))
    });
    ends.next().map_or(body, |end| &body[..end])
}

fn in_line(line: &str) -> Option<Command> {
    let (first, rest) = split_word(line);
    let verb = first.eq_ignore_ascii_case("/rally").then(|| verb(rest))?;
    let commit = names(rest).find(|word| asks_for_work(&verb) && is_commit(word));
    Some(Command { verb, commit: commit.map(str::to_lowercase) })
}

/// Reads what follows `/rally`.
pub fn verb(words: &str) -> Verb {
    let (word, rest) = split_word(words);
    let reason = |text: &str| {
        let text = text.trim_start_matches([':', '-', ',']).trim();
        text::clip(text, REASON_CHARS).into_owned()
    };
    let (second, after) = split_word(rest);
    let second = second.trim_end_matches([':', ',']);
    match word.trim_end_matches(['.', '!', ',', ':']).to_lowercase().as_str() {
        "review" => Verb::Review,
        "retry" => Verb::Retry,
        "waive" => Verb::Waive { finding: second.parse().ok(), reason: reason(after) },
        "dispute" => dispute(second.parse().ok(), after.trim_start_matches([':', '-', ','])),
        "ask" => Verb::Ask { question: reason(rest) },
        "override" if is_commit(second) => {
            Verb::Override { head: Some(second.to_lowercase()), reason: reason(after) }
        }
        "override" => Verb::Override { head: None, reason: reason(rest) },
        "reset" => Verb::Reset { reason: reason(rest) },
        "approve" | "approved" => {
            let (heads, roles): (Vec<_>, Vec<_>) = names(rest).partition(|word| is_commit(word));
            let head = heads.first().map(|head| head.to_lowercase());
            Verb::Approve { role: roles.first().copied().map(role), head }
        }
        // Whether the note's first word names a role is settled later, when the roles are known.
        "changes" => Verb::Changes { role: None, note: reason(rest) },
        "request" => Verb::Request { roles: names(rest).take(MOST_NAMES).map(role).collect() },
        "fix" => {
            // `3` counts as `F3`. Ignoring it would turn a request for one fix into a request for all.
            let bare = |word: &str| word.trim_start_matches('#').parse().ok().map(FindingId);
            let words = names(rest).filter(|word| !is_commit(word));
            let findings = words.filter_map(|word| word.parse().ok().or_else(|| bare(word)));
            Verb::Fix { findings: findings.take(MOST_COMMANDS).collect() }
        }
        "resume" => Verb::Resume,
        "help" | "" => Verb::Help,
        other => Verb::Unknown { word: text::clip(other, 30).into_owned() },
    }
}

pub fn dispute(finding: Option<FindingId>, reason: &str) -> Verb {
    Verb::Dispute { finding, reason: text::clip(reason.trim(), ARGUMENT_CHARS).into_owned() }
}

/// The words of a list, without what people put around them.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || c == ',');
    let words = words.map(|word| word.trim_end_matches(['.', '!', ':']).trim_matches(['`', '"']));
    words.filter(|word| word.contains(char::is_alphanumeric) && !word.eq_ignore_ascii_case("and"))
}

fn role(word: &str) -> RoleName {
    RoleName::new(text::clip(word, REASON_CHARS))
}

/// Whether a word reads as a commit's id, whole or cut short.
pub fn is_commit(word: &str) -> bool {
    (7..=40).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim();
    text.split_once(char::is_whitespace).map_or((text, ""), |(word, rest)| (word, rest.trim()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::ids::FindingId;
    use crate::domain::seeded;

    #[test]
    fn commands_work_as_people_type_them() {
        for body in [
            "/rally retry",
            " /Rally  RETRY.\r\n",
            "Thanks!\r\n/rally retry\r\n-- \r\nBob",
            "/rally\u{a0}retry",
        ] {
            assert_eq!(in_comment(body), [Verb::Retry], "{body:?}");
        }
        let waive = Verb::Waive { finding: Some(FindingId(3)), reason: "it is *meant*".into() };
        assert_eq!(
            in_comment("/rally waive f3: it is *meant*\n/rally review"),
            [waive, Verb::Review]
        );
    }

    #[test]
    fn an_approval_takes_a_role_and_a_commit_in_either_order() {
        let approve = |name: Option<&str>, head: Option<&str>| Verb::Approve {
            role: name.map(RoleName::new),
            head: head.map(String::from),
        };
        for (body, expected) in [
            ("/rally approve", approve(None, None)),
            ("/RALLY   Approved! 🎉", approve(None, None)),
            (
                "/rally approve\r\n\r\nOn Monday, Bob wrote:\r\n> /rally changes",
                approve(None, None),
            ),
            ("/rally approve `Security`.", approve(Some("Security"), None)),
            ("/rally approve ABC1234", approve(None, Some("abc1234"))),
            ("/rally approve ops abc1234", approve(Some("ops"), Some("abc1234"))),
            ("/rally approve abc1234, ops", approve(Some("ops"), Some("abc1234"))),
            ("/rally approve abc123", approve(Some("abc123"), None)),
            ("/rally approve owners:*.rs", approve(Some("owners:*.rs"), None)),
            ("/rally approve owners:/db/**/", approve(Some("owners:/db/**/"), None)),
        ] {
            assert_eq!(in_comment(body), [expected], "{body:?}");
        }
    }

    #[test]
    fn the_other_verbs_take_their_words_as_people_list_them() {
        let changes = |note: &str| Verb::Changes { role: None, note: note.into() };
        let request =
            |names: &[&str]| Verb::Request { roles: names.iter().map(|it| role(it)).collect() };
        let fix =
            |ids: &[u32]| Verb::Fix { findings: ids.iter().map(|id| FindingId(*id)).collect() };
        for (words, expected) in [
            ("changes", changes("")),
            ("Changes: - name the limit", changes("name the limit")),
            ("changes security too weak", changes("security too weak")),
            ("request", request(&[])),
            ("request security, ops and @Dave.", request(&["security", "ops", "@Dave"])),
            ("fix", fix(&[])),
            ("fix f3,F4 please", fix(&[3, 4])),
            ("fix 3 and #4", fix(&[3, 4])),
            ("Resume.", Verb::Resume),
            ("", Verb::Help),
            ("aprove", Verb::Unknown { word: "aprove".into() }),
        ] {
            assert_eq!(verb(words), expected, "{words:?}");
        }
    }

    #[test]
    fn showing_a_command_does_not_run_it() {
        for body in [
            "> /rally retry",
            "> he said\n/rally retry",
            "```\n/rally retry\n```",
            "    /rally retry",
            "`/rally retry`",
            "type /rally retry",
            "- /rally retry",
            "<!--\n\n/rally retry\n\n-->",
            "<blockquote>\n\n/rally retry\n\n</blockquote>",
            "\\/rally retry",
            "&#47;rally retry",
            "# /rally retry",
            "[/rally retry](x)",
            "/rallygate retry",
            "No.\r\n\r\n-----Original Message-----\r\n\r\n/rally retry",
            "No.\n\n________\nFrom: Bob <n@example.com>\nSent: Monday\n\n/rally retry",
        ] {
            assert_eq!(in_comment(body), [], "{body:?}");
        }
    }

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn quoting_any_comment_disarms_it(text in seeded::foreign_text()) {
            let lines = || text.split(['\r', '\n']);
            for prefix in ["> ", "    "] {
                let quoted: Vec<String> = lines().map(|line| format!("{prefix}{line}")).collect();
                prop_assert_eq!(in_comment(&quoted.join("\n")), []);
            }
            prop_assert_eq!(in_comment(&format!("{0}\n{text}\n{0}", "`".repeat(50))), []);
        }

        #[test]
        fn a_command_on_the_first_line_counts_whatever_follows(text in seeded::foreign_text()) {
            let verbs = in_comment(&format!("/rally reset {}\n\n{text}", "why ".repeat(99)));
            let is_kept = matches!(verbs.first(), Some(Verb::Reset { reason }) if reason.chars().count() == REASON_CHARS);
            prop_assert!(is_kept);
        }
    }
}
