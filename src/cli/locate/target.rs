//! Reads a target: a number, a handle, a URL or a slug.

use super::location::RepoUrl;
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::ids::{Number, Slug, Subject};

pub struct Target {
    pub subject: Subject,
    pub repository: Option<TargetRepo>,
}

/// The repository that a target names.
pub enum TargetRepo {
    /// `acme/app`, on the server that is otherwise in use.
    Handle(Vec<String>),
    Url(RepoUrl),
}

impl Target {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let invalid = || {
            Fault::new(
                Code::InvalidInput,
                format!("`{}` is not a pull request", crate::domain::text::clip(text, 200)),
                "give 12, '#12', owner/repo#12 or its URL; for a local branch, add `--repo .`",
            )
        };
        if text.contains("://") {
            let repo_url = RepoUrl::parse(text)?;
            let subject = repo_url.subject().ok_or_else(invalid)?;
            return Ok(Self { subject, repository: Some(TargetRepo::Url(repo_url)) });
        }
        if let Some(slug) = Slug::parse(text) {
            return Ok(Self { subject: Subject::Document(slug), repository: None });
        }
        let (handle, digits) = text.rsplit_once(['#', '!']).unwrap_or(("", text));
        let number = digits
            .parse()
            .ok()
            .filter(|number| *number > 0 && !digits.starts_with('+'))
            .ok_or_else(invalid)?;
        let segments: Vec<String> = handle.split('/').map(String::from).collect();
        let is_name = |it: &String| {
            !it.trim_matches('.').is_empty()
                && it.chars().all(|c| c.is_alphanumeric() || "-_.+".contains(c))
        };
        if !handle.is_empty() && (segments.len() < 2 || !segments.iter().all(is_name)) {
            return Err(invalid());
        }
        Ok(Self {
            subject: Subject::Pull(Number(number)),
            repository: (!handle.is_empty()).then_some(TargetRepo::Handle(segments)),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::domain::seeded;

    proptest! {
        #![proptest_config(seeded::config())]

        #[test]
        fn every_spelling_gives_the_number_and_the_repository(
            number in 1..u64::MAX,
            path in prop::collection::vec("x[a-z0-9_-]{0,8}", 2..6),
            page in prop::sample::select(&["pull", "pulls", "-/merge_requests"][..]),
            tail in prop::sample::select(&["", "/", "/files", ".diff", "#note_5", "?w=1"][..]),
        ) {
            let handle = path.join("/");
            let url = format!("https://git.example/{handle}/{page}/{number}{tail}");
            for text in [format!(" {number}\n"), format!("#{number}"), format!("{handle}!{number}"), url] {
                let target = Target::parse(&text).unwrap();
                prop_assert_eq!(target.subject, Subject::Pull(Number(number)));
                match target.repository {
                    Some(TargetRepo::Handle(found) | TargetRepo::Url(RepoUrl { segments: found, .. })) => prop_assert_eq!(&found, &path),
                    None => prop_assert!(!text.contains('x')),
                }
            }
        }

        #[test]
        fn other_text_is_refused_or_holds_the_number_that_is_read(text in seeded::foreign_text()) {
            match Target::parse(&text) {
                Ok(Target { subject: Subject::Pull(number) | Subject::Issue(number), .. }) => prop_assert!(text.contains(&number.to_string())),
                Ok(target) => prop_assert_eq!(Some(target.subject), Slug::parse(text.trim()).map(Subject::Document)),
                Err(fault) => prop_assert_eq!(fault.code, Code::InvalidInput),
            }
        }
    }
}
