//! Gitea's patterns, which are regular expressions in Go's syntax.

use regex::Regex;

use super::syntax::{check_characters, quoted};

#[derive(Clone, Debug)]
pub struct Expression {
    regex: Regex,
    negated: bool,
    /// How every path that the regex matches starts.
    prefix: String,
}

impl Expression {
    pub fn parse(pattern: &str) -> Result<Self, String> {
        check_characters(pattern)?;
        let source = pattern.strip_prefix('!').unwrap_or(pattern);
        // Gitea adds no group, so in `a|b` each anchor holds for one side only.
        let regex = Regex::new(&from_go(&format!("^{source}$"))).map_err(|error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            format!("{} is no regular expression: {cause}", quoted(source))
        })?;
        let plain = source.find(|c: char| !c.is_alphanumeric() && !"/_- ".contains(c));
        let (prefix, rest) = source.split_at(plain.unwrap_or(source.len()));
        let mut prefix = if rest.contains('|') { String::new() } else { prefix.to_owned() };
        if rest.starts_with(['?', '*', '{']) {
            prefix.pop();
        }
        Ok(Self { regex, negated: pattern.starts_with('!'), prefix })
    }

    pub fn matches(&self, path: &str) -> bool {
        (path.starts_with(&self.prefix) && self.regex.is_match(path)) != self.negated
    }

    /// A folder's name that every matching path has.
    pub fn required_name(&self) -> Option<&str> {
        if self.negated { None } else { self.prefix.rsplit('/').nth(1) }
    }
}

/// Rewrites what Go and the `regex` crate read differently.
fn from_go(source: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), source, false);
    while let Some(c) = rest.chars().next() {
        let after = &rest[c.len_utf8()..];
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let copy = |length: usize| (rest[..length].to_owned(), length);
        let (text, length) = match (c, after.chars().next()) {
            ('\\', Some('Q')) => {
                let literal = &rest[2..through("\\E")];
                (regex::escape(literal.strip_suffix("\\E").unwrap_or(literal)), through("\\E"))
            }
            ('\\', Some('p' | 'P' | 'x')) if after[1..].starts_with('{') => copy(through("}")),
            ('\\', Some(letter)) => (escape_from_go(letter), 1 + letter.len_utf8()),
            ('[', Some(':')) if in_class && rest.contains(":]") => copy(through(":]")),
            ('[' | '&' | '~', _) if in_class => (format!("\\{c}"), 1),
            ('[', _) => {
                in_class = true;
                let starts = ["[^]", "[^", "[]"].into_iter();
                copy(
                    starts.filter(|start| rest.starts_with(start)).map(str::len).max().unwrap_or(1),
                )
            }
            (']', _) => {
                in_class = false;
                copy(1)
            }
            ('{', _) if !is_count(after) => ("\\{".into(), 1),
            _ => copy(c.len_utf8()),
        };
        out.push_str(&text);
        rest = &rest[length..];
    }
    out
}

/// Go's classes are ASCII only.
fn escape_from_go(letter: char) -> String {
    let not = if letter.is_ascii_uppercase() { "^" } else { "" };
    match letter {
        'd' | 'D' => format!("[{not}0-9]"),
        'w' | 'W' => format!("[{not}0-9A-Za-z_]"),
        's' | 'S' => format!("[{not}\\t\\n\\f\\r ]"),
        'b' | 'B' => format!("(?-u:\\{letter})"),
        '<' | '>' => letter.into(),
        _ => format!("\\{letter}"),
    }
}

/// Whether this follows the `{` of a repetition. Go takes any other `{` as itself.
fn is_count(text: &str) -> bool {
    text.split_once('}').is_some_and(|(count, _)| {
        count.starts_with(|c: char| c.is_ascii_digit())
            && count.replacen(',', "", 1).bytes().all(|byte| byte.is_ascii_digit())
    })
}
