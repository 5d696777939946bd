//! GitHub's CODEOWNERS: patterns much like gitignore's, of which the last match decides.

use super::entry::{Effect, Entry, Matcher, Parsed};
use super::glob::{Glob, Part};
use super::syntax::{check_characters, is_email, quoted, split, user_or_team};
use crate::domain::people::{Group, Holder};

pub fn read(lines: &[(usize, &str)], file: &mut Parsed) {
    for &(line, text) in lines {
        match entry(line, text) {
            Ok(entry) => file.entries.push(entry),
            Err(why) => file.flaw(line, why),
        }
    }
}

fn entry(line: usize, text: &str) -> Result<Entry, String> {
    let (pattern, rest) = split(text);
    let matcher = Matcher::Glob(glob(pattern)?);
    let owners = rest.split('#').next().unwrap_or_default().split_ascii_whitespace();
    let owners = owners.map(owner).collect::<Result<_, _>>()?;
    Ok(Entry { matcher, group: 0, effect: Effect::of(line, pattern, owners) })
}

fn owner(word: &str) -> Result<Holder, String> {
    match word.strip_prefix('@').map(user_or_team) {
        Some(Some(holder)) => Ok(holder),
        None if is_email(word) => Ok(Holder::Group(Group::Email(word.into()))),
        _ => Err(format!(
            "{} is no owner; write `@user`, `@org/team` or an e-mail address, and `\\ ` for a space in a path",
            quoted(word)
        )),
    }
}

fn glob(pattern: &str) -> Result<Glob, String> {
    check_characters(pattern)?;
    let body = pattern.strip_suffix('/').unwrap_or(pattern);
    if pattern.starts_with('!') {
        return Err("GitHub has no `!`; to leave a path without owners, name it with none".into());
    } else if pattern.starts_with("\\#") {
        return Err(
            "GitHub cannot escape a leading `#`; start the pattern with `/` or `**/`".into()
        );
    } else if pattern.replace("\\[", "").contains('[') {
        return Err(
            "GitHub has no `[ ]` ranges or sections; write `\\[` and `\\]` for the characters"
                .into(),
        );
    } else if body.is_empty() {
        return Err("`/` matches no file; write `*` for all of them".into());
    }
    let mut parts = if body.contains('/') { Vec::new() } else { vec![Part::Any] };
    let names: Vec<&str> = body.strip_prefix('/').unwrap_or(body).split('/').collect();
    for name in &names {
        parts.push(if *name == "**" { Part::Any } else { Part::parse(name)? });
    }
    match names.last() {
        _ if pattern.ends_with('/') => parts.extend([Part::Any, Part::one()]),
        Some(&"**") => parts.push(Part::one()),
        // Unlike in gitignore, `docs/*` stops at that folder's own files.
        Some(&"*") => {}
        _ => parts.push(Part::Any),
    }
    Ok(Glob(parts))
}
