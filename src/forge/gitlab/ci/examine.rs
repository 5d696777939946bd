//! Checks how a project includes rallygate's jobs, for `doctor`.

use globset::Glob;
use yaml_serde::Value;

use super::config::{Config, FILE};
use super::pipeline::scalar;
use super::side_effects::{Branches, side_effects};
use crate::domain::doctor::Check;
use crate::domain::fault::Result;
use crate::domain::ids::Oid;
use crate::forge::ci_files::{CiReport, CiSetup, moving_ref, warning};

/// The ways to include a file from outside the repository.
const OUTSIDE: [&str; 4] = ["remote", "project", "component", "template"];

pub async fn examine(setup: &CiSetup<'_>, branches: &Branches<'_>) -> Result<CiReport> {
    let mut unread = setup.read(|path| path == FILE).await?;
    let (mut seen, mut workflows) = (vec![FILE.to_owned()], Vec::new());
    let mut whole: Option<Config> = None;
    while let Some(file) = unread.pop() {
        workflows.extend(file.mentions_rallygate().then(|| file.path.clone()));
        let config = match Config::parse(&file.text) {
            Ok(config) => config,
            Err(error) => {
                let message = format!("cannot tell which jobs run: {}: {error}", file.path);
                return Ok(CiReport {
                    workflows,
                    checks: vec![Check::unchecked("workflow", message)],
                });
            }
        };
        let patterns = config.includes.iter().filter_map(|entry| entry["local"].as_str());
        let globs = patterns.filter_map(|pattern| Glob::new(pattern.trim_start_matches('/')).ok());
        let globs: Vec<_> = globs.map(|glob| glob.compile_matcher()).collect();
        let is_new = |path: &str| {
            globs.iter().any(|it| it.is_match(path)) && !seen.iter().any(|it| it == path)
        };
        let included = if globs.is_empty() { Vec::new() } else { setup.read(is_new).await? };
        seen.extend(included.iter().map(|file| file.path.clone()));
        unread.extend(included);
        match &mut whole {
            Some(whole) => whole.include(config),
            None => whole = Some(config),
        }
    }
    Ok(CiReport { workflows, checks: whole.map(|it| checks(&it, branches)).unwrap_or_default() })
}

fn location(include: &Value) -> Option<&str> {
    OUTSIDE.iter().chain(&["local"]).find_map(|kind| include[*kind].as_str())
}

fn is_ours(include: &Value) -> bool {
    location(include).is_some_and(|it| it.contains("rallygate"))
        || !include["inputs"]["sweep_branch"].is_null()
}

pub(super) fn checks(config: &Config, branches: &Branches<'_>) -> Vec<Check> {
    let Some(ours) = config.includes.iter().find(|it| is_ours(it)) else { return Vec::new() };
    let input = |name: &str| scalar(&ours["inputs"][name]).filter(|value| !value.is_empty());
    let mut checks = of_source(ours);
    checks.extend(of_image(input("image").as_deref()));

    let stage = input("stage").unwrap_or_else(|| "test".into());
    if let Some(stages) = config.stages().filter(|stages| !stages.contains(&&*stage)) {
        let fix = format!("give the include the input `stage`, with one of {}", stages.join(", "));
        checks.push(warning(format!("there is no stage `{stage}`, so GitLab refuses {FILE}"), fix));
    }
    let sweep_branch = input("sweep_branch").filter(|name| name != branches.default);
    if let Some(name) = sweep_branch.as_deref().filter(|name| !branches.all.contains(name)) {
        let message = format!("sweeps run on `{name}`, and there is no such branch");
        checks.push(warning(message, format!("run `rallygate init`, and push `{name}`")));
    }
    let has_tags = |job: &str| !config.get(job)["tags"].is_null();
    if input("hardened").as_deref() == Some("true")
        && !has_tags("rallygate-review")
        && !has_tags("rallygate-sweep")
    {
        checks.push(warning(
            "`rallygate-review` waits for a sweep, which cannot start while such jobs fill every runner",
            "unless you have runners to spare, give `rallygate-sweep` the `tags` of a runner of its own",
        ));
    }
    checks.extend(side_effects(config, branches, sweep_branch.is_none()));

    let is_unread = |it: &&Value| !is_ours(it) && OUTSIDE.iter().any(|kind| !it[*kind].is_null());
    let unread: Vec<&str> = config.includes.iter().filter(is_unread).filter_map(location).collect();
    if !unread.is_empty() {
        let message = format!(
            "cannot tell whether the jobs of {} run in merge-request pipelines: they are not in this repository",
            unread.join(", ")
        );
        checks.push(Check::unchecked("workflow", message));
    }
    checks
}

fn of_source(include: &Value) -> Vec<Check> {
    let mut checks = Vec::new();
    if let Some(url) = include["remote"].as_str() {
        // Only the segments that could be the ref are known, as a ref may hold a slash.
        let git_ref = url.rsplit('/').nth(1).unwrap_or_default();
        checks.extend(moving_ref(FILE, url, git_ref).filter(|_| include["integrity"].is_null()));
        checks.push(warning(
            "every pipeline downloads rallygate's jobs from another server, and fails if that refuses",
            "mirror rallygate to this GitLab, and give that copy's URL to `rallygate init --from`",
        ));
    } else if let Some(project) = include["project"].as_str() {
        let git_ref = scalar(&include["ref"]).unwrap_or_else(|| "HEAD".into());
        checks.extend(moving_ref(FILE, project, &git_ref));
    }
    checks
}

fn of_image(image: Option<&str>) -> Option<Check> {
    let Some(image) = image else {
        return Some(warning(
            "the include names no image, so the jobs use `rallygate` from this project's own registry",
            "unless you push one there or use a shell runner, give the include the input `image`",
        ));
    };
    let tag = image.rsplit_once(':').map(|(_, tag)| tag.to_owned());
    let is_pinned = image.contains("@sha256:") || tag.is_some_and(|tag| Oid::try_from(tag).is_ok());
    (!is_pinned).then(|| {
        warning(
            format!("the image `{image}` can be replaced, and gets your keys"),
            "name it by its digest, as in IMAGE@sha256:DIGEST",
        )
    })
}
