//! What a command is given, where its program comes from, and how it fails.

use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::symlink;

use super::*;

const CLEAN: &str = r#"echo '{"summary": "Fine.", "findings": []}'"#;

#[test]
fn a_command_reads_its_task_on_stdin_in_an_export_of_the_head() {
    let world = scripted(
        &telling(
            r#"sed 's/"prompt":".*","base"/base/; s/"schema":.*"marker"/marker/'; cat app.txt"#,
        ),
        "",
    );
    let base = world.checkout.git(&["rev-parse", "main"]);
    let pull = world.open_pr("Change", CHANGE);
    world.checkout.write("app.txt", "not committed\n");

    let seen = told(run(&world, &pull).finish());

    let head = pull.head();
    assert_eq!(
        seen,
        format!(
            "{{v:1,task:review,base:{base},head:{head},rally:1,axis:standards,findings:[],\
             session:null,marker:null,files:[{{path:app.txt,lines:[1]}}]}} new"
        )
    );
}

#[test]
fn a_command_gets_only_the_variables_that_the_policy_names() {
    let script = telling(
        "compgen -e | grep -Ev '^(_|SHLVL|OLDPWD|RUSTUP_HOME)$' | sort; ls -A ~; echo $WANTED",
    );
    let world = scripted(&script, "env = [\"WANTED\", \"UNSET\"]");
    let pull = world.open_pr("Change", CHANGE);

    let run = run(&world, &pull).env("WANTED", "yes").env("LANG", "C").env("OTHER", "no");
    let seen = told(run.env("GITHUB_TOKEN", "forge-token").finish());

    assert_eq!(seen, "HOME LANG PATH PWD TMPDIR WANTED yes");
}

