//! The workflows that `init` writes for GitHub, and what `doctor` warns of in them.

use crate::domain::doctor::Check;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::ci_files::{CiFile, warning};
use crate::forge::setup::{COMMIT_STEP, InstallSource, Setup, SetupRequest, Workflow};

pub const FOLDER: &str = ".github/workflows/";
/// How the examples name the action.
const PLACEHOLDER: &str = "YOUR_OWNER/YOUR_REPO@COMMIT";
/// Starts the lines of the examples that only a repository with `merge.on_pass` needs.
const FOR_MERGING: &str = "#merge ";

pub fn setup(request: &SetupRequest<'_>) -> Result<Setup> {
    let (from, keys) = (request.from, request.keys);
    let is_reachable = from.server == InstallSource::GITHUB
        || request.server.is_none_or(|server| server == from.server);
    if !is_reachable || from.path.split('/').count() != 2 {
        return Err(Fault::new(
            Code::InvalidInput,
            format!("GitHub cannot run an action from {}", from.url()),
            "push a copy of rallygate to GitHub, and name it with --from OWNER/REPO@COMMIT",
        ));
    }
    let gate = |example: &str| {
        let text = example.replace(PLACEHOLDER, &format!("{}@{}", from.path, from.git_ref));
        let text = if request.merges { with_merge_triggers(&text) } else { text };
        Workflow::own(format!("{FOLDER}rallygate.yml"), text)
    };
    if !request.hardened {
        let steps = vec![
            format!("Under Settings > Secrets and variables > Actions, add {keys}."),
            COMMIT_STEP.into(),
            "Under Settings > Rules, require the status check `rallygate` on the default branch."
                .into(),
        ];
        let workflows = vec![gate(include_str!("../../../examples/github/rallygate.yml"))];
        return Ok(Setup { workflows, branch: None, steps });
    }
    let relay = include_str!("../../../examples/github/hardened/rallygate-relay.yml");
    let workflows = vec![
        gate(include_str!("../../../examples/github/hardened/rallygate.yml")),
        Workflow::own(format!("{FOLDER}rallygate-relay.yml"), relay),
    ];
    let steps = vec![
        "Create and install a GitHub App that may write contents, pull requests, issues and \
         commit statuses, and read checks, actions and members."
            .into(),
        format!(
            "Create the environment `rallygate`, limited by name to the default branch. Give \
             it the secrets RALLYGATE_APP_ID and RALLYGATE_APP_KEY, and {keys}."
        ),
        COMMIT_STEP.into(),
        "Under Settings > Rules, require the status check `rallygate` on the default branch, \
         with the App as its source."
            .into(),
        "In a second ruleset, let only the App create, update or delete `rallygate/*`.".into(),
    ];
    Ok(Setup { workflows, branch: None, steps })
}

/// Switches the marked lines on, and drops the comment that says to.
fn with_merge_triggers(workflow: &str) -> String {
    let lines = workflow.split_inclusive('\n').filter(|line| !line.contains("`#merge`"));
    lines.map(|line| line.replacen(FOR_MERGING, "", 1)).collect()
}

/// `workflows` are those that mention rallygate. `merges` is the policy's `merge.on_pass`.
pub fn examine(workflows: &[CiFile], merges: bool, is_workflow_token: bool) -> Vec<Check> {
    let mut checks: Vec<Check> = workflows.iter().flat_map(CiFile::moving_actions).collect();
    let is_hourly = |cron: &str| cron.split_whitespace().nth(1) == Some("*");
    checks.extend(workflows.iter().filter(|it| it.values("cron").any(is_hourly)).map(|file| {
        warning(
            format!(
                "{} starts at least 720 jobs a month, which a private repository pays for",
                file.path
            ),
            "sweep less often, as with `17 */6 * * *`",
        )
    }));
    let has = |keys: &[&str]| workflows.iter().any(|it| keys.iter().any(|key| it.has_key(key)));
    let has_other_token = has(&["app-id", "token", "RALLYGATE_APP_ID", "RALLYGATE_TOKEN"]);
    if merges && (is_workflow_token || !(workflows.is_empty() || has_other_token)) {
        checks.push(Check::warning(
            "merge",
            "a merge with GITHUB_TOKEN starts no workflow, so nothing is deployed or released. That \
             token also joins no merge queue, and may be refused a change to .github/workflows",
            "give the action a GitHub App in `app-id` and `app-key`, or a bot user's `token`",
        ));
    }
    if merges && !workflows.is_empty() && !has(&["check_suite"]) {
        checks.push(Check::warning(
            "merge",
            "no job starts when another check ends, so a merge waits for the next sweep",
            "in the workflow, remove `#merge ` from the lines that start with it",
        ));
    }
    checks
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(hardened: bool, merges: bool) -> Vec<CiFile> {
        let (server, path) = (InstallSource::GITHUB.into(), "acme/gate".into());
        let from = &InstallSource { server, path, git_ref: "a".repeat(40) };
        let (root, server, image, keys) = (".".as_ref(), None, None, "");
        let request = SetupRequest { hardened, merges, root, server, from, image, keys };
        let workflows = setup(&request).unwrap().workflows.into_iter();
        workflows.map(|it| CiFile { path: it.path, text: it.text }).collect()
    }

    #[test]
    fn what_init_writes_gets_a_warning_only_where_it_would_fall_short() {
        let said = |workflows: &[CiFile], merges| -> Vec<String> {
            examine(workflows, merges, false).iter().map(|it| it.message[..20].into()).collect()
        };
        let (token, triggers) = ("a merge with GITHUB_", "no job starts when a");

        assert!(said(&written(false, false), false).is_empty());
        assert!(said(&written(true, true), true).is_empty());
        assert_eq!(said(&written(false, true), true), [token]);
        assert_eq!(said(&written(true, false), true), [triggers]);

        let mut hourly = written(false, false);
        hourly[0].text = hourly[0].text.replace("*/6", "*");
        assert!(examine(&hourly, false, false)[0].message.contains("720 jobs"));
    }

    #[test]
    fn with_merging_the_workflows_are_still_yaml_and_listen_to_other_checks() {
        for hardened in [false, true] {
            let text = &written(hardened, true)[0].text;
            let triggers = &yaml_serde::from_str::<yaml_serde::Value>(text).unwrap()["on"];

            assert!(triggers["check_suite"].is_mapping() && !text.contains("#merge"));
            assert!(
                triggers["workflow_run"]["workflows"].as_sequence().unwrap().contains(&"**".into())
            );
        }
    }
}
