//! Evaluates the conditions of GitLab's `rules:if`.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::sync::LazyLock;
use std::vec::IntoIter;

use regex::Regex;

pub type Variables = BTreeMap<String, String>;

const MAX_TOKENS: usize = 1000;

static TOKEN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:\\.|[^/\\])*/[a-zA-Z]*|null|[=!][=~]|&&|\|\||\S"#)
        .ok()
});

/// `None` for a condition that cannot be read.
pub fn holds(condition: &str, variables: &Variables) -> Option<bool> {
    let tokens: Vec<&str> = TOKEN.as_ref()?.find_iter(condition).map(|it| it.as_str()).collect();
    if tokens.len() > MAX_TOKENS {
        return None;
    }
    let mut parser = Parser { tokens: tokens.into_iter().peekable(), variables };
    let result = parser.any()?;
    parser.tokens.next().is_none().then_some(result)
}

/// Whether the text matches a pattern that is written as `/pattern/flags`.
pub fn matches(pattern: &str, text: &str) -> Option<bool> {
    let (body, flags) = pattern.strip_prefix('/')?.rsplit_once('/')?;
    let flags = if flags.is_empty() { String::new() } else { format!("(?{flags})") };
    Some(Regex::new(&format!("{flags}{body}")).ok()?.is_match(text))
}

struct Parser<'a> {
    tokens: Peekable<IntoIter<&'a str>>,
    variables: &'a Variables,
}

enum Operand<'a> {
    Text(&'a str),
    /// `null`, or a variable that is not set.
    Null,
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        self.tokens.next_if_eq(&token).is_some()
    }

    fn any(&mut self) -> Option<bool> {
        let mut result = self.all()?;
        while self.take("||") {
            result |= self.all()?;
        }
        Some(result)
    }

    fn all(&mut self) -> Option<bool> {
        let mut result = self.comparison()?;
        while self.take("&&") {
            result &= self.comparison()?;
        }
        Some(result)
    }

    fn comparison(&mut self) -> Option<bool> {
        if self.take("!") {
            return self.comparison().map(|result| !result);
        }
        if self.take("(") {
            let result = self.any()?;
            return self.take(")").then_some(result);
        }
        let left = self.operand()?;
        let Some(operator) = self.tokens.next_if(|it| ["==", "!=", "=~", "!~"].contains(it)) else {
            return Some(matches!(left, Operand::Text(text) if !text.is_empty()));
        };
        let is_match = match (left, self.operand()?, operator.ends_with('~')) {
            (Operand::Text(text), Operand::Text(pattern), true) => matches(pattern, text)?,
            (Operand::Null, Operand::Text(pattern), true) => matches(pattern, "")?,
            (Operand::Text(left), Operand::Text(right), false) => left == right,
            (Operand::Null, Operand::Null, false) => true,
            _ => false,
        };
        Some(is_match != operator.starts_with('!'))
    }

    fn operand(&mut self) -> Option<Operand<'a>> {
        let token = self.tokens.next()?;
        Some(match token.chars().next()? {
            '$' => {
                let value = self.variables.get(token.trim_matches(['$', '{', '}']));
                value.map_or(Operand::Null, |value| Operand::Text(value))
            }
            '"' | '\'' => Operand::Text(token.get(1..token.len() - 1)?),
            '/' => Operand::Text(token),
            _ if token == "null" => Operand::Null,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_mean_what_they_mean_to_gitlab() {
        let variables = [("BRANCH", "release/1"), ("EMPTY", ""), ("PATTERN", "/^rel/")];
        let variables = variables.map(|(name, value)| (name.into(), value.into())).into();
        for (condition, expected) in [
            ("$BRANCH", Some(true)),
            ("$EMPTY || $UNSET", Some(false)),
            ("$UNSET == null && $EMPTY != null && $EMPTY == ''", Some(true)),
            (r#"${BRANCH} == "a && b""#, Some(false)),
            (r"$BRANCH =~ /^RELEASE\/\d/i && $BRANCH =~ $PATTERN", Some(true)),
            ("$UNSET !~ /main/", Some(true)),
            ("$BRANCH || $UNSET && $EMPTY", Some(true)),
            ("($BRANCH || $UNSET) && $EMPTY", Some(false)),
            ("!$UNSET", Some(true)),
            ("$BRANCH = 'x'", None),
            ("($BRANCH", None),
            ("$BRANCH == \"", None),
        ] {
            assert_eq!(holds(condition, &variables), expected, "{condition}");
        }
    }
}
