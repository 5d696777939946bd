//! What a policy file means, and how its mistakes are named.

use std::time::Duration;

use super::*;
use crate::domain::ids::Login;
use crate::domain::path::RepoPath;

const AGENT: &str = "[agents.a]\napi = \"openai\"\nmodel = \"m\"\n";

fn parse(text: &str) -> Policy {
    Policy::parse(FILE_NAME, text.as_bytes()).unwrap()
}

fn refusal(text: &str) -> String {
    let fault = Policy::parse("p", text.as_bytes()).unwrap_err();
    format!("{} | {}", fault.message, fault.hint)
}

#[test]
fn each_mistake_names_its_line_and_the_way_out() {
    let with_agent = |rest: &str| format!("{AGENT}{rest}");
    for (text, expected) in [
        (
            "\n[review]\nrequierd = []".into(),
            "line 3: unknown key `requierd` | did you mean `required`?",
        ),
        (
            "[agents.a]\ncli = \"codex\"\nmodel = \"m\"\npublish = \"self\"\nauthor = \"bot\""
                .into(),
            "line 5: `author` works only for `command` agents | remove it",
        ),
        ("[reveiw]".into(), "line 1: unknown key `reveiw` | did you mean `review`?"),
        (
            "[review]\nblock_on = \"Blocker\"".into(),
            "line 2: unknown value `Blocker` | did you mean `blocker`?",
        ),
        (
            with_agent("[review]\nrequired = [\n\"b\"]"),
            "line 6: no agent is named `b` | correct or remove it. Known here: a",
        ),
        (
            "[review]\npaths = []".into(),
            "unknown key `paths` | correct or remove it. Known here: req",
        ),
        ("[review]\nblockon = 1".into(), "did you mean `block_on`?"),
        ("[gate]\nbranch = 1".into(), "did you mean `branches`?"),
        (with_agent("[review]\nrequired = []"), "line 5: with no required reviewer"),
        (
            with_agent("[review]\nrequired = [\"a\"]\nbonus = [\"a\"]"),
            "line 6: `a` has a seat already",
        ),
        ("```toml\n".into(), "remove the Markdown fence"),
        ("language\u{a0}= \"en\"".into(), "that line has a no-break or invisible space"),
        (with_agent("context_tokens = \"9000\""), "write a number, true or false without quotes"),
        (with_agent("timeout = 15"), "line 4: `15` is not a length of time"),
        (with_agent("key_env = \"GITHUB_TOKEN\""), "line 4: `GITHUB_TOKEN` cannot be passed"),
        (
            with_agent("key_env = \"sk-live\""),
            "line 4: this is not the name of an environment variable",
        ),
        (with_agent("output = \"sarif\""), "line 4: `output` works only for `command` agents"),
        (with_agent("command = [\"x\"]"), "line 1: agent `a` needs exactly one of"),
        (
            with_agent("[[restrict]]\npaths = [\"s\"]\nallow = [\"opnai\"]"),
            "line 6: no agent's provider is `opnai` | did you mean `openai`?",
        ),
        (
            "[agents.a]\napi = \"openai\"\nmodel = \"/merge\"".into(),
            "line 3: `/merge` cannot be a model's name",
        ),
        ("[review]\nignore = [\"[\"]".into(), "line 2: `[` is not a pattern"),
        ("[roles.r]\nusers = [\"a\"]\npaths = [\"./\"]".into(), "line 3: `./` is not a supported"),
        (
            "[[restrict]]\npaths = [\"a//b\"]\nallow = []".into(),
            "line 2: `a//b` is not a supported",
        ),
        ("[review]\nignore = [\"a\u{200b}\"]".into(), "is not a supported pattern"),
        (
            with_agent("[[review.rules]]\nmin_lines = 9\nrequired = [\"gemini\"]"),
            "line 6: no agent is named `gemini`",
        ),
        (
            "[roles.security]\nusers = [\"a\"]\n[[review.rules]]\nmin_lines = 9\nroles = [\"secruity\"]".into(),
            "line 5: no role is named `secruity` | did you mean `security`?",
        ),
        ("[[review.rules]]\nblock_on = \"nit\"".into(), "does not say when it applies"),
        ("[[review.rules]]\nmin_lines = 9".into(), "line 1: this rule asks for nothing"),
        ("maintainers = []".into(), "line 1: with no maintainer"),
        (with_agent("base_url = \"https://key@example.com\""), "line 4: `base_url` is not a plain"),
        ("[review]\naxes = []".into(), "line 2: `axes` is empty"),
        ("[review]\njudge = 3".into(), "line 2: expected an agent's name, or false"),
    ] {
        let said = refusal(&text);
        assert!(said.contains(expected), "{text}\ngave: {said}");
    }
}

