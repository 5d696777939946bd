//! The tools of `rallygate mcp`, and the command that each stands for. None can approve, waive or
//! override, and no argument can become a flag.

use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "kebab-case")]
pub enum Call {
    Review(Review),
    Status(Status),
    Findings(Findings),
    Dispute(Dispute),
    NeedsMe(NeedsMe),
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Review {
    /// `uncommitted` is all such work, untracked files too. `committed` is what a push would send.
    #[serde(default)]
    work: Work,
    /// A branch or commit. Its later commits are reviewed too. Default for `committed`: the default branch.
    base: Option<String>,
    /// What the work is meant to do. Reviewers check it against this.
    spec: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
enum Work {
    #[default]
    Uncommitted,
    Staged,
    Committed,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Status {
    /// A pull request's number or URL. Default: that of the current branch.
    target: Option<Target>,
    /// Wait up to this many seconds while the gate is PENDING or a review is under way.
    wait: Option<u16>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Findings {
    /// A pull request's number or URL. Default: that of the current branch.
    target: Option<Target>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Dispute {
    /// The pull request that has the finding. Leave it out for a finding of your last `review`.
    target: Option<Target>,
    /// Its id, such as F3.
    finding: String,
    /// Why it is wrong. Name the code that shows it, as path:line.
    reason: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NeedsMe {}

/// Models send a pull request's number as either.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Target {
    Name(String),
    Number(u64),
}

impl Target {
    fn argument(&self) -> String {
        match self {
            Self::Name(name) => name.clone(),
            Self::Number(number) => number.to_string(),
        }
    }
}

pub fn list() -> Vec<Tool> {
    fn tool<Arguments: JsonSchema + 'static>(
        name: &'static str,
        only_reads: bool,
        what: &'static str,
    ) -> Tool {
        let hints = ToolAnnotations::new().read_only(only_reads).destructive(false);
        Tool::new(name, what, schema_for_type::<Arguments>()).annotate(hints)
    }
    vec![
        tool::<Review>(
            "review",
            false,
            "Has the repository's reviewers read the work in this checkout, before a push. It sends the code to their providers, can take minutes, and posts nothing. The same review again is free.",
        ),
        tool::<Status>(
            "status",
            true,
            "The gate of a pull request: APPROVED, CHANGES, PENDING or UNKNOWN. `reasons` says who must do what.",
        ),
        tool::<Findings>(
            "findings",
            true,
            "The open findings of a pull request, each with its place, its reasons and its URL.",
        ),
        tool::<Dispute>(
            "dispute",
            false,
            "Has the judge rule again on a finding that you have checked and think is wrong. It works once for each version of the code. On a pull request it posts a comment as the user; then call `status` with `wait`.",
        ),
        tool::<NeedsMe>(
            "needs-me",
            true,
            "The pull requests and documents that wait for the user's approval.",
        ),
    ]
}

impl Call {
    pub fn parse(name: &str, arguments: JsonObject) -> Result<Self, String> {
        serde_json::from_value(json!({"name": name, "arguments": arguments}))
            .map_err(|error| format!("the arguments of {name} are not valid: {error}"))
    }

    /// The command line. `last_review` holds that of the last review, for a dispute to repeat.
    pub fn command(&self, last_review: &mut Option<Vec<String>>) -> Result<Vec<String>, String> {
        let with_target = |mut words: Vec<String>, target: &Option<Target>| {
            words.extend(target.iter().flat_map(|it| ["--".into(), it.argument()]));
            words
        };
        Ok(match self {
            Self::Review(Review { work, base, spec }) => {
                let mut words = vec!["review".to_owned()];
                words.extend(match work {
                    Work::Uncommitted => None,
                    Work::Staged => Some("--staged".into()),
                    Work::Committed => Some("--committed".into()),
                });
                words.extend(base.iter().map(|it| format!("--base={it}")));
                words.extend(spec.iter().map(|it| format!("--spec={it}")));
                last_review.insert(words).clone()
            }
            Self::Status(Status { target, wait }) => {
                let wait = wait.filter(|it| *it > 0).map(|seconds| format!("--wait={seconds}s"));
                with_target(Vec::from_iter(["status".into()].into_iter().chain(wait)), target)
            }
            Self::Findings(Findings { target }) => with_target(vec!["status".into()], target),
            Self::Dispute(Dispute { target: None, finding, reason }) => {
                let review =
                    last_review.clone().ok_or("call `review` first, or give a `target`")?;
                [review, vec![format!("--dispute={finding}"), format!("--reason={reason}")]]
                    .concat()
            }
            Self::Dispute(Dispute { target, finding, reason }) => {
                let mut words =
                    with_target(vec!["dispute".into(), format!("--reason={reason}")], target);
                words.push(finding.clone());
                words
            }
            Self::NeedsMe(_) => vec!["needs-me".into()],
        })
    }

    /// Leaves out of the command's JSON what this tool is not about.
    pub fn shorten(&self, mut document: Value) -> Value {
        if let Some(Value::Array(results)) = document.get_mut("results").map(Value::take) {
            let Some(mut result) = results.into_iter().next() else {
                return json!({"reasons": ["Nothing to review. For commits, give `work`: `committed`."]});
            };
            result["untracked"] = document["untracked"].take();
            return result;
        }
        if let Self::Findings(_) = self {
            let all = document["findings"].as_array().into_iter().flatten();
            let open = Value::from_iter(all.filter(|it| it["state"] == "open").cloned());
            let [subject, head, state] = ["subject", "head", "state"].map(|key| &document[key]);
            return json!({"subject": subject, "head": head, "state": state, "findings": open});
        }
        document
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn command(name: &str, arguments: Value) -> Result<String, String> {
        let call = Call::parse(name, arguments.as_object().unwrap().clone())?;
        Ok(call.command(&mut None)?.join(" "))
    }

    #[test]
    fn no_argument_becomes_a_flag() {
        let dispute = json!({"target": "--repo=x", "finding": "--policy=y", "reason": "--z"});
        assert_eq!(
            command("dispute", dispute).unwrap(),
            "dispute --reason=--z -- --repo=x --policy=y"
        );
        assert_eq!(
            command("status", json!({"target": 7, "wait": 5})).unwrap(),
            "status --wait=5s -- 7"
        );
        assert_eq!(
            command("review", json!({"base": "--sarif=x"})).unwrap(),
            "review --base=--sarif=x"
        );
        assert!(command("review", json!({"policy": "x"})).unwrap_err().contains("unknown field"));
        assert!(
            command("dispute", json!({"finding": "F1", "reason": "No"}))
                .unwrap_err()
                .contains("`review` first")
        );
    }
}
