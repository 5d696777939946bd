//! Faults in the rules, planted by changing the journal that a run reads. The oracle reads the
//! true one.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::{Value, json};

use super::catch::{caught, caught_in, records};
use crate::domain::fault::Result;
use crate::domain::ids::Subject;
use crate::git::{Refs, Stored};
use crate::journal::JournalReader;
use crate::sim::seams::Seams;
use crate::sim::story::Theme;
use crate::sim::world::Check;

/// Changes the records that the run with this id is about to read.
type Rewrite = fn(&mut Vec<Value>, &str);

struct RewrittenJournal(Seams, Rewrite);

#[async_trait]
impl JournalReader for RewrittenJournal {
    async fn sync(&self) -> Result<Refs> {
        self.0.journals.sync().await
    }

    async fn load(&self, subject: &Subject) -> Result<Option<Stored>> {
        let rewrite = |bytes: Vec<u8>| -> Vec<u8> {
            let mut all = records(&bytes).collect();
            self.1(&mut all, self.0.run.as_ref());
            all.iter().flat_map(|record| format!("{record}\n").into_bytes()).collect()
        };
        let file = self.0.journals.load(subject).await?;
        Ok(file.map(|file| Stored { bytes: file.bytes.map(rewrite), ..file }))
    }

    async fn subjects(&self) -> Result<Vec<Subject>> {
        self.0.journals.subjects().await
    }
}

fn rewriting(seams: Seams, rewrite: Rewrite) -> Seams {
    Seams { journals: Arc::new(RewrittenJournal(seams.clone(), rewrite)), ..seams }
}

/// Gives each command with this verb the value that `field` has in the last `gate` record.
fn follow_the_gate(all: &mut [Value], verb: &str, field: &str) {
    let last = all.iter().rfind(|it| it["kind"] == "gate" && it["identity"].is_string()).cloned();
    let Some(gate) = last else { return };
    for record in all.iter_mut().filter(|it| it["command"]["verb"] == verb) {
        record[field] = gate[field].clone();
    }
}

#[test]
fn working_without_the_lease_is_caught() {
    caught(Check::PaidTwice, |seams| {
        rewriting(seams, |all, run| all.retain(|it| it["kind"] != "lease" || it["run"] == run))
    });
}

#[test]
fn forgetting_a_ruling_is_caught() {
    caught(Check::PaidTwice, |seams| {
        rewriting(seams, |all, _| all.retain(|it| it["kind"] != "judgement"))
    });
}

#[test]
fn forgetting_the_advice_on_a_note_is_caught() {
    caught_in(Theme::Notes, Check::PaidTwice, |seams| {
        rewriting(seams, |all, _| all.retain(|it| it["kind"] != "triaged"))
    });
}

#[test]
fn a_stale_approval_that_opens_the_gate_is_caught() {
    caught_in(Theme::People, Check::Unearned, |seams| {
        rewriting(seams, |all, _| follow_the_gate(all, "approve", "identity"))
    });
}

#[test]
fn an_override_that_follows_a_retarget_is_caught() {
    caught_in(Theme::Decisions, Check::Unearned, |seams| {
        rewriting(seams, |all, _| follow_the_gate(all, "override", "target"))
    });
}

#[test]
fn a_review_that_counts_for_a_target_which_its_giver_never_saw_is_caught() {
    caught_in(Theme::Decisions, Check::Unseen, |seams| {
        rewriting(seams, |all, _| {
            for gate in all.iter_mut().filter(|it| it["kind"] == "gate") {
                gate["target"] = json!("elsewhere");
            }
        })
    });
}

#[test]
fn a_duplicate_that_stays_closed_when_only_its_original_is_fixed_is_caught() {
    caught_in(Theme::Findings, Check::Unearned, |seams| {
        rewriting(seams, |all, _| {
            let judgements = all.iter_mut().filter_map(|it| it.get_mut("rulings")?.as_array_mut());
            for ruled in judgements.flatten().filter(|it| it["ruling"]["decision"].is_object()) {
                ruled["ruling"]["decision"] = json!("rejected");
                ruled["evidenceFound"] = json!(true);
            }
        })
    });
}

#[test]
fn refusing_an_objection_for_its_edit_is_caught() {
    caught_in(Theme::Decisions, Check::Unearned, |seams| {
        rewriting(seams, |all, _| {
            // An edited objection is dated at the run that records it.
            let is_edited =
                |it: &&mut Value| it["command"]["verb"] == "changes" && it["given"] == it["at"];
            for objection in all.iter_mut().filter(is_edited) {
                objection["refusal"] = json!("edited");
            }
        })
    });
}

#[test]
fn answering_a_flood_without_limit_is_caught() {
    caught_in(Theme::Decisions, Check::Storm, |seams| {
        rewriting(seams, |all, _| {
            for refused in all.iter_mut().filter(|it| it["refusal"].is_string()) {
                (refused["actor"], refused["actorId"]) = (refused["id"].clone(), json!(99));
            }
        })
    });
}

#[test]
fn forgetting_what_was_spent_is_caught() {
    caught_in(Theme::Limits, Check::Overspent, |seams| {
        rewriting(seams, |all, _| {
            for tokens in all.iter_mut().filter_map(|it| it.pointer_mut("/by/tokens/input")) {
                *tokens = json!(0);
            }
        })
    });
}
