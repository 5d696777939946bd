//! The workflow that `init` writes for Gitea and Forgejo, and what `doctor` warns of in it.

use crate::domain::doctor::Check;
use crate::domain::fault::{Code, Fault, Result};
use crate::forge::ci_files::{CiFile, CiReport, warning};
use crate::forge::setup::{COMMIT_STEP, Setup, SetupRequest, Workflow};

/// Forgejo reads workflows from the first of these that exists. Gitea does not know the first.
pub const FOLDERS: [&str; 3] = [".forgejo/workflows/", ".gitea/workflows/", ".github/workflows/"];
/// How the example names the action's repository.
const PLACEHOLDER: &str = "https://HOST/OWNER/REPO";

pub fn setup(request: &SetupRequest<'_>) -> Result<Setup> {
    if request.hardened {
        return Err(Fault::new(
            Code::InvalidInput,
            "Gitea and Forgejo cannot keep secrets from a branch's workflow",
            "leave out --hardened, and run from a second repository as docs/gitea.md describes",
        ));
    }
    // A new folder must not hide the workflows in another. Both servers read `.gitea`.
    let folder = FOLDERS.iter().find(|it| request.root.join(it).is_dir()).unwrap_or(&FOLDERS[1]);
    let path = format!("{folder}rallygate.yml");
    let text = include_str!("../../../examples/gitea/rallygate.yml")
        .replace(PLACEHOLDER, &request.from.url())
        .replace("@COMMIT", &format!("@{}", request.from.git_ref))
        .replace(".gitea/workflows/rallygate.yml", &path);
    let steps = vec![
        "Give a bot user write access, and make it a token with the scopes write:repository, \
         write:issue, read:user and read:organization."
            .into(),
        format!("Under Settings > Actions > Secrets, add it as RALLYGATE_TOKEN, and {}.", request.keys),
        "Check that Actions are enabled, and that `runs-on` in the workflow names one of your runners."
            .into(),
        COMMIT_STEP.into(),
        "Under Settings > Branches, protect the default branch, enable status checks, and add \
         the pattern `rallygate`."
            .into(),
    ];
    Ok(Setup { workflows: vec![Workflow::own(path, text)], branch: None, steps })
}

/// `files` are all those in [`FOLDERS`].
pub fn examine(files: Vec<CiFile>, is_forgejo: bool, has_actions: bool) -> CiReport {
    let known = if is_forgejo { &FOLDERS[..] } else { &FOLDERS[1..] };
    let is_in_use = |folder: &&&str| files.iter().any(|file| file.path.starts_with(**folder));
    let folder = known.iter().find(is_in_use).unwrap_or(&known[0]);
    let ours = files.iter().filter(|file| file.mentions_rallygate());
    let (read, ignored): (Vec<_>, Vec<_>) = ours.partition(|file| file.path.starts_with(folder));

    let mut checks: Vec<Check> = read.iter().flat_map(|file| file.moving_actions()).collect();
    if read.is_empty() {
        checks.extend(ignored.iter().map(|file| {
            warning(
                format!("this server reads only {folder}, so {} never runs", file.path),
                format!("move it to {folder}"),
            )
        }));
    }
    for file in &read {
        let is_short = |action: &&str| action.contains("rallygate") && !action.contains("://");
        checks.extend(file.values("uses").filter(is_short).map(|action| {
            warning(
                format!("{} leaves it to the server where `{action}` is looked up", file.path),
                "write the action's whole URL, from https://",
            )
        }));
    }
    if !read.is_empty() && !has_actions {
        let fix = "enable Actions in its settings, and register a runner if the server has none";
        checks.push(warning("Actions are off in this repository", fix));
    }
    CiReport { workflows: read.iter().map(|file| file.path.clone()).collect(), checks }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_workflow_counts_only_in_the_folder_that_the_server_reads() {
        let pinned = format!("- uses: https://git.test/acme/rallygate@{}", "a".repeat(40));
        let examined = |text: &str, is_forgejo, has_actions| {
            let files = [(".forgejo/workflows/test.yml", ""), (".gitea/workflows/gate.yml", text)];
            let files = files.map(|(path, text)| CiFile { path: path.into(), text: text.into() });
            let report = examine(files.into(), is_forgejo, has_actions);
            (
                report.workflows.len(),
                String::from_iter(report.checks.into_iter().map(|it| it.message)),
            )
        };

        assert_eq!(examined(&pinned, false, true), (1, String::new()));
        let never =
            "this server reads only .forgejo/workflows/, so .gitea/workflows/gate.yml never runs";
        assert_eq!(examined(&pinned, true, true), (0, never.into()));
        assert!(examined(&pinned, false, false).1.starts_with("Actions are off"));
        let short = pinned.replace("https://git.test/", "");
        assert!(examined(&short, false, true).1.contains("leaves it to the server"));
    }
}
