//! A review of 20 notes, on a real Gitea.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use super::{PATH, TRIAGE, column, counts, open, replies};
use crate::support::checkout::git;
use crate::support::forge::User;
use crate::support::gitea::Gitea;
use crate::support::models::work::{Fix, advice};
use crate::support::reviewing::Verdict;
use crate::support::traffic::Kind;
use crate::support::world::World;

/// Asks for a change on each of these lines, and about each of the others.
fn is_served_in_four_runs(token: User, changes: &[u32]) {
    let world = World::on(Gitea::start());
    let pr = open(&world, &format!("{TRIAGE}mode = \"fix\"\n"));
    let text =
        |n| if changes.contains(&n) { format!("Explain V{n}.") } else { format!("Why {n}?") };
    let texts: Vec<String> = (1..=20).map(text).collect();
    let notes: Vec<_> = (1..).zip(&texts).map(|(line, text)| (PATH, line, &**text)).collect();
    pr.review(User::Carol, Verdict::Comment, "", &notes);
    world
        .gemini
        .triages_with(|note| advice("answer", "accepted", &format!("{note} See the spec.")));
    world.gemini.triages_on("Explain", advice("fix", "accepted", "Add a page.")).fixes_with(
        |task| {
            let name = task.split("\n\nExplain ").nth(1).unwrap().split('.').next().unwrap();
            Fix::writes(&[(&format!("docs/{name}.md"), "A cap.\n")])
        },
    );

    // Where the branch is after each push, be that to the journal.
    let heads = Arc::new(Mutex::new(BTreeSet::from([pr.head()])));
    let (seen, remote, branch) =
        (heads.clone(), world.forge().remote(User::Alice), pr.branch.clone());
    let folder = world.checkout.path().to_owned();
    world.forge().traffic().after(move |call| {
        if call.kind == Kind::GitPush {
            seen.lock()
                .unwrap()
                .insert(git(&folder, &["ls-remote", &remote, &branch])[..40].into());
        }
    });
    let run = || world.rallygate_as(token, &["run", "--json", &pr.target()]).finish().exits(0);
    for round in 1..=4 {
        let (before, served) = (heads.lock().unwrap().len(), 5 * round);
        let suppressed = column(&run().result()["suppressed"], "reason");
        assert_eq!(suppressed, [vec!["closed"; served - 5], vec!["cap"; 20 - served]].concat());
        assert_eq!(counts(&replies(&pr, 1..=20)), [vec![1; served], vec![0; 20 - served]].concat());
        let has_change = changes.iter().any(|line| (*line as usize).div_ceil(5) == round);
        assert_eq!(heads.lock().unwrap().len() - before, usize::from(has_change));
        assert_eq!(pr.requested_reviewers(), vec!["carol"; usize::from(round == 4)]);
    }
    let calls = world.model_calls();
    assert_eq!(run().wrote_nothing().state(), "APPROVED");
    assert_eq!((world.model_calls(), world.gemini.triage_calls()), (calls, 20));

    pr.sync();
    for (line, reply) in (1..).zip(replies(&pr, 1..=20).concat()) {
        if changes.contains(&line) {
            let files = world.checkout.git(&["show", "--name-only", "--format=", &reply[..40]]);
            assert_eq!(files, format!("docs/V{line}.md"));
        } else {
            assert!(reply.starts_with(&format!("Why {line}?")), "{reply}");
        }
    }
}

#[test]
fn with_a_bots_token() {
    is_served_in_four_runs(User::Bot, &[1, 2, 5, 7, 18, 20]);
}

#[test]
fn with_the_authors_token() {
    is_served_in_four_runs(User::Bob, &[3, 4, 16]);
}
