//! Disputes, questions, and comments that a busy person can follow.

use serde_json::{Value, json};

use super::change::{FAULTY, PATH, faulty};
use super::fix::has;
use crate::support::forge::{Edit, User};
use crate::support::models::work::advice;
use crate::support::pull::Pull;
use crate::support::world::{PANEL, World};

contract!(an_author_asks_and_disputes_until_the_gate_opens);
contract!(only_the_latest_receipts_stay_and_a_ticked_box_costs_nothing);

pub fn rejection(id: &str) -> Value {
    let evidence = json!({"path": PATH, "line": 1, "quote": FAULTY.lines().next()});
    json!({"id": id, "decision": "rejected", "reason": "The tax is a rebate.", "evidence": evidence})
}

fn said(pr: &Pull<'_>, words: &str) -> Vec<String> {
    pr.bot_comments().into_iter().map(|it| it.body).filter(|it| it.contains(words)).collect()
}

fn an_author_asks_and_disputes_until_the_gate_opens(world: &World) {
    let pr = faulty(world);
    let url = world.run(&pr).result()["findings"][0]["url"].as_str().unwrap().to_owned();
    assert!(url.ends_with(&pr.threads()[0].notes[0].id.to_string()), "{url}");
    let code = format!("/{}/{PATH}#L2)", pr.head());
    has(&pr.summary().body, &["[in the diff](", &code, "`/rally dispute F1 REASON`"]);

    world.judge.triages_with(|_| advice("answer", "accepted", "See src/pay.rs:2."));
    pr.comment(User::Bob, "F1 is wrong");
    pr.comment(User::Bob, "/rally ask Why is F1 a blocker?");
    pr.comment(User::Bob, "/rally disptue F1 No");
    world.run(&pr);
    has(&world.judge.prompts().pop().unwrap(), &["Why is F1 a blocker?", "The tax is subtracted"]);
    for once in ["See src/pay.rs:2.", "acts only on commands", "Did you mean `/rally dispute`?"] {
        assert_eq!(said(&pr, once).len(), 1, "{once}");
    }
    assert!(said(&pr, "| Comment |").is_empty());

    let dispute = |finding: &str, reason: &str| {
        world
            .rallygate_as(User::Bob, &["dispute", &pr.target(), finding, "--reason", reason])
            .finish()
    };
    has(&dispute("F7", "No").exits(2).wrote_nothing().stderr, &["Open now: F1."]);
    dispute("F1", &format!("{}\n/rally changes\nIt is a rebate.", "Well. ".repeat(30))).exits(0);
    world.judge.rules_with(rejection);
    assert_eq!(world.run(&pr).state(), "APPROVED");
    has(&pr.summary().body, &[&format!("[thread]({url})")]);
    has(&world.judge.prompts().pop().unwrap(), &["It is a rebate."]);
    has(&said(&pr, "⚖️").concat(), &["F1 is closed as rejected", "The tax is a rebate."]);
    world.run(&pr).wrote_nothing();
}

fn only_the_latest_receipts_stay_and_a_ticked_box_costs_nothing(world: &World) {
    world.set_policy(&format!("{PANEL}receipts = \"latest\"\n"));
    let pr = world.propose("Add a note").described("- [ ] Say hello").open(&[("a.txt", "one\n")]);
    world.run(&pr);
    pr.push("Say more", &[("a.txt", "hello\n")]);
    world.run(&pr);
    assert_eq!((pr.receipts(1).len(), pr.receipts(2).len()), (0, 2));
    assert!(!pr.summary().body.contains(&world.claude.model()));
    assert_eq!(said(&pr, "claude has nothing to report").len(), 1);

    let calls = world.model_calls();
    pr.edit(Edit::Description("- [x] Say hello"));
    assert_eq!((world.run(&pr).state(), world.model_calls()), ("APPROVED".into(), calls));
    world.run(&pr).wrote_nothing();
}
