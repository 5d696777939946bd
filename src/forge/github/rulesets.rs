//! The rules of GitHub's rulesets, and what each means for our pushes.

use serde::Deserialize;

use crate::domain::commits::{Demand, PushPart};

/// The rules that refuse a plain push of a new, unsigned commit.
const BLOCKING_RULES: [&str; 9] = [
    "code_scanning",
    "creation",
    "merge_queue",
    "pull_request",
    "required_deployments",
    "required_signatures",
    "required_status_checks",
    "update",
    "workflows",
];

#[derive(Deserialize)]
pub struct Rule {
    r#type: String,
    pub ruleset_id: Option<u64>,
    #[serde(default)]
    pub parameters: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Parameters {
    pub required_status_checks: Vec<Required>,
    operator: String,
    pattern: String,
    negate: bool,
    restricted_file_extensions: Vec<String>,
}

#[derive(Deserialize)]
pub struct Required {
    pub context: String,
    #[serde(alias = "app_id")]
    pub integration_id: Option<i64>,
}

impl Rule {
    pub fn refuses_any_push(&self) -> bool {
        BLOCKING_RULES.contains(&self.r#type.as_str())
    }

    /// What it asks of a commit, if it lets some through.
    pub fn demand(&self) -> Option<Demand> {
        let Parameters { operator, pattern, negate, .. } = &self.parameters;
        let part = match self.r#type.as_str() {
            "commit_message_pattern" => PushPart::Message,
            "commit_author_email_pattern" | "committer_email_pattern" => PushPart::Email,
            "branch_name_pattern" => PushPart::Branch,
            "file_extension_restriction" => {
                let extensions = self.parameters.restricted_file_extensions.iter();
                let endings = extensions.map(|it| regex::escape(it.trim_start_matches('*')) + "$");
                let pattern = endings.reduce(|all, ending| format!("{all}|{ending}"))?;
                return Some(Demand::DoesNotMatch(PushPart::Path, pattern));
            }
            _ => return None,
        };
        let pattern = match operator.as_str() {
            "starts_with" => format!("^{}", regex::escape(pattern)),
            "ends_with" => format!("{}$", regex::escape(pattern)),
            "contains" => regex::escape(pattern),
            _ => pattern.clone(),
        };
        Some(if *negate {
            Demand::DoesNotMatch(part, pattern)
        } else {
            Demand::Matches(part, pattern)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_becomes_a_regular_expression() {
        let demand = |kind: &str, parameters: serde_json::Value| {
            let rule = json!({"type": kind, "parameters": parameters});
            serde_json::from_value::<Rule>(rule).unwrap().demand().unwrap()
        };

        assert_eq!(
            demand("committer_email_pattern", json!({"operator": "ends_with", "pattern": "a.b"})),
            Demand::Matches(PushPart::Email, r"a\.b$".into())
        );
        let no_bots = json!({"operator": "regex", "pattern": "^r.*/", "negate": true});
        assert_eq!(
            demand("branch_name_pattern", no_bots),
            Demand::DoesNotMatch(PushPart::Branch, "^r.*/".into())
        );
        let extensions = json!({"restricted_file_extensions": ["*.exe", "*.jsonl"]});
        assert_eq!(
            demand("file_extension_restriction", extensions),
            Demand::DoesNotMatch(PushPart::Path, r"\.exe$|\.jsonl$".into())
        );
    }
}
