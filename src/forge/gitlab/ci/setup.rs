//! The files that `init` writes for GitLab, from the shipped examples.

use super::config::{Config, FILE};
use super::side_effects::{Branches, side_effects};
use crate::domain::fault::{Code, Fault, Result};
use crate::domain::text;
use crate::forge::setup::{COMMIT_STEP, InstallSource, Setup, SetupRequest, Workflow};

const SWEEP_BRANCH: &str = "rallygate-sweep";
/// How the examples name the jobs' file and their image.
const INCLUDE_PLACEHOLDER: &str = "remote: https://HOST/OWNER/REPO/raw/COMMIT/.gitlab-ci.yml";
const IMAGE_PLACEHOLDER: &str = "image: REGISTRY/IMAGE";
/// Where the examples go on from rallygate's jobs to the `workflow` rules, and then to a project's own.
const RULES_START: &str = "\n# GitLab counts only";
const JOBS_START: &str = "\ntest:\n";

pub fn setup(request: &SetupRequest<'_>) -> Result<Setup> {
    let (example, protection) = if request.hardened {
        (
            include_str!("../../../../examples/gitlab/hardened.gitlab-ci.yml"),
            "Mask and protect them, in the environment scope `rallygate`.",
        )
    } else {
        (
            include_str!("../../../../examples/gitlab/simple.gitlab-ci.yml"),
            "Mask them, and clear \"Protect variable\".",
        )
    };
    let image = image(request)?;
    let ours = before(example, JOBS_START).replace(INCLUDE_PLACEHOLDER, &include(request));
    let with_inputs =
        |more: &str| ours.replace(IMAGE_PLACEHOLDER, &format!("image: {image}{more}"));
    let mut steps = Vec::new();
    let existing = existing_file(request).transpose().unwrap_or_else(|error| {
        steps.push(format!("Check {FILE}, whose stages and jobs could not be read: {error}."));
        None
    });
    let stages = existing.as_ref().and_then(Config::stages).filter(|it| !it.contains(&"test"));
    // In the last stage, the job holds up no other.
    let stage = stages.and_then(|stages| Some(format!("\n      stage: {:?}", stages.last()?)));
    let text = with_inputs(&stage.unwrap_or_default());

    steps.extend(existing.map(|it| changes_to_jobs(it, &text)).unwrap_or_default());
    if request.image.is_none() {
        steps.push(format!(
            "Check that the image {image} exists: a release publishes it. Otherwise build \
             rallygate's Dockerfile, and push it under that name or give --image."
        ));
    }
    steps.extend([
        format!(
            "Under Settings > CI/CD > Variables, add RALLYGATE_TOKEN (scope `api`, role \
             Developer), and {}. {protection}",
            request.keys
        ),
        COMMIT_STEP.into(),
        format!("Run `git push origin {SWEEP_BRANCH}`, and protect that branch."),
        "Under Settings > Merge requests, tick \"Pipelines must succeed\".".into(),
        format!(
            "Add a pipeline schedule on `{SWEEP_BRANCH}`, such as `17 */6 * * *`, and the webhook \
             that docs/gitlab.md describes."
        ),
    ]);
    if request.hardened {
        steps.push(
            "Take the other steps at the top of examples/gitlab/hardened.gitlab-ci.yml.".into(),
        );
    }
    let sweep = with_inputs("");
    let jobs =
        before(&sweep, RULES_START).split_inclusive('\n').skip_while(|it| it.starts_with('#'));
    let heading =
        "# rallygate's sweeps run on this branch, apart from the project's own pipelines.\n";
    let sweep = Workflow::own(FILE, String::from_iter([heading].into_iter().chain(jobs)));
    let workflows = vec![Workflow { path: FILE.into(), text, is_shared: true }];
    Ok(Setup { workflows, branch: Some((SWEEP_BRANCH, sweep)), steps })
}

fn before<'a>(text: &'a str, mark: &str) -> &'a str {
    text.split_once(mark).map_or(text, |(start, _)| start)
}

fn existing_file(request: &SetupRequest<'_>) -> Option<Result<Config, yaml_serde::Error>> {
    let bytes = std::fs::read(request.root.join(FILE)).ok()?;
    Some(Config::parse(&text::decode(&bytes)))
}

/// A step for each way in which the project's jobs would run differently once `ours` is merged in.
fn changes_to_jobs(mut config: Config, ours: &str) -> Vec<String> {
    let mut steps = Vec::new();
    if !config.get("workflow")["rules"].is_null() {
        steps.push("Keep your own `workflow` rules in place of ours.".into());
    }
    if let Ok(ours) = Config::parse(ours) {
        config.include(ours);
    }
    let branches = Branches { default: "main", all: Vec::new(), protected: Vec::new() };
    steps.extend(
        side_effects(&config, &branches, false)
            .into_iter()
            .filter_map(|check| Some(format!("Mind that {}: {}.", check.message, check.fix?))),
    );
    steps
}

fn include(request: &SetupRequest<'_>) -> String {
    let InstallSource { server, path, git_ref } = request.from;
    if request.server == Some(server) {
        format!("project: {path}\n    ref: \"{git_ref}\"\n    file: /{FILE}")
    } else if server == InstallSource::GITHUB {
        format!("remote: https://raw.githubusercontent.com/{path}/{git_ref}/{FILE}")
    } else if server.contains("://gitlab.") {
        format!("remote: {server}/{path}/-/raw/{git_ref}/{FILE}")
    } else {
        format!("remote: {server}/{path}/raw/{git_ref}/{FILE}")
    }
}

/// The image that the user named, or else the one in the source's own registry.
fn image(request: &SetupRequest<'_>) -> Result<String> {
    let invalid = |message: String| {
        let hint = "build rallygate's Dockerfile, push it, and give --image REGISTRY/NAME:TAG";
        Err(Fault::new(Code::InvalidInput, message, hint))
    };
    let InstallSource { server, path, git_ref } = request.from;
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/:@$".contains(c);
    let registry = match request.image {
        Some(image)
            if image.chars().all(is_plain)
                && image.ends_with(char::is_alphanumeric)
                && !image.starts_with('@') =>
        {
            return Ok(image.into());
        }
        Some(_) => return invalid("--image is not the name of an image".into()),
        None if server == InstallSource::GITHUB => "ghcr.io",
        None if request.server == Some(server) => "$CI_REGISTRY",
        None => return invalid(format!("the registry of {} is not known", request.from.url())),
    };
    Ok(format!("{registry}/{}:{}", path.to_lowercase(), git_ref.replace('/', "-")))
}
