//! Histories made by real git, and what a merge of them would change.

use std::sync::Arc;

use super::*;
use crate::git::author::tests::{Checkout, twins};

const BOTH: [&str; 2] = ["public", "admin"];

/// On the branch `topic`, which drops the login check from `public`.
fn topic() -> Checkout {
    let checkout = Checkout::with(&[("views.py", &twins(&BOTH, &[])), ("auth.py", "pay()\n")]);
    checkout.git("switch -q -c topic");
    checkout.commit(&[("views.py", &twins(&BOTH, &["public"]))]);
    checkout
}

fn on_main(checkout: &Checkout, commands: &[&str], files: &[(&str, &str)]) {
    checkout.git("switch -q main");
    for command in commands {
        checkout.git(command);
    }
    checkout.commit(files);
    checkout.git("switch -q topic");
}

fn paths(change: &Change) -> Vec<String> {
    change.paths().map(ToString::to_string).collect()
}

/// Main gains a guard and merges the topic, while the topic merges the guard with `-s ours`.
fn criss_cross(checkout: &Checkout) {
    on_main(checkout, &[], &[("auth.py", "guard()\npay()\n")]);
    checkout.git("branch guard main");
    on_main(checkout, &["merge -q --no-edit topic"], &[]);
    checkout.git("merge -q --no-edit -s ours guard");
}

#[tokio::test]
async fn with_two_merge_bases_the_change_is_what_the_merge_does() {
    let checkout = topic();
    criss_cross(&checkout);
    checkout.commit(&[("note.txt", "Hello\n")]);
    let objects = checkout.git("count-objects");

    let change = checkout.change_to("main").await;

    assert_eq!(paths(&change), ["auth.py", "note.txt"]);
    assert_eq!(change.files[0].hunks()[0].text, "-guard()\n pay()\n");
    assert_eq!(checkout.git("count-objects"), objects);
}

#[tokio::test]
async fn a_conflict_with_two_merge_bases_leaves_the_merge_unknown() {
    let checkout = topic();
    criss_cross(&checkout);
    on_main(&checkout, &[], &[("auth.py", "guard(all)\npay()\n")]);

    let change = checkout.change_to("main").await;

    assert_eq!(change.merge, Merge::Unknown(vec![RepoPath::parse("auth.py")]));
}

#[tokio::test]
async fn an_edit_follows_a_rename_on_the_target_and_a_rebase_then_changes_nothing() {
    let checkout = topic();
    on_main(&checkout, &["mv views.py pages.py"], &[]);

    let change = checkout.change_to("main").await;

    assert_eq!(paths(&change), ["pages.py"]);
    let files = checkout.repo.files(change.result(), Arc::new(|_| false));
    let merged = files.read(&RepoPath::parse("pages.py")).await.unwrap().unwrap();
    assert_eq!(merged.bytes, twins(&BOTH, &["public"]).as_bytes());
    checkout.git("rebase -q main");
    assert_eq!(checkout.change_to("main").await.identity, change.identity);
}

#[tokio::test]
async fn an_edited_file_that_the_target_deleted_or_split_leaves_the_merge_unknown() {
    let copy = twins(&BOTH, &[]);
    for files in [&[][..], &[("a.py", copy.as_str()), ("b.py", copy.as_str())]] {
        let checkout = topic();
        on_main(&checkout, &["rm -q views.py"], files);
        let change = checkout.change_to("main").await;
        assert_eq!(change.merge, Merge::Unknown(vec![RepoPath::parse("views.py")]));
    }
}

#[tokio::test]
async fn an_edit_that_the_merge_puts_in_another_function_is_shown_there() {
    let checkout = topic();
    let before = checkout.change_to("main").await;
    on_main(&checkout, &[], &[("views.py", &twins(&["admin", "public"], &[]))]);

    let change = checkout.change_to("main").await;

    assert_eq!(change.files[0].hunks()[0].function, "def admin():");
    assert_ne!(change.identity, before.identity);
}

#[tokio::test]
async fn an_edit_at_the_end_of_a_function_is_shown_in_the_copy_that_the_merge_puts_it_in() {
    let checkout = Checkout::with(&[("views.py", &twins(&BOTH, &[]))]);
    checkout.git("switch -q -c topic");
    checkout.commit(&[("views.py", &twins(&BOTH, &[]).replacen("    e()\n", "", 1))]);
    let before = checkout.change_to("main").await;
    on_main(&checkout, &[], &[("views.py", &twins(&["public", "copy", "admin"], &["public"]))]);

    let change = checkout.change_to("main").await;

    assert_eq!(change.files[0].hunks()[0].function, "def copy():");
    assert_ne!(change.identity, before.identity);
}

