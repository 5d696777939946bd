//! The tables `[fix]` and `[merge]`, and the flags that add to them.

use crate::domain::ids::AgentName;
use crate::domain::merge::Method;
use crate::domain::path::RepoPath;
use crate::policy::{Overrides, Policy};

/// Eleven lines, so that what follows starts on line 12.
const START: &str = "[agents.a]\napi = \"openai\"\nmodel = \"m\"\nkey_env = \"HOUSE_KEY\"\n\
    [agents.lint]\ncommand = [\"x\"]\noutput = \"sarif\"\n\
    [targets.hook]\nkind = \"webhook\"\nurl_env = \"HOOK_URL\"\nsecret_env = \"HOOK_SIGN\"\n";

fn parse(rest: &str) -> Result<Policy, String> {
    Policy::parse("p", format!("{START}{rest}").as_bytes()).map_err(|fault| fault.message)
}

#[test]
fn each_mistake_in_fix_or_merge_names_its_line() {
    for (text, expected) in [
        ("[fix]\nagent = \"b\"", "no agent is named `b`"),
        ("[fix]\nagent = \"lint\"", "`lint` prints SARIF"),
        (
            "[fix]\nagent = \"b\"\n[agents.b]\napi = \"openai\"\nmodel = \"m\"\ntools = false",
            "`b` has `tools = false`",
        ),
        ("[fix]\nwhen = \"always\"", "nobody is named to fix"),
        ("[fix]\nmax_rallies = 0", "`max_rallies` is 0"),
        ("[fix]\nlabel = \"a,b\"", "a label needs a name"),
        ("[fix]\nchecks = [[]]", "a check needs a program"),
        ("[fix]\nprotect = [\"!a\"]", "`!a` is not a supported pattern"),
        ("[fix]\nenv = [\"GITEA_TOKEN\"]", "`GITEA_TOKEN` cannot be passed"),
        ("[fix]\nenv = [\"CI\", \" HOUSE_KEY\"]", "`HOUSE_KEY` holds the key of agent `a`"),
        ("[fix]\nenv = [\"HOOK_URL\"]", "`HOOK_URL` holds a secret of target `hook`"),
        ("[fix]\nenv = [\"HOOK_SIGN\"]", "`HOOK_SIGN` holds a secret of target `hook`"),
        ("[merge]\nmethod = \"ff\"", "unknown value `ff`"),
        ("[merge]\nonpass = true", "unknown key `onpass`"),
    ] {
        let said = parse(text).unwrap_err();
        assert!(said.contains(&format!("line 13: {expected}")), "{text}\ngave: {said}");
    }
}

#[test]
fn nothing_is_fixed_or_merged_unasked() {
    let Policy { fix, merge, .. } = parse("[fix]\nagent = \"a\"").unwrap();

    assert_eq!((fix.always, fix.max_rallies, fix.retries, &*fix.label), (false, 3, 2, "rally"));
    assert_eq!((merge.on_pass, merge.method), (false, Method::Squash));
}

#[test]
fn protect_adds_to_the_built_in_paths_in_any_letter_case() {
    let protected = parse("[fix]\nprotect = [\"/deploy\"]").unwrap().fix.protected;
    let is_protected = |path| protected.matches(&RepoPath::parse(path));

    for path in ["deploy/a", ".Rallygate.toml", ".github/workflows/ci.yml", "docs/CODEOWNERS"] {
        assert!(is_protected(path), "{path}");
    }
    assert!(!is_protected("src/deploy/a") && !is_protected(".github/README.md"));
}

#[test]
fn each_flag_makes_a_sweep_look_again() {
    let (policy, none) = (parse("[fix]\nagent = \"a\"").unwrap(), Overrides::default);
    for flag in [
        Overrides { fix: true, ..none() },
        Overrides { merge: true, ..none() },
        Overrides { max_rallies: Some(5), ..none() },
        Overrides { reviewers: vec![AgentName::new("lint")], ..none() },
    ] {
        assert_ne!(policy.clone().with(&flag).unwrap().flags(), policy.flags(), "{flag:?}");
    }
}
