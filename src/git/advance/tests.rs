//! Moving and merging branches, as real git sees it.

use super::*;
use crate::domain::draft::FileMode::{Executable, Link, Plain};
use crate::git::author::tests::{Checkout, git_in, gone, put};

const FILES: [(&str, &str); 6] = [
    ("a", "1\n"),
    ("b", "1\n"),
    ("c", "1\n"),
    ("d/e", "1\n"),
    ("f", "1\n"),
    (".gitignore", "*.log\nout/\n"),
];

async fn fix(checkout: &Checkout) -> Oid {
    let edits = vec![
        put("a", Executable, "2\n"),
        put("d", Link, "a"),
        gone("d/e"),
        gone("f"),
        put("f/[x]", Plain, "2\n"),
        put("new/file", Plain, "2\n"),
        put("kept.log", Plain, "2\n"),
        put("out/kept", Plain, "2\n"),
    ];
    checkout.repo.author(checkout.how(), edits).await.unwrap()
}

async fn advance(checkout: &Checkout, branch: &str, from: Option<&Oid>, to: &Oid) -> RefUpdate {
    checkout.repo.advance(&Branch::new(branch), from, to).await.unwrap()
}

fn work(checkout: &Checkout) -> [String; 3] {
    ["status --porcelain -uall", "diff", "diff --cached"].map(|args| checkout.git(args))
}

#[tokio::test]
async fn a_checkout_follows_and_keeps_its_unrelated_work() {
    let checkout = Checkout::with(&FILES);
    let (old, new) = (checkout.tip("main"), fix(&checkout).await);
    checkout.write("b", "staged\n");
    checkout.git("add b");
    checkout.write("b", "unstaged\n");
    checkout.write("out/built", "mine\n");
    checkout.write("new/untracked", "mine\n");
    std::fs::remove_file(checkout.path().join("c")).unwrap();
    checkout.write(".git/info/attributes", "a filter=broken\n");
    checkout.git("config filter.broken.smudge false");
    let before = work(&checkout);

    assert_eq!(advance(&checkout, "main", Some(&old), &new).await, RefUpdate::Done);

    assert_eq!((checkout.tip("main"), work(&checkout)), (new, before));
    assert_eq!(std::fs::read_to_string(checkout.path().join("d")).unwrap(), "2\n");
}

#[tokio::test]
async fn work_that_is_in_the_way_stops_everything() {
    for (path, staged) in [
        ("a", false),
        ("a", true),
        ("new/file", false),
        ("new", false),
        ("d/x", false),
        ("kept.log", false),
        ("d/x.log", false),
        ("out/kept", false),
    ] {
        let checkout = Checkout::with(&FILES);
        let (old, new) = (checkout.tip("main"), fix(&checkout).await);
        checkout.write(path, "mine\n");
        if staged {
            checkout.git("add -A");
        }
        let before = work(&checkout);

        let pushed = advance(&checkout, "main", Some(&old), &new).await;

        assert!(
            matches!(&pushed, RefUpdate::Rejected(why) if why.contains("in the way")),
            "{path}: {pushed:?}"
        );
        assert_eq!((checkout.tip("main"), work(&checkout)), (old, before));
        assert_eq!(std::fs::read_to_string(checkout.path().join(path)).unwrap(), "mine\n");
    }
}

#[tokio::test]
async fn a_run_that_was_killed_after_the_checkout_is_finished() {
    let checkout = Checkout::with(&FILES);
    let (old, new) = (checkout.tip("main"), fix(&checkout).await);
    checkout.git(&format!("read-tree -m -u {new}"));

    assert_eq!(advance(&checkout, "main", Some(&old), &new).await, RefUpdate::Done);
    assert_eq!(checkout.git("status --porcelain"), "");
}

#[tokio::test]
async fn a_branch_moves_only_forward_and_only_from_where_it_is_expected() {
    let checkout = Checkout::with(&FILES);
    let (old, new) = (checkout.tip("main"), fix(&checkout).await);
    checkout.git("update-ref refs/remotes/origin/theirs HEAD");
    for (branch, from) in
        [("main", None), ("main", Some(&new)), ("x", Some(&old)), ("theirs", None)]
    {
        assert_eq!(advance(&checkout, branch, from, &new).await, RefUpdate::Moved, "{branch}");
    }
    for (branch, from) in [("rally/new", None), ("theirs", Some(&old))] {
        assert_eq!(advance(&checkout, branch, from, &new).await, RefUpdate::Done);
        assert_eq!(checkout.tip(&format!("refs/heads/{branch}")), new);
    }
    assert!(matches!(advance(&checkout, "theirs", Some(&new), &old).await, RefUpdate::Rejected(_)));
    assert_eq!((checkout.tip("main"), checkout.git("status --porcelain")), (old, String::new()));
}

#[tokio::test]
async fn a_bare_repository_and_its_linked_worktree_follow() {
    let (checkout, folder) = (Checkout::with(&FILES), tempfile::tempdir().unwrap());
    let (old, new) = (checkout.tip("main"), fix(&checkout).await);
    let [bare, linked] = ["bare", "linked"].map(|name| folder.path().join(name));
    checkout.git(&format!("clone -q --bare . {}", bare.display()));
    git_in(&bare, "worktree add -q -b topic ../linked");
    let repo = Repo::discover(&bare).unwrap();

    for branch in ["main", "topic"] {
        let pushed = repo.advance(&Branch::new(branch), Some(&old), &new).await.unwrap();
        assert_eq!(
            (pushed, git_in(&bare, &format!("rev-parse {branch}"))),
            (RefUpdate::Done, new.to_string())
        );
    }
    assert!(git_in(&linked, "status --porcelain").is_empty() && linked.join("new/file").exists());
}

#[tokio::test]
async fn each_method_gives_the_merged_files_and_its_own_history() {
    let checkout = Checkout::with(&FILES);
    checkout.git("checkout -q -b topic");
    checkout.commit(&[("a", "2\n")]);
    let head = checkout.commit(&[("b", "2\n")]);
    checkout.git("checkout -q main");
    let (base, target) = (checkout.tip("main"), checkout.commit(&[("c", "2\n")]));
    let clash = checkout.commit(&[("a", "3\n")]);
    let files = checkout.git(&format!("merge-tree --write-tree {target} {head}"));
    let merged = async |target, method| {
        checkout.repo.merged(target, &head, method, "Land".into()).await.unwrap()
    };

    for (method, history) in [
        (Method::Merge, "rallygate:Land\nAnn:Work\nAnn:Work"),
        (Method::Squash, "Ann:Land"),
        (Method::Rebase, "Ann:Work\nAnn:Work"),
    ] {
        let commit = merged(&target, method).await.unwrap();
        assert_eq!(checkout.git(&format!("rev-parse {commit}:")), files);
        assert_eq!(
            checkout.git(&format!("log --topo-order --format=%an:%s {target}..{commit}")),
            history
        );
        assert_eq!(merged(&clash, method).await, None);
        assert_eq!(merged(&head, method).await.as_ref(), Some(&head));
    }
    assert_eq!(merged(&base, Method::Rebase).await.as_ref(), Some(&head));
}