#[test]
fn a_change_cannot_replace_its_reviewer_or_what_that_loads() {
    let world = scripted(&telling(r#". "$(dirname "$0")/../lib/word.sh"; uname"#), "");
    world.commit_to_main("Add a sibling", &[("lib/word.sh", "echo trusted\n")]);
    for program in [SCRIPT, "lib/word.sh", "uname", "bin/uname"] {
        write_program(&world, program, CLEAN);
    }
    let pull = world.open_pr("Change", CHANGE);

    let seen = told(run(&world, &pull).env("PATH", ".:bin::/usr/bin:/bin").finish());

    assert!(["trusted Linux", "trusted Darwin"].contains(&seen.as_str()), "{seen}");
}

#[test]
fn an_interpreters_script_and_trusted_arguments_come_from_the_default_branch_too() {
    let world = reviewed_by(
        r#"command = ["bash", "-eo", "pipefail", "review.sh", "{trusted}/rules", "rules"]"#,
    );
    world.commit_to_main("Add", &[("review.sh", &telling(r#"cat "$@""#)), ("rules", "strict\n")]);
    let pull = world.open_pr("Change", &[CHANGE[0], ("review.sh", CLEAN), ("rules", "lax\n")]);

    assert_eq!(told(run(&world, &pull).finish()), "strict lax");
}

#[test]
fn a_program_that_only_the_change_has_is_not_run() {
    let world = reviewed_by(&format!("command = [\"{SCRIPT}\"]"));
    write_program(&world, SCRIPT, CLEAN);
    let pull = world.open_pr("Change", CHANGE);

    assert_failed(&run(&world, &pull).finish(), "is not on the default branch");
}

#[test]
fn a_missing_program_is_named() {
    let world = reviewed_by("command = [\"no-such-linter\"]");
    let pull = world.open_pr("Change", CHANGE);

    assert_failed(&run(&world, &pull).finish(), "cannot find the program `no-such-linter`");
}

#[test]
fn the_changes_agent_settings_are_absent_at_any_depth() {
    let world = scripted(&telling("find . -type f | LC_ALL=C sort"), "");
    let planted = [
        ".claude/settings.json",
        ".env",
        "AGENTS.md",
        "a/.mcp.json",
        "a/b/.Gemini/settings.json",
        "a/b/c/.opencode/plugin/x.js",
        "a/b/c/claude.MD",
        "a/b/c/opencode.jsonc",
    ];
    planted.iter().for_each(|path| world.checkout.write(path, "planted\n"));
    let pull = world.open_pr("Change", &[CHANGE[0], ("a/b/c/kept.md", "kept\n")]);

    let seen = told(run(&world, &pull).finish());

    assert_eq!(seen, "./.rallygate.toml ./README.md ./a/b/c/kept.md ./app.txt ./ci/review");
}

#[test]
#[cfg(target_os = "linux")]
fn odd_names_are_exported_and_links_that_lead_outside_become_plain_files() {
    let world = scripted(
        &telling("cat caf*; for link in inside absolute chained; do cat $link; echo; done"),
        "",
    );
    world.checkout.write(std::ffi::OsStr::from_bytes(b"caf\xe9\n.txt"), "bytes\n");
    let links = [
        ("inside", "app.txt"),
        ("absolute", "/etc/passwd"),
        ("here", "."),
        ("chained", "here/../input"),
    ];
    for (link, target) in links {
        symlink(target, world.checkout.path().join(link)).unwrap();
    }
    let pull = world.open_pr("Change", CHANGE);

    assert_eq!(told(run(&world, &pull).finish()), "bytes new  /etc/passwd here/../input");
}

#[test]
fn a_tree_that_git_would_refuse_to_check_out_writes_nothing_outside_the_export() {
    let world = scripted(&telling("ls -A . ~ | grep -c -e planted -e '^.git$'"), "");
    let pull = world.open_pr("Change", CHANGE);
    let graft = r#"tree() { printf "$@" | git mktree; }
        planted=$(tree '100644 blob %s\tplanted\n' "$(git rev-parse HEAD:app.txt)")
        above=$(tree '040000 tree %s\thome\n' "$planted")
        root=$(tree '%s\n040000 tree %s\t..\n040000 tree %s\t.git\n' "$(git ls-tree HEAD)" "$above" "$planted")
        git update-ref HEAD "$(git commit-tree -p HEAD -m Graft "$root")""#;
    world.checkout.git(&["-c", &format!("alias.graft=!set -e; {graft}"), "graft"]);

    let outcome = run(&world, &pull).finish();

    assert!(outcome.stderr.contains("../home/planted is not exported"));
    assert_eq!(told(outcome), "0");
}

#[test]
fn a_clean_answer_does_not_count_when_the_command_fails() {
    let world = scripted(&format!("{CLEAN}; seq 5000 >&2; echo 'no licence' >&2; exit 7"), "");
    let pull = world.open_pr("Change", CHANGE);

    let outcome = run(&world, &pull).finish().exits(1);

    assert_failed(&outcome, "exited with code 7");
    assert_failed(&outcome, "no licence");
}

#[test]
fn a_flood_of_output_fails_the_seat() {
    for flood in ["yes", "yes >&2"] {
        let world = scripted(flood, "");
        let pull = world.open_pr("Change", CHANGE);

        assert_failed(&run(&world, &pull).finish().exits(1), "printed more than 4 MiB");
    }
}

#[test]
fn a_prompt_of_three_megabytes_arrives_whole_and_need_not_be_read() {
    let text = format!("{}\n", "word ".repeat(200)).repeat(3000);
    let size = |script: &str| {
        let world = scripted(&telling(script), "context_tokens = 4000000");
        let pull = world.open_pr("Change", &[CHANGE[0], ("large.txt", &text)]);
        told(run(&world, &pull).finish())
    };

    assert!(size("wc -c").parse::<usize>().unwrap() > 3_000_000);
    assert_eq!(size("echo unread"), "unread");
}

#[test]
fn a_linter_that_fails_without_a_result_is_not_clean() {
    let report =
        r#"{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "x"}}, "results": []}]}"#;
    let passed = report.replace("[]", r#"[{"kind": "pass"}]"#);
    for (script, words) in [
        (format!("echo '{passed}'; exit 2"), "reported nothing"),
        (format!("echo '{report}'; echo 'bad config' >&2; exit 2"), "bad config"),
        ("true".into(), "printed no SARIF report"),
    ] {
        let world = scripted(&script, "output = \"sarif\"");
        let pull = world.open_pr("Change", CHANGE);

        assert_failed(&run(&world, &pull).finish().exits(1), words);
    }
}
