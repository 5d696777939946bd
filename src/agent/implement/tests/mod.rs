//! Shell commands as implementers and triage agents, and the drafts that come of their work.

use std::time::Duration;

use super::*;
use crate::agent::Agents as _;
use crate::agent::fixtures::{self, Tree, fix_brief, installed, shown};
use crate::domain::path::RepoPath;
use crate::git::EntryKind;
use crate::policy::{AgentKind, Api, Cli, Output};

mod cli_stub;
mod real_clis;

const DONE: &str = r#"echo '{"summary": "Done.", "session": "s-1"}'"#;

fn command(script: &str) -> AgentSpec {
    let args = vec!["-c".into(), format!("set -e; request=$(cat)\n{script}")];
    let (env, read, output) = (Vec::new(), Vec::new(), Output::Json);
    let kind = AgentKind::Command { program: "sh".into(), args, env, read, output };
    AgentSpec { kind, ..fixtures::spec(Api::OpenAi, "http://localhost") }
}

fn editor(script: &str) -> Box<dyn Implementer> {
    installed(&[]).implementer(&command(script)).unwrap()
}

fn workspace() -> Workspace {
    let files = Tree::default()
        .file(".gitignore", "target/\n*.log\n.claude\n")
        .file("AGENTS.md", "Rules.")
        .file("a", "one")
        .file("d/.gitignore", "!keep.log\n/local\n")
        .file("d/b", "two")
        .file("tracked.log", "old")
        .with("inner", EntryKind::Symlink, "a")
        .with("outer", EntryKind::Symlink, "../elsewhere")
        .with("run", EntryKind::Executable, "x")
        .with("vendor", EntryKind::Submodule, "");
    files.workspace()
}

async fn draft(script: &str) -> Result<Vec<String>, Failure> {
    let attempt = editor(&format!("{script}\n{DONE}")).implement(&fix_brief(1), &workspace()).await;
    attempt.result.map(|draft| shown(&draft))
}

#[tokio::test]
async fn what_was_withheld_rewritten_alike_or_built_is_no_edit() {
    let script = "test ! -e AGENTS.md; printf one >a; mkdir -p target .git d/.git empty\n\
                  touch target/x .git/config d/.git/x new.log d/local; mkfifo target/pipe";
    assert_eq!(draft(script).await.unwrap(), [""; 0]);
}

#[tokio::test]
async fn the_draft_is_what_differs_on_the_disk() {
    let script = "printf ONE >a; chmod -x run; rm d/b inner; ln -s ../../gone d/b; ln -s d folder\n\
                  printf new >tracked.log; touch d/keep.log local AGENTS.md; mkdir vendor; touch vendor/x";
    let expected = [
        "AGENTS.md Plain ",
        "a Plain ONE",
        "d/b Link ../../gone",
        "d/keep.log Plain ",
        "folder Link d",
        "inner deleted",
        "local Plain ",
        "run Plain x",
        "tracked.log Plain new",
        "vendor/x Plain ",
    ];
    assert_eq!(draft(script).await.unwrap(), expected);
}

#[tokio::test]
async fn what_cannot_be_a_draft_fails_with_its_cause() {
    for (script, kind, words) in [
        ("mkfifo pipe", FailureKind::Unavailable, "left pipe, a pipe"),
        ("head -c 9000000 /dev/zero >big", FailureKind::AnswerTooLarge, "big is larger"),
        ("touch b; echo broke >&2; exit 3", FailureKind::Unavailable, "code 3: broke"),
        ("trap 'echo Sure.' EXIT", FailureKind::Malformed, "on the second try"),
    ] {
        let failure = draft(script).await.unwrap_err();
        assert!(failure.kind == kind && failure.message.contains(words), "{failure:?}");
    }
}