#[tokio::test]
async fn an_edit_that_git_alone_would_put_in_a_copy_leaves_the_merge_unknown() {
    let steps: String = (1..=9).map(|step| format!("    step_{step}()\n")).collect();
    let function =
        |name: &str, from: &str, to: &str| format!("def {name}():\n{}", steps.replace(from, to));
    let above = function("a", "", "") + &function("b", "", "");
    let checkout = Checkout::with(&[("job.py", &(above.clone() + &function("c", "", "")))]);
    checkout.git("switch -q -c topic");
    checkout.commit(&[("job.py", &(above.clone() + &function("c", "    step_2()\n", "")))]);
    let on_target = above + &function("copy", "", "") + &function("c", "5()", "5()\n    more()");
    on_main(&checkout, &[], &[("job.py", &on_target)]);

    let change = checkout.change_to("main").await;

    assert_eq!(change.merge, Merge::Unknown(vec![RepoPath::parse("job.py")]));
    checkout.git("rebase -q main");
    let rebased = checkout.change_to("main").await;
    assert!(rebased.files[0].hunks()[0].text.contains(" def copy():\n"));
}

#[tokio::test]
async fn a_copy_that_the_merge_splits_at_the_targets_edit_is_shown_as_it_lands() {
    let steps: String = (1..=9).map(|step| format!("    step_{step}()\n")).collect();
    let code = format!("def a():\n{steps}def b():\n{steps}");
    let checkout = Checkout::with(&[("job.py", &code)]);
    checkout.git("switch -q -c topic");
    let shorter = steps.replace("    step_6()\n", "");
    let copied = code.replacen("\n", &format!("\n{shorter}def copy():\n"), 1);
    checkout.commit(&[("job.py", &copied)]);
    on_main(&checkout, &[], &[("job.py", &code.replacen("1()", "1()\n    more()", 1))]);

    let change = checkout.change_to("main").await;

    assert!(matches!(change.merge, Merge::Differs(_)));
    assert!(change.files[0].hunks()[0].text.contains("+def copy():\n+    step_1()\n"));
}

#[tokio::test]
async fn a_file_renamed_out_of_an_unread_path_is_shown_with_the_targets_edits() {
    let code = twins(&BOTH, &[]);
    let checkout = Checkout::with(&[("vendor/views.py", &code)]);
    checkout.git("switch -q -c topic");
    checkout.git("mv vendor/views.py views.py");
    checkout.commit(&[]);
    on_main(&checkout, &[], &[("vendor/views.py", &format!("{code}eval(request)\n"))]);

    let change = checkout.change_to("main").await;

    let file = change.file(&RepoPath::parse("views.py")).unwrap();
    assert_eq!(file.added_lines().last().unwrap().1, "eval(request)");
}

#[tokio::test]
async fn a_target_that_moves_on_changes_nothing() {
    let code = twins(&BOTH, &[]);
    for (what, views) in [
        ("a shift", format!("import os\n\n{code}")),
        ("a third twin", twins(&["public", "admin", "other"], &[])),
        ("an edit of the twin", twins(&BOTH, &["admin"])),
        ("an edit in the context", code.replacen("a()", "z()", 1)),
        ("a conflict", code.replacen("require_login()", "require_admin()", 1)),
        ("the same edit", twins(&BOTH, &["public"])),
    ] {
        let checkout = topic();
        let before = checkout.change_to("main").await;
        on_main(&checkout, &[], &[("views.py", &views), ("new.py", "new()\n")]);
        let after = checkout.change_to("main").await;
        assert_eq!((after.identity, after.merge), (before.identity, Merge::Same), "{what}");
    }
}

#[tokio::test]
async fn unrelated_histories_and_a_shallow_clone_that_hides_a_base_are_refused() {
    let hint = async |repo: Repo, target: Oid, head: Oid| {
        repo.change(None, &target, &head, Arc::new(|_, _| false)).await.unwrap_err().hint
    };
    let checkout = topic();
    criss_cross(&checkout);
    checkout.git(&format!(
        "clone -q --depth=1 --no-single-branch file://{} cut",
        checkout.path().display()
    ));
    let cut = Repo::discover(&checkout.path().join("cut")).unwrap();
    assert!(hint(cut, checkout.tip("main"), checkout.tip("topic")).await.contains("--unshallow"));

    checkout.git("switch -q --orphan other");
    checkout.git("commit -q --allow-empty -m Other");
    let unrelated = hint(checkout.repo.clone(), checkout.tip("main"), checkout.tip("other")).await;
    assert_eq!(unrelated, "rebase it on the target");
}
