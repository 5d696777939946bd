//! Release 0.1 gave a hunk the same identity wherever it applied. `upgrade.jsonl` is a journal that
//! it wrote for such a hunk, with a review and an approval. Never edit or replace that file.

use crate::support::checkout::Checkout;
use crate::support::run::Invocation;
use crate::support::traffic::Traffic;

const POLICY: &str = r#"[review]
required = ["tool"]
judge = false
axes = ["standards"]
[agents.tool]
command = ["echo", '{"summary": "Read.", "findings": []}']
[roles.security]
users = ["carol"]
paths = ["*.py"]
"#;
const JOURNAL: &str = "branches/97/topic/journal.jsonl";

/// Two functions with the same body. The one called `open` lacks its login check.
fn views(open: &str) -> String {
    let function = |name| {
        let guard = if name == open { "" } else { "    require_login()\n" };
        format!("def {name}():\n    a()\n    b()\n    c()\n{guard}    d()\n    e()\n    f()\n\n")
    };
    ["public", "admin"].map(function).concat()
}

/// The repository as that release left it, on the branch `topic`.
fn released() -> Checkout {
    let checkout = Checkout::new();
    checkout.commit("Start", &[(".rallygate.toml", POLICY), ("views.py", &views(""))]);
    checkout.git(&["switch", "--quiet", "--orphan", "rallygate/journal"]);
    checkout.commit("Thaw", &[(JOURNAL, include_str!("upgrade.jsonl"))]);
    checkout.git(&["switch", "--quiet", "--create", "topic", "main"]);
    checkout.commit("Open a page", &[("views.py", &views("public"))]);
    checkout
}

/// The state after a run, and how many reviews the journal then has.
fn run(checkout: &Checkout) -> (String, usize) {
    let run = Invocation::new(&["run", "--json", "topic"], Traffic::default());
    let state = run.env("RALLYGATE_REPO", checkout.path()).finish().exits(0).state();
    let journal = checkout.git(&["show", &format!("rallygate/journal:{JOURNAL}")]);
    (state, journal.matches(r#""kind":"review""#).count())
}

#[test]
fn an_old_review_and_approval_count_for_their_head_and_after_a_clean_rebase() {
    let checkout = released();
    assert_eq!(run(&checkout), ("APPROVED".into(), 1));

    checkout.git(&["switch", "--quiet", "main"]);
    checkout.commit("Import", &[("views.py", &format!("import os\n\n{}", views("")))]);
    checkout.git(&["rebase", "--quiet", "main", "topic"]);
    assert_eq!(run(&checkout), ("APPROVED".into(), 1));
}

#[test]
fn an_old_review_and_approval_do_not_count_for_the_same_edit_in_another_function() {
    let checkout = released();
    checkout.commit("Open the other page", &[("views.py", &views("admin"))]);

    assert_eq!(run(&checkout), ("PENDING".into(), 2));
}