#[tokio::test]
async fn a_mend_goes_on_from_the_draft_and_a_new_task_from_the_head() {
    let mut editor = editor(&format!(
        r#"case $request in
        *'"session":null'*) pwd >~/first; printf 1 >a; rm d/b; mkdir .claude; touch .claude/x CLAUDE.md; ln -s /x out ;;
        *'have been undone'*'"session":"s-1"'*) test ! -e .claude -a ! -e CLAUDE.md; cat a d/b >mended ;;
        *'"task":"implement"'*'"id":"F2"'*) test "$(pwd)" = "$(cat ~/first)" -a ! -e mended; cat a >next ;;
        esac; {DONE}"#
    ));
    assert!(!editor.remembers());
    let first = editor.implement(&fix_brief(1), &workspace()).await.result.unwrap();
    assert_eq!(shown(&first), ["CLAUDE.md Plain ", "a Plain 1", "d/b deleted", "out Link /x"]);
    assert!(editor.remembers());

    let mended = editor.mend(&DraftProblem::Barred(vec![RepoPath::parse("d/b")])).await;
    assert_eq!(shown(&mended.result.unwrap()), ["a Plain 1", "mended Plain 1two", "out Link /x"]);

    let next = editor.implement(&fix_brief(2), &workspace()).await;
    assert_eq!(shown(&next.result.unwrap()), ["next Plain one"]);
}

#[tokio::test]
async fn after_a_hang_it_starts_anew_with_the_earlier_findings() {
    let script = format!(
        r#"case $request in
        *'fix F2'*) sleep 60 ;;
        *'earlier rallies'*'F1 (blocker)'*'fix F3'*'"session":null'*) touch anew ;;
        esac; {DONE}"#
    );
    let spec = AgentSpec { timeout: Duration::from_secs(3), ..command(&script) };
    let mut editor = installed(&[]).implementer(&spec).unwrap();
    editor.implement(&fix_brief(1), &workspace()).await.result.unwrap();

    let hung = editor.implement(&fix_brief(2), &workspace()).await;
    assert_eq!((hung.result.unwrap_err().kind, editor.remembers()), (FailureKind::Timeout, false));

    let next = editor.implement(&fix_brief(3), &workspace()).await;
    assert_eq!(shown(&next.result.unwrap()), ["anew Plain "]);
}

#[tokio::test]
async fn a_failed_turn_does_not_make_a_resumed_sessions_tokens_count_twice() {
    let script = r#"#!/bin/sh
        echo '{"type": "thread.started", "thread_id": "t-1"}'
        case $(cat) in
        *'fix F3'*) total=300 ;;
        *'fix F2'*) echo '{"type": "turn.failed", "error": {"message": "rate limit"}}'; exit 1 ;;
        *) total=100 ;;
        esac
        echo '{"type": "item.completed", "item": {"type": "agent_message", "text": "{\"summary\": \"Done.\"}"}}'
        echo '{"type": "turn.completed", "usage": {"input_tokens": '$total'}}'"#;
    let folder = tempfile::tempdir().unwrap();
    // A file that this process had open for writing may be busy when a child runs it.
    let install = ["-c", r#"printf %s "$0" >codex; chmod +x codex"#, script];
    std::process::Command::new("sh").args(install).current_dir(&folder).status().unwrap();
    let (cli, env, read) = (Cli::Codex, Vec::new(), Vec::new());
    let kind = AgentKind::Cli { cli, base_url: None, key_env: None, env, read };
    let path = format!("{}:/usr/bin:/bin", folder.path().display());
    let agents = installed(&[("PATH", &path), ("CODEX_API_KEY", "dummy-key")]);
    let mut editor = agents.implementer(&AgentSpec { kind, ..command("") }).unwrap();

    for (finding, tokens) in [(1, 100), (2, 0), (3, 200)] {
        assert_eq!(
            editor.implement(&fix_brief(finding), &workspace()).await.activity.usage.input,
            tokens
        );
    }
}

#[tokio::test]
async fn a_command_triages_the_marked_note() {
    let spec = command(
        r#"case $request in *'"task":"triage"'*'BEGIN note'*'Why two'*'BEGIN comment'*'No commit will'*)
        echo '{"outcome": "answer", "decision": "accepted", "reply": "See a:1."}' ;; esac"#,
    );
    let (agent, brief) = (installed(&[]).get(&spec).unwrap(), fixtures::triage_brief());
    let attempt = crate::agent::triage(&*agent, &spec, &brief, &workspace()).await;
    assert_eq!(attempt.result.unwrap().reply, "See a:1.");
}