#[test]
fn files_read_the_same_however_an_editor_saved_them() {
    let text = format!("maintainers = [\"@Alice\"]\n{AGENT}timeout = \"1h30m\"");
    let utf16: Vec<u8> =
        format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        utf16,
    ] {
        let policy = Policy::parse(FILE_NAME, &bytes).unwrap();
        assert_eq!(policy.maintainers, Some(vec![Login::new("alice")]));
        assert_eq!(policy.agents[0].timeout, Duration::from_secs(5400));
    }
}

#[test]
fn lengths_of_time_are_read_as_people_write_them() {
    for (text, seconds) in [("15m", 900), ("15 min", 900), ("15 Minutes", 900), ("2d", 172_800)] {
        assert_eq!(duration(text), Ok(Duration::from_secs(seconds)));
    }
    assert!(duration("0s").is_err() && duration("-1m").is_err());
}

#[test]
fn a_vendors_key_is_not_sent_to_a_custom_server_unasked() {
    let key = |text: &str| match parse(text).agents.remove(0).kind {
        AgentKind::Api { key_env, .. } => key_env,
        other => panic!("{other:?}"),
    };
    assert_eq!(key(AGENT).as_deref(), Some("OPENAI_API_KEY"));
    assert_eq!(key(&format!("{AGENT}base_url = \"http://localhost:1/v1\"")), None);
}

#[test]
fn triage_commits_nothing_unless_it_is_told_to() {
    let triage = |rest| parse(&format!("{AGENT}[triage]\nagent = \"a\"\n{rest}")).triage.unwrap();
    assert!(parse(AGENT).triage.is_none() && !triage("").fixes && triage("mode = \"fix\"").fixes);
    let listed = triage("review_bots = [\"Lint[bot]\"]\noperators = [\"@alice\"]");
    assert_eq!(listed.review_bots, [Login::new("lint[bot]")]);
    assert_eq!((listed.operators, listed.security_bots), (vec![Login::new("alice")], Vec::new()));
}

#[test]
fn a_mistake_in_triage_or_a_target_is_named() {
    let linter = "[agents.l]\ncommand = [\"l\"]\noutput = \"sarif\"\n[triage]\nagent = \"l\"";
    for (rest, expected) in [
        ("[triage]\nmode = \"fix\"", "`agent`"),
        ("[triage]\nagent = \"b\"", "line 5: no agent is named `b`"),
        (
            "[triage]\nagent = \"a\"\nmode = \"fixes\"",
            "line 6: unknown value `fixes` | did you mean `fix`?",
        ),
        ("[triage]\nagent = \"a\"\nsecurity_bot = []", "did you mean `security_bots`?"),
        (linter, "line 8: `l` prints SARIF, so it can only review"),
        ("[targets.inbox]\nkind = \"issue\"\nnumber = 1", "line 4: `inbox` is built in"),
        ("[targets.t]\nkind = \"slak\"", "did you mean `slack`?"),
        ("[targets.t]\nkind = \"slack\"", "a Slack target takes `url_env` alone"),
        (
            "[targets.t]\nkind = \"slack\"\nurl = \"https://example.com/k\"",
            "line 6: unknown key `url`",
        ),
        (
            "[targets.t]\nkind = \"slack\"\nurl_env = \"https://example.com/k\"",
            "line 6: this is not the name of",
        ),
        ("[targets.t]\nkind = \"webhook\"\nurl_env = \"U\"", "takes `url_env` and `secret_env`"),
        (
            "[targets.t]\nkind = \"webhook\"\nurl_env = \"U\"\nsecret_env = \"GITHUB_TOKEN\"",
            "line 7: `GITHUB_TOKEN`",
        ),
        (
            "[targets.t]\nkind = \"issue\"\nnumber = 1\nurl_env = \"U\"",
            "an issue takes `number` alone",
        ),
        ("[targets.t]\nkind = \"issue\"\nnumber = 0", "line 6: no issue has the number 0"),
    ] {
        let said = refusal(&format!("{AGENT}{rest}"));
        assert!(said.contains(expected) && !said.contains("example.com"), "{rest}\ngave: {said}");
    }
}

