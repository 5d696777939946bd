//! What is gathered around a change, and which changes to it are noticed.

use std::sync::Arc;

use super::*;
use crate::domain::brief::CodeContext;
use crate::domain::change::Change;
use crate::domain::commits::Committer;
use crate::domain::grounds::Ground;
use crate::domain::ids::Oid;
use crate::domain::path::RepoPath;
use crate::git::{Edit, Files, Repo};
use crate::syntax::SourceFile;

type Texts<'a> = &'a [(&'a str, &'a str)];

async fn commit(repo: &Repo, parent: Option<&Oid>, files: Texts<'_>) -> Oid {
    let edits =
        files.iter().map(|(path, text)| (RepoPath::parse(path), Edit::Write((*text).into())));
    repo.commit(parent, edits.collect(), &Committer::default(), "Edit").await.unwrap()
}

struct Reviewed {
    repo: Repo,
    change: Change,
    surroundings: Surroundings,
}

impl Reviewed {
    async fn new(base: Texts<'_>, edits: Texts<'_>) -> Self {
        let repo = Repo::scratch().unwrap();
        let base = commit(&repo, None, base).await;
        let head = commit(&repo, Some(&base), edits).await;
        let change = repo.change(None, &base, &head, Arc::new(|_, _| false)).await.unwrap();
        let mut this = Self { repo, change, surroundings: Surroundings::default() };
        let (files, old, new) =
            (Vec::from_iter(&this.change.files), this.files(&base), this.files(&head));
        this.surroundings = Surroundings::gather(&this.change, &files, &*old, &*new).await.unwrap();
        this
    }

    fn files(&self, commit: &Oid) -> Arc<dyn Files> {
        self.repo.files(commit, Arc::new(|_| false))
    }

    fn whole(&self) -> Vec<(RepoPath, std::ops::RangeInclusive<u32>)> {
        self.change.files.iter().map(|file| (file.path.clone(), 0..=u32::MAX)).collect()
    }

    fn context(&self, room: usize) -> CodeContext {
        self.surroundings.of_part(&self.whole(), room)
    }

    /// What a recheck shows once the target has these edits. After it, nothing may differ.
    async fn after(&self, edits: Texts<'_>) -> String {
        let target = commit(&self.repo, Some(&self.change.base), edits).await;
        let merged = self.repo.trial_merge(&target, &self.change).await.unwrap().unwrap();
        let [old, new, merged] =
            [&self.change.base, &self.change.head, &merged].map(|it| self.files(it));
        let versions = Versions { old: &*old, new: &*new, merged: &*merged };
        let check = async |grounds: Vec<Ground>| {
            Vec::from_iter(
                check(&self.change, &versions, &grounds).await.unwrap().into_iter().flatten(),
            )
        };
        let differences = check(self.surroundings.grounds(&self.whole())).await;
        assert_eq!(check(differences.iter().map(|it| it.now.clone()).collect()).await, []);
        differences.into_iter().map(|it| it.shown).collect()
    }
}

fn steps(lines: std::ops::Range<u32>) -> String {
    lines.map(|number| format!("    x = {number}\n")).collect()
}

fn pay(parameters: &str, last: &str) -> String {
    format!("def pay({parameters}):\n{}    {last}\n\n\ndef other():\n    pass\n", steps(0..10))
}

const SHOP: &str = "def buy():\n    pay(1)\n";
const FEES: &str = "def fee_of(amount):\n    return 2\n\n\ndef unrelated():\n    pass\n";

/// `pay` gains a parameter and calls `fee_of`, and `till.py` is brought up to date.
async fn new_parameter() -> Reviewed {
    let old = pay("amount", "return x");
    let new = pay("amount, currency", "return x").replace("x = 0", "x = fee_of(amount)");
    let base = [
        ("pay.py", &*old),
        ("shop.py", SHOP),
        ("fees.py", FEES),
        ("till.py", "pay(2)\n"),
        ("a.js", "pay()\n"),
    ];
    Reviewed::new(&base, &[("pay.py", &new), ("till.py", "pay(2, EUR)\n")]).await
}

#[tokio::test]
async fn a_review_gets_the_rest_of_the_function_its_users_and_what_it_calls() {
    let context = new_parameter().await.context(10_000);
    let extra = Vec::from_iter(context.extra_lines[&RepoPath::parse("pay.py")].keys().copied());
    assert_eq!(extra, Vec::from_iter(6..=12));
    assert_eq!(
        context.uses,
        "`pay`, declared differently in pay.py: 1 use outside the diff\n  shop.py:2: pay(1)  [in buy]\n"
    );
    assert_eq!(
        context.definitions,
        "=== fees.py\n    1   def fee_of(amount):\n    2       return 2\n"
    );
}

