//! Gitea's CODEOWNERS: Go's regular expressions, of which every match applies.

use super::entry::{Effect, Entry, Matcher, Parsed};
use super::expression::Expression;
use super::syntax::{quoted, split, user_or_team};
use crate::domain::people::Holder;

pub fn read(lines: &[(usize, &str)], file: &mut Parsed) {
    for &(line, text) in lines {
        let words = words(text);
        let [pattern, named @ ..] = &words[..] else { continue };
        match Expression::parse(pattern) {
            Err(why) => file.flaw(line, why),
            Ok(_) if named.is_empty() => {
                file.flaw(line, "the rule has no owner; add `@user` or `@org/team`")
            }
            Ok(expression) => {
                if let Some(word) = named.iter().find(|word| owner(word).is_none()) {
                    let word = quoted(word);
                    file.flaw(
                        line,
                        format!("{word} is no owner and is skipped; write `@user` or `@org/team`"),
                    );
                }
                let owners = named.iter().filter_map(|word| owner(word)).collect();
                let effect = Effect::of(line, split(text).0, owners);
                file.entries.push(Entry {
                    matcher: Matcher::Expression(expression),
                    group: line,
                    effect,
                });
            }
        }
    }
}

/// A backslash is dropped here, before the expression is read, so `\\.` is a literal dot.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut chars = line.chars().map(|c| if c == '\t' { ' ' } else { c });
    while let Some(c) = chars.next() {
        match c {
            '\\' => word.extend(chars.next()),
            '#' => break,
            ' ' => words.push(std::mem::take(&mut word)),
            c => word.push(c),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

fn owner(word: &str) -> Option<Holder> {
    user_or_team(word.strip_prefix('@').unwrap_or(word))
}
