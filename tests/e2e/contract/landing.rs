//! What is reviewed is what the merge would change, up to the merge that the forge refuses.

use serde_json::json;

use crate::support::forge::{State, User};
use crate::support::models::{finding, report};
use crate::support::sweep::ONE_CALL;
use crate::support::world::World;

contract!(
    on gitea:
    a_guard_that_a_criss_cross_merge_would_remove_is_reviewed,
    the_same_edit_in_another_function_needs_a_new_review_and_a_new_approval,
);

fn a_guard_that_a_criss_cross_merge_would_remove_is_reviewed(world: &World) {
    world.set_policy(ONE_CALL);
    world.commit_to_main("Add payments", &[("auth.py", "pay()\n")]);
    let git = |args: &[&str]| world.checkout.git(args);
    git(&["switch", "--quiet", "--create", "part"]);
    world.checkout.commit("Add a part", &[("part.txt", "A part\n")]);
    world.commit_to_main("Add a guard", &[("auth.py", "guard()\npay()\n")]);
    git(&["branch", "guard"]);
    git(&["merge", "--quiet", "--no-edit", "part"]);
    world.commit_to_main("Move on", &[]);
    world.forge().protect("main");
    let pr = world.open_pr("Add a note", &[("note.txt", "A note\n")]);
    git(&["reset", "--quiet", "--hard", "part"]);
    git(&["merge", "--quiet", "--no-edit", "--strategy=ours", "guard"]);
    pr.push("Add a note", &[("note.txt", "A note\n")]);
    world.claude.reviews_with(|prompt| {
        let removal = finding("blocker", "auth.py", 1, "guard()", "The guard is removed");
        report(&Vec::from_iter(prompt.contains("- guard()").then_some(removal)))
    });

    let run = world.run(&pr);

    assert_eq!((run.state().as_str(), pr.state()), ("CHANGES", Some(State::Failure)));
    assert!(pr.summary().body.contains("differs from the branch's own diff"));
    assert!(pr.merge().is_err());
    world.run(&pr).wrote_nothing();
}

fn the_same_edit_in_another_function_needs_a_new_review_and_a_new_approval(world: &World) {
    let function = |name: &str, guard: &str| {
        format!("def {name}():\n    a()\n    b()\n    c()\n{guard}    d()\n    e()\n    f()\n\n")
    };
    let guard = "    require_login()\n";
    let views = |public, admin| function("public", public) + &function("admin", admin);
    world.set_policy(&format!(
        "{ONE_CALL}\n[roles.security]\nusers = [\"carol\"]\npaths = [\"*.py\"]\n"
    ));
    world.commit_to_main("Add views", &[("views.py", &views(guard, guard))]);
    let pr = world.open_pr("Open the public page", &[("views.py", &views("", guard))]);
    world.run(&pr);
    pr.comment(User::Carol, "/rally approve");
    assert_eq!(world.run(&pr).state(), "APPROVED");

    world.commit_to_main(
        "Import",
        &[("views.py", &format!("import os\n\n{}", views(guard, guard)))],
    );
    world.forge().protect("main");
    pr.rebase();
    assert_eq!((world.run(&pr).state().as_str(), world.model_calls()), ("APPROVED", 1));

    pr.push("Open the other page", &[("views.py", &format!("import os\n\n{}", views(guard, "")))]);
    let run = world.run(&pr);

    assert_eq!((&run.result()["pendingRequired"], world.model_calls()), (&json!(["security"]), 2));
    assert!(world.claude.prompts()[1].contains("@@ def admin():"));
    assert!(pr.merge().is_err());
}