#[tokio::test]
async fn each_kind_of_changed_name_is_listed_with_its_uses_or_their_absence() {
    let rows = [
        (
            "a.rs",
            "fn old_name() {}\n",
            "fn new_name() {}\n",
            "`old_name`, removed from, or renamed in, a.rs: no uses",
        ),
        (
            "a.go",
            "package a\nconst Max = 1\n",
            "package a\nconst Max = 2\n",
            "`Max`, declared differently",
        ),
        (
            "a.rs",
            "enum Kind {\n    A,\n}\n",
            "enum Kind {\n    A,\n    B,\n}\n",
            "`Kind`, edited in",
        ),
        (
            "a.rs",
            "impl Cart {\n    fn new() {}\n}\n",
            "impl Cart {\n    fn new(x: u8) {}\n}\n",
            "`Cart::new`",
        ),
        ("a.py", "def f():\n    a()\n    b()\n", "def f():\n    a()\n", "`f`, edited in"),
        ("a.yml", "max_size: 1\n", "size_limit: 1\n", "`max_size`, removed"),
    ];
    for (path, old, new, said) in rows {
        let uses = Reviewed::new(&[(path, old)], &[(path, new)]).await.context(10_000).uses;
        assert!(uses.starts_with(said) && uses.lines().count() == 1, "{said}: {uses}");
    }
    let comment = Reviewed::new(
        &[("a.py", "def f():\n    a()\n")],
        &[("a.py", "def f():\n    # Why\n    a()\n")],
    );
    assert_eq!(comment.await.context(10_000).uses, "");
}

#[tokio::test]
async fn thousands_of_uses_are_counted_and_a_long_function_is_cut_to_the_room() {
    let long =
        |middle: &str| format!("def pay():\n{}    {middle}\n{}", steps(0..500), steps(500..1000));
    let base = [("pay.py", &*long("a()")), ("shop.py", &*"pay()\n".repeat(3000))];
    let reviewed = Reviewed::new(&base, &[("pay.py", &long("b()"))]).await;
    for room in [0, 600, 2000, 30_000] {
        assert!(reviewed.context(room).bytes() <= room + 40, "{room}");
    }
    let context = reviewed.context(30_000);
    let lines = &context.extra_lines[&RepoPath::parse("pay.py")];
    assert!(lines.contains_key(&1) && lines.contains_key(&450) && !lines.contains_key(&2));
    assert_eq!(
        context.uses,
        "`pay`, edited in pay.py: 3001 lines have this word, too many to list\n"
    );
}

#[tokio::test]
async fn a_move_of_the_target_that_leaves_the_grounds_alone_is_no_difference() {
    let (reviewed, old) = (new_parameter().await, pay("amount", "return x"));
    let harmless: [Texts<'_>; 6] = [
        &[("new.py", "def repay():\n    pass\n")],
        &[("shop.py", &format!("import os\n\n{SHOP}"))],
        &[("shop.py", "def buy():\n    pass\n")],
        &[("README.md", "Call pay(1).\n"), ("new.py", "# pay(1)\n"), ("b.js", "pay(1)\n")],
        &[("pay.py", &old.replace("pass", "return"))],
        &[("fees.py", &FEES.replace("pass", "return"))],
    ];
    for edits in harmless {
        assert_eq!(reviewed.after(edits).await, "", "{edits:?}");
    }
}

#[tokio::test]
async fn a_new_use_an_edited_function_and_a_changed_definition_are_differences() {
    let reviewed = new_parameter().await;
    let rows: [(Texts<'_>, &str); 6] = [
        (
            &[("new.py", SHOP)],
            "=== new.py: a new use of `pay`, in `buy`\n    1   def buy():\n    2 >     pay(1)\n",
        ),
        (&[("shop.py", &format!("{SHOP}    pay(1)\n"))], "    3 >     pay(1)"),
        (&[("shop.py", &SHOP.replace('1', "None"))], "    2 >     pay(None)"),
        (&[("pay.py", &pay("amount", "return -x"))], "   11       x = 9\n   12 >     return -x\n"),
        (
            &[("fees.py", &FEES.replace("amount", "amount, day"))],
            "    1 > def fee_of(amount, day):",
        ),
        (&[("fees.py", "")], "`fee_of`, which the change uses, is no longer in this file"),
    ];
    for (edits, shown) in rows {
        let found = reviewed.after(edits).await;
        assert!(found.contains(shown), "{shown}: {found}");
    }
    let flood = reviewed.after(&[("new.py", &"pay(3)\n".repeat(5000))]).await;
    assert!(flood.len() < 20_000 && flood.contains("more new uses"));
}

#[test]
fn the_judge_is_shown_each_line_once() {
    let source = SourceFile::new(RepoPath::parse("pay.py"), pay("amount", "return x"));
    let mut excerpts = Excerpts::default();
    assert_eq!(excerpts.take(&source, (5, 5), 10_000).lines().count(), 12);
    assert_eq!(excerpts.take(&source, (7, 8), 10_000), "[the lines from 1 on are shown above]\n");
}

#[tokio::test]
async fn a_use_in_a_file_of_another_part_is_listed_although_the_change_adds_it() {
    let reviewed = new_parameter().await;
    let uses = reviewed.surroundings.of_part(&reviewed.whole()[..1], 10_000).uses;
    assert!(uses.contains("till.py:1: pay(2, EUR)"), "{uses}");
}
