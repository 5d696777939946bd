//! The wildcards of GitHub and GitLab. Unlike `globset`'s they have no braces, match characters
//! rather than bytes, and cost nothing to compile.

use std::iter::Peekable;
use std::ops::RangeInclusive;
use std::str::Chars;

/// Matches a whole path, name by name.
#[derive(Clone, Debug)]
pub struct Glob(pub Vec<Part>);

#[derive(Clone, Debug)]
pub enum Part {
    /// Any number of names, or none.
    Any,
    Name(String),
    Wild(Vec<Token>),
}

#[derive(Clone, Debug)]
pub enum Token {
    Star,
    Char(char),
    Class { negated: bool, ranges: Vec<RangeInclusive<char>> },
}

impl Part {
    /// Any one name.
    pub fn one() -> Self {
        Self::Wild(vec![Token::Star])
    }

    /// Reads what stands between two slashes.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (mut tokens, mut chars) = (Vec::new(), text.chars().peekable());
        while let Some(c) = chars.next() {
            tokens.push(match c {
                '*' => Token::Star,
                '?' => Token::Class { negated: true, ranges: Vec::new() },
                '[' => class(&mut chars)
                    .ok_or("a `[` is never closed; write `\\[` for the character")?,
                '\\' => Token::Char(
                    chars.next().ok_or("a `\\` escapes nothing; folders are joined by `/`")?,
                ),
                c => Token::Char(c),
            });
        }
        let plain = |token: &Token| if let Token::Char(c) = token { Some(*c) } else { None };
        Ok(tokens.iter().map(plain).collect::<Option<_>>().map_or(Self::Wild(tokens), Self::Name))
    }

    fn matches(&self, name: &str) -> bool {
        match self {
            Self::Any => true,
            Self::Name(own) => own == name,
            Self::Wild(tokens) => {
                let fits = |token: &Token, c: char| match token {
                    Token::Star => true,
                    Token::Char(own) => *own == c,
                    Token::Class { negated, ranges } => {
                        ranges.iter().any(|range| range.contains(&c)) != *negated
                    }
                };
                covers(tokens, name.chars(), |token| matches!(token, Token::Star), fits)
            }
        }
    }
}

fn class(chars: &mut Peekable<Chars<'_>>) -> Option<Token> {
    let negated = chars.next_if(|c| matches!(c, '!' | '^')).is_some();
    let member = |chars: &mut Peekable<Chars<'_>>| {
        chars.next_if_eq(&'\\');
        chars.next()
    };
    let mut ranges = Vec::new();
    while chars.next_if_eq(&']').is_none() {
        let first = member(chars)?;
        let is_range = chars.peek() == Some(&'-') && chars.clone().nth(1) != Some(']');
        let last = if is_range { chars.next().and_then(|_| member(chars))? } else { first };
        ranges.push(first..=last);
    }
    Some(Token::Class { negated, ranges })
}

impl Glob {
    pub fn matches(&self, names: &[&str]) -> bool {
        covers(&self.0, names.iter().copied(), |part| matches!(part, Part::Any), Part::matches)
    }

    /// A name that every matching path has. The last is usually the rarest.
    pub fn required_name(&self) -> Option<&str> {
        self.0.iter().rev().find_map(|part| match part {
            Part::Name(name) => Some(name.as_str()),
            Part::Any | Part::Wild(_) => None,
        })
    }
}

/// Whether the pattern covers all the items. Going back to the last star alone is enough, which
/// keeps the time within the product of the two lengths.
fn covers<P, I: Iterator + Clone>(
    pattern: &[P],
    mut items: I,
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, I::Item) -> bool,
) -> bool {
    let (mut at, mut retry) = (0, None);
    loop {
        if pattern.get(at).is_some_and(&is_star) {
            at += 1;
            retry = Some((at, items.clone()));
            continue;
        }
        let Some(item) = items.next() else { return at == pattern.len() };
        if pattern.get(at).is_some_and(|part| fits(part, item)) {
            at += 1;
        } else if let Some((after_star, rest)) = &mut retry {
            rest.next();
            (at, items) = (*after_star, rest.clone());
        } else {
            return false;
        }
    }
}
