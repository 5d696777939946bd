//! What `doctor` says of projects as people write them.

use super::config::Config;
use super::examine::checks;
use super::side_effects::Branches;

const SHIPPED: &str = include_str!("../../../../examples/gitlab/simple.gitlab-ci.yml");
const COMMIT: &str = "0123456789012345678901234567890123456789";

/// The messages for a project with these lines, beside the shipped example as `init` pins it.
fn said(own: &str) -> Vec<String> {
    let source = format!("project: acme/gate\n    ref: '{COMMIT}'");
    let (ours, _) = SHIPPED.split_once("\ntest:").unwrap();
    let ours = ours.replace("remote: https://HOST/OWNER/REPO/raw/COMMIT/.gitlab-ci.yml", &source);
    let mut config = Config::parse(own).unwrap();
    config.include(Config::parse(&ours.replace("IMAGE", &format!("gate:{COMMIT}"))).unwrap());
    let all = vec!["main", "develop", "staging", "rallygate-sweep"];
    let branches = Branches { default: "main", all, protected: vec!["main", "develop"] };
    checks(&config, &branches).into_iter().map(|check| check.message).collect()
}

#[test]
fn jobs_that_run_as_before_get_no_warning() {
    let project = r#"
        .on-develop: { rules: [{ if: $CI_COMMIT_BRANCH == $STAGING }] }
        variables: { STAGING: { value: develop } }
        test: { script: make }
        lint: { only: [branches, merge_requests] }
        deploy: { extends: .on-develop }
        nightly: { only: [schedules] }
        release: { rules: [{ if: $CI_COMMIT_TAG }] }
    "#;
    assert_eq!(said(project), [""; 0]);
}

#[test]
fn a_job_for_branches_alone_is_named_however_it_is_written() {
    for job in [
        "{ only: [branches] }",
        "{ only: { refs: [/.*/] } }",
        "{ except: [merge_requests] }",
        "{ only: { variables: [$CI_COMMIT_BRANCH] } }",
        "{ rules: [{ if: $CI_PIPELINE_SOURCE == \"push\" }] }",
        "{ rules: [{ if: $CI_MERGE_REQUEST_IID, when: never }, { when: always }] }",
        "{ extends: [.branch] }",
        "{ <<: *branch }",
        "{ rules: [!reference [.branch, rules]] }",
    ] {
        let project = format!(".branch: &branch {{ rules: [if: $CI_COMMIT_BRANCH] }}\nunit: {job}");
        let expected = "a merge waits only for the merge-request pipeline, which leaves out `unit`";
        assert_eq!(said(&project), [expected], "{job}");
    }
}

#[test]
fn each_other_difference_is_named() {
    let narrow =
        "workflow: { rules: [if: $CI_MERGE_REQUEST_IID, if: $CI_COMMIT_BRANCH == 'main'] }";
    let pinned = format!("project: acme/rallygate, ref: '{COMMIT}'");
    let with = |inputs: &str| format!("include: [{{ {pinned}, inputs: {{ {inputs} }} }}]");
    for (project, expected) in [
        (
            "deploy: { only: [staging] }".into(),
            "drop `deploy` on a push to `staging` while that has",
        ),
        (
            format!("{narrow}\ndeploy: {{ only: [develop] }}"),
            "drop `deploy` on a push to `develop`",
        ),
        (format!("{narrow}\nrelease: {{ only: [tags] }}"), "drop `release` on a tag"),
        ("release: { except: [branches] }".into(), "start `release` for merge requests"),
        ("workflow: { rules: [if: $CI_COMMIT_BRANCH] }".into(), "no merge-request pipeline"),
        ("workflow: { rules: null }\nunit: {}".into(), "leaves out `unit`"),
        ("include: { template: Jobs/SAST.gitlab-ci.yml }".into(), "the scans of `Jobs/SAST"),
        (
            "include: https://ci.test/jobs.yml".into(),
            "whether the jobs of https://ci.test/jobs.yml",
        ),
        ("stages: [build, ship]".into(), "there is no stage `test`"),
        ("unit: { rules: [if: $A = 1] }".into(), "cannot evaluate `$A = 1`"),
        (with("") + "\nnightly: { only: [schedules] }", "its artifacts, and starts `nightly`"),
        (with(""), "names no image"),
        (with("image: 'gate:1'"), "the image `gate:1` can be replaced"),
        (with("sweep_branch: gone"), "sweeps run on `gone`, and there is no such branch"),
        (with("hardened: true"), "fill every runner"),
        ("include: https://git.test/a/rallygate/main/.gitlab-ci.yml".into(), "at `main`"),
        ("include: { project: acme/rallygate }".into(), "at `HEAD`"),
    ] {
        let said = said(&project);
        assert!(said.iter().any(|it| it.contains(expected)), "{project}\ngave {said:?}");
    }
}

#[test]
fn a_file_that_refers_to_itself_is_read_to_an_end() {
    let project = "a: { extends: b }\nb: { extends: a }\nc: { rules: !reference [c, rules] }";
    assert_eq!(said(project), [""; 0]);
}
