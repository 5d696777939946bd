//! GitLab's CODEOWNERS: shell patterns in sections, each of which is decided by its last match.

use std::collections::{HashMap, HashSet};

use super::entry::{Effect, Entry, Matcher, Parsed};
use super::glob::{Glob, Part};
use super::syntax::{check_characters, is_email, is_name, quoted, split};
use crate::domain::people::{Group, Holder};

/// What a heading says of the entries below it.
#[derive(Default)]
struct Heading {
    /// The same for all headings with one name.
    section: usize,
    name: Option<String>,
    optional: bool,
    approvals: u32,
    owners: Vec<Holder>,
}

pub fn read(lines: &[(usize, &str)], file: &mut Parsed) {
    let (mut heading, mut sections, mut required) =
        (Heading::default(), HashMap::new(), HashSet::new());
    for &(line, text) in lines {
        let Some(rest) = text.strip_prefix('^').unwrap_or(text).strip_prefix('[') else {
            match entry(line, text, &heading, file) {
                Ok(entry) => file.entries.push(entry),
                Err(why) => file.flaw(line, why),
            }
            required.extend((!heading.optional).then_some(heading.section));
            continue;
        };
        let Some((name, rest)) = rest.split_once(']') else {
            file.flaw(line, "the heading has no `]`, so its entries join the section before it");
            continue;
        };
        if name.trim().is_empty() {
            file.flaw(line, "the section has no name; write `[Name]`");
        }
        let next = (sections.len() + 1, name.to_owned());
        let (section, name) = sections.entry(name.to_lowercase()).or_insert(next).clone();
        let (count, rest) =
            rest.strip_prefix('[').and_then(|it| it.split_once(']')).unwrap_or(("1", rest));
        let approvals = count.trim().parse().unwrap_or_else(|_| {
            file.flaw(
                line,
                format!("{} is no number of approvals, so one is needed", quoted(count)),
            );
            1
        });
        let (optional, owners) = (text.starts_with('^'), owners(line, rest, file));
        heading = Heading { section, name: Some(name), optional, approvals, owners };
    }
    // A section is optional only if all its entries stand under optional headings.
    for entry in file.entries.iter_mut().filter(|entry| !required.contains(&entry.group)) {
        if let Effect::Own(rule) = &mut entry.effect {
            rule.approvals = 0;
        }
    }
}

fn entry(line: usize, text: &str, heading: &Heading, file: &mut Parsed) -> Result<Entry, String> {
    let ((pattern, rest), group) = (split(text), heading.section);
    if let Some(excluded) = pattern.strip_prefix('!') {
        return Ok(Entry {
            matcher: Matcher::Glob(glob(excluded)?),
            group,
            effect: Effect::Exclude,
        });
    }
    let (matcher, flaws) = (Matcher::Glob(glob(pattern)?), file.flaws.len());
    let owners = if rest.is_empty() { heading.owners.clone() } else { owners(line, rest, file) };
    let mut effect = Effect::of(line, pattern, owners);
    if let Effect::Own(rule) = &mut effect {
        (rule.section, rule.approvals) = (heading.name.clone(), heading.approvals.max(1));
    } else if file.flaws.len() == flaws {
        file.flaw(line, "the entry has no owner; name one, or exclude the path with `!`");
    }
    Ok(Entry { matcher, group, effect })
}

/// GitLab finds owners anywhere in the rest of a line, also behind a `#`.
fn owners(line: usize, text: &str, file: &mut Parsed) -> Vec<Holder> {
    let (named, comment) = text.split_once('#').unwrap_or((text, ""));
    let words = |text| str::split(text, |c: char| c.is_whitespace() || ",;()#".contains(c));
    if let Some(word) = words(named).find(|word| !word.is_empty() && owner(word).is_none()) {
        let forms = "`@user`, `@group/subgroup`, `@@maintainer` or an e-mail address";
        file.flaw(line, format!("{} is no owner and is skipped; write {forms}", quoted(word)));
    }
    words(named).chain(words(comment)).filter_map(owner).map(Holder::Group).collect()
}

fn owner(word: &str) -> Option<Group> {
    let word = word.trim_end_matches(['.', ':']);
    if let Some(rank) = word.strip_prefix("@@").map(str::to_lowercase) {
        let rank = rank.strip_suffix('s').unwrap_or(&rank);
        return matches!(rank, "developer" | "maintainer" | "owner")
            .then(|| Group::Rank(rank.into()));
    }
    match word.strip_prefix('@') {
        Some(name) if is_name(name) => Some(Group::UserOrTeam(name.into())),
        Some(path) => path.split('/').all(is_name).then(|| Group::Team(path.into())),
        None => is_email(word).then(|| Group::Email(word.into())),
    }
}

fn glob(pattern: &str) -> Result<Glob, String> {
    check_characters(pattern)?;
    if pattern.is_empty() {
        return Err("`!` needs a path right after it".into());
    }
    let mut parts = if pattern.starts_with('/') { Vec::new() } else { vec![Part::Any] };
    let mut names = pattern.strip_prefix('/').unwrap_or(pattern).split('/').peekable();
    while let Some(name) = names.next() {
        match (name, names.peek()) {
            ("", None) => parts.extend([Part::Any, Part::one()]),
            // Without a slash after it, `**` is no more than `*`.
            ("**", Some(_)) => parts.push(Part::Any),
            _ => parts.push(Part::parse(name)?),
        }
    }
    Ok(Glob(parts))
}