#[test]
fn patterns_match_as_in_gitignore() {
    let ignore = parse("[review]\nignore = [\"*.lock\", \"/dist/\", \"docs/*.svg\"]").ignore;
    let matches = |path| ignore.matches(&RepoPath::parse(path));
    assert!(matches("a/b/Cargo.lock") && matches("dist/a/b.js") && matches("docs/a.svg"));
    assert!(!matches("src/dist/a.js") && !matches("docs/deep/a.svg") && !matches("a.lock.rs"));
}

/// The first text is the repository's own file, and each later one is the base of the one before.
fn combined(texts: &[&str]) -> crate::domain::fault::Result<Policy> {
    let (mut files, mut name) = (PolicyFiles::default(), Some("own".to_owned()));
    for text in texts {
        name = files.add(&name.unwrap(), text.as_bytes())?.map(|base| base.to_string());
    }
    files.combine()
}

#[test]
fn a_file_replaces_its_bases_values_and_adds_to_its_lists_of_tables() {
    let base = format!("{AGENT}[review]\nignore = [\"a\"]\ndrafts = true\n[[skip]]\nmax_lines = 1");
    let own = "extends = \"acme/p:base.toml@v1\"\n[agents.0]\ncli = \"codex\"\nmodel = \"m\"\n\
        [agents.a]\nmodel = \"n\"\n[review]\nignore = [\"b\"]\n[[skip]]\nmax_lines = 2";
    let policy = combined(&[own, &base]).unwrap();

    let agents = policy.agents.iter().map(|it| format!("{} {}", it.name, it.model));
    assert_eq!(Vec::from_iter(agents), ["a n", "0 m"]);
    assert_eq!(
        (&policy.ignore.patterns, policy.review_drafts, policy.skips.len()),
        (&vec!["b".to_owned()], true, 2)
    );
    let origins = |key| {
        Vec::from_iter(policy.settings.iter().filter(|it| it.key == key).map(|it| &*it.origin))
    };
    assert_eq!(origins("agents.a.model"), ["own, line 6"]);
    assert_eq!(origins("skip"), ["acme/p:base.toml@v1, line 7", "own, line 9"]);
    assert_ne!(policy.digest, combined(&[own, &format!("{base}0")]).unwrap().digest);
}

#[test]
fn a_mistake_in_a_base_or_in_extends_names_its_file() {
    let extends = |name: &str| format!("extends = \"{name}\"");
    let (a, b) = (&extends("o/r:a"), &extends("o/r:b"));
    let chain = ["1", "2", "3", "4", "5", "6"].map(|it| extends(&format!("o/r@{it}:a")));
    for (texts, expected) in [
        (vec![a.as_str(), "\n[reveiw]"], "o/r:a, line 2: unknown key `reveiw`"),
        (vec![a, "\n\nx ="], "o/r:a, line 3: "),
        (vec![a, "[review]\nrequired = [\"x\"]"], "o/r:a, line 2: no agent is named `x`"),
        (vec![a, b, &extends("O/R:a")], "cycle: o/r:a extends o/r:b extends O/R:a"),
        (Vec::from_iter(chain.iter().map(String::as_str)), "passes the limit of 5 bases"),
        (vec![&extends("https://example.com/a.toml")], "own, line 1: `extends` does not name"),
        (vec![&extends("../r:a")], "does not name"),
        (vec![&extends("o/r:../a")], "does not name"),
        (vec![&extends("o/r")], "does not name"),
        (vec!["extends = [\"o/r:a\"]"], "does not name"),
    ] {
        let said = combined(&texts).unwrap_err().message;
        assert!(said.contains(expected), "{texts:?}\ngave: {said}");
    }
}
