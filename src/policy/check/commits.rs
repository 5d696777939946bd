//! Checks the table `[commits]`.

use crate::domain::commits::CommitStyle;
use crate::policy::error::{Checked, PolicyError};
use crate::policy::file::{self, Text};

pub fn style(table: &file::Commits) -> Checked<CommitStyle> {
    Ok(CommitStyle {
        prefix: table.prefix.as_ref().map(prefix).transpose()?.filter(|it| !it.is_empty()),
        sign_off: table.sign_off,
        email: table.email.as_ref().map(email).transpose()?,
    })
}

fn prefix(text: &Text) -> Checked<String> {
    let prefix = text.get_ref().trim();
    if prefix.contains(char::is_control) {
        return Err(PolicyError::at(text, "a prefix is one line", "write one such as \"chore:\""));
    }
    Ok(prefix.into())
}

fn email(text: &Text) -> Checked<String> {
    let email = text.get_ref().trim();
    let is_forbidden = |c: char| c.is_control() || c.is_whitespace() || matches!(c, '<' | '>');
    let has_both_parts =
        email.split_once('@').is_some_and(|(user, host)| !user.is_empty() && !host.is_empty());
    if !has_both_parts || email.contains(is_forbidden) {
        let hint = "write the address alone, such as \"ci@example.com\"";
        return Err(PolicyError::at(text, "this is not an email address", hint));
    }
    Ok(email.into())
}

#[cfg(test)]
mod tests {
    use crate::policy::Policy;

    #[test]
    fn a_value_that_would_break_a_commit_names_its_line() {
        for (line, expected) in [
            (r#"prefix = "a\nb""#, "line 2: a prefix is one line"),
            (r#"email = "Gate <gate@example.com>""#, "line 2: this is not an email address"),
            (r#"email = "gate""#, "line 2: this is not an email address"),
        ] {
            let fault = Policy::parse("p", format!("[commits]\n{line}").as_bytes()).unwrap_err();
            assert!(fault.message.contains(expected), "{}", fault.message);
        }
    }

    #[test]
    fn a_prefix_needs_no_final_space() {
        let style = |text: &str| Policy::parse("p", text.as_bytes()).unwrap().commits;
        assert_eq!(style("commits.prefix = 'chore: '"), style("commits.prefix = 'chore:'"));
        assert_eq!(style("commits.prefix = ' '"), style(""));
    }
}
