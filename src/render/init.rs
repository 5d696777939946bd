//! What `init` says that it did, and what is left to do.

use super::list;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    GitHub { hardened: bool },
    GitLab { hardened: bool },
    Gitea,
    Local,
}

/// `found` and `missing` name the providers' variables.
pub fn steps(setup: Setup, found: &[String], missing: &[String]) -> Vec<String> {
    let keys = match found {
        [] => format!("two of {}", list(missing)),
        _ => list(found),
    };
    let push = "Commit these files, and bring them to the default branch.".to_owned();
    let trigger = "Add an hourly pipeline schedule on the default branch, and the webhook that \
                   docs/gitlab.md describes.";
    let pipelines = "Under Settings > Merge requests, tick \"Pipelines must succeed\".";
    let variables = format!(
        "Under Settings > CI/CD > Variables, add RALLYGATE_TOKEN (scope `api`, role Developer), \
         and {keys}."
    );
    let mut steps = match setup {
        Setup::GitHub { hardened: false } => vec![
            format!("Under Settings > Secrets and variables > Actions, add {keys}."),
            push,
            "Under Settings > Rules, require the status check `rallygate` on the default branch."
                .into(),
        ],
        Setup::GitHub { hardened: true } => vec![
            "Create and install a GitHub App that may write contents, pull requests and commit \
             statuses, and read issues."
                .into(),
            format!(
                "Create the environment `rallygate`, limited by name to the default branch. Give \
                 it the secrets RALLYGATE_APP_ID and RALLYGATE_APP_KEY, and {keys}."
            ),
            push,
            "Under Settings > Rules, require the status check `rallygate` on the default branch, \
             with the App as its source."
                .into(),
            "In a second ruleset, let only the App create, update or delete `rallygate/*`.".into(),
        ],
        Setup::GitLab { hardened: false } => vec![
            format!("{variables} Mask them, and clear \"Protect variable\"."),
            push,
            pipelines.into(),
            trigger.into(),
        ],
        Setup::GitLab { hardened: true } => vec![
            format!("{variables} Mask and protect them, in the environment scope `rallygate`."),
            push,
            pipelines.into(),
            trigger.into(),
            "Take the other steps at the top of examples/gitlab/hardened.gitlab-ci.yml.".into(),
        ],
        Setup::Gitea => vec![
            "Give a bot user write access, and make it a token with the scopes write:repository, \
             write:issue, read:user and read:organization."
                .into(),
            format!("Under Settings > Actions > Secrets, add it as RALLYGATE_TOKEN, and {keys}."),
            push,
            "Under Settings > Branches, protect the default branch, enable status checks, and add \
             the pattern `rallygate`."
                .into(),
        ],
        Setup::Local => {
            let set = found.is_empty().then(|| format!("Set {keys}, or log in to agent CLIs."));
            set.into_iter().chain(["Commit the policy on the default branch.".into()]).collect()
        }
    };
    steps.push(match setup {
        Setup::Local => "Run `rallygate doctor`, then `rallygate run` on a branch.".into(),
        _ => "Run `rallygate doctor`, with the keys and a token in RALLYGATE_TOKEN.".into(),
    });
    steps
}

pub fn merge_into(name: &str, example: &str) -> String {
    let lines = example.lines().skip_while(|line| line.starts_with('#'));
    format!("Merge this into {name}:\n\n{}\n", lines.collect::<Vec<_>>().join("\n").trim_end())
}

pub fn differs(name: &str) -> String {
    format!("{name} is not the hardened one. To get that, remove it and run this again.")
}

pub fn report(
    forge: &str,
    keys: &[String],
    written: &[&str],
    kept: &[&str],
    steps: &[String],
) -> String {
    let keys = if keys.is_empty() { "none is set".into() } else { list(keys) };
    let mut text = format!("forge: {forge}\nkeys:  {keys}\n\n");
    text.extend(written.iter().map(|name| format!("wrote {name}\n")));
    text.extend(kept.iter().map(|name| format!("kept  {name}, which exists\n")));
    text += "\nNext:\n";
    for (number, step) in (1..).zip(steps) {
        text += &format!("{number}. {}\n", step.replace('\n', "\n   ").replace("   \n", "\n"));
    }
    text
}
