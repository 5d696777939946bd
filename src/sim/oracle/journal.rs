//! Reads the journal's JSON for itself, as each push lands.

use serde_json::Value;

use super::seen::Version;
use super::text::tagged_calls;
use super::{budget, findings, notes, requests};
use crate::sim::story::{Agent, Pr};
use crate::sim::world::{Check, Entry, Line, Object, World};

pub fn appended(world: &mut World, run: usize, pr: Pr, bytes: &[u8]) {
    notes::published(world, std::str::from_utf8(bytes).unwrap());
    for json in serde_json::Deserializer::from_slice(bytes).into_iter::<Value>() {
        let json = json.unwrap();
        let (id, entry) = (text(&json["id"]), entry(world, pr, &json));
        world.log(|| {
            let brief = [
                "state",
                "command",
                "refusal",
                "sightings",
                "failure",
                "rulings",
                "agent",
                "key",
                "landing",
                "result",
                "head",
                "commit",
            ];
            let brief =
                brief.map(|key| json.get(key).map(|it| format!(" {it}")).unwrap_or_default());
            format!("run {run} records on #{pr}: {}{}", text(&json["kind"]), brief.concat())
        });
        if world.evidence.lines[pr].iter().any(|line| line.id == id) {
            world.violate(Check::RecordedTwice, format!("#{pr} has two of {json}"));
        }
        let diff = json["identity"].as_str().and_then(|it| world.identities.get(it)).copied();
        match &entry {
            Entry::Intent { comment, target, refusal, renews, .. } => {
                let version = Version { diff, target };
                requests::recorded(world, run, *comment, version, refusal.as_deref(), *renews);
            }
            Entry::Resolved { note, reply } => notes::closed(world, *note, *reply),
            Entry::Failed(_) => world.count("agent failures"),
            Entry::Pooled(call, ids) => world.enforce(findings::pooled(world, pr, *call, ids)),
            _ => {}
        }
        let counts = json["by"]["tokens"].as_object().into_iter().flat_map(|it| it.values());
        let tokens = counts.filter_map(Value::as_u64).sum();
        let second = text(&json["at"]).parse::<jiff::Timestamp>().unwrap().as_second();
        let line =
            Line { id, push: world.pushes, landed: world.now(), second, diff, tokens, entry };
        world.enforce(budget::recorded(world, pr, &line));
        world.evidence.lines[pr].push(line);
    }
}

fn text(json: &Value) -> String {
    json.as_str().unwrap_or_else(|| panic!("{json} is no string")).to_owned()
}

fn entry(world: &World, pr: Pr, json: &Value) -> Entry {
    let answer = |signed: &Value| Entry::Answer(tagged_calls(&text(signed))[0]);
    let commit = |oid: &Value| Object::of(&text(oid)).1;
    let note = |key: &Value| key.as_str()?.rsplit(':').next()?.parse().ok();
    match json["kind"].as_str().unwrap() {
        "review" => answer(&json["report"]["summary"]),
        "judgement" => answer(&json["rulings"][0]["ruling"]["reason"]),
        "pooled" => {
            let review = world.evidence.lines[pr].iter().find(|line| json["review"] == line.id);
            let Some(Entry::Answer(call)) = review.map(|line| &line.entry) else {
                panic!("{json} pools no recorded review")
            };
            let ids = json["sightings"].as_array().unwrap().iter();
            Entry::Pooled(*call, ids.map(|it| text(&it["finding"])[1..].parse().unwrap()).collect())
        }
        "failed" => Entry::Failed(Agent::named(&text(&json["by"]["agent"]))),
        "pin" => Entry::Pin,
        "receipt" => Entry::Receipt,
        "intent" => Entry::Intent {
            comment: json["cause"]["comment"]
                .as_i64()
                .or(json["cause"]["review"].as_i64())
                .unwrap(),
            target: text(&json["target"]),
            resumes: json["command"]["verb"] == "resume" && json["refusal"].is_null(),
            refusal: json["refusal"].as_str().map(String::from),
            renews: json["renews"] == true,
        },
        "gate" => Entry::Gate {
            head: Object::of(&text(&json["head"])).1,
            target: text(&json["target"]),
            context: text(&json["context"]),
            is_approved: json["state"] == "APPROVED",
            is_skipped: json["skipped"].is_string(),
        },
        "drafted" => {
            Entry::Drafted { commit: commit(&json["commit"]), note: note(&json["purpose"]["key"]) }
        }
        "pushed" => Entry::Pushed {
            commits: json["commits"].as_array().unwrap().iter().map(commit).collect(),
            landing: text(&json["landing"]["is"]),
        },
        "merge" => Entry::Merge {
            head: commit(&json["head"]),
            is_refused: !json["result"].is_null() && json["result"]["is"] != "merged",
        },
        "raised" => Entry::BlockingNote {
            note: note(&json["key"]).unwrap(),
            finding: text(&json["finding"])[1..].parse().unwrap(),
        },
        "triaged" => Entry::Triaged(note(&json["key"]).unwrap()),
        "pr_event_resolved" => {
            Entry::Resolved { note: note(&json["key"]).unwrap(), reply: json["reply"].as_i64() }
        }
        "pr_watch_start" => Entry::WatchStart { is_inbox: json["target"] == "inbox" },
        "pr_watch_stop" => Entry::WatchStop,
        _ if json["paused"] == true => Entry::Pause,
        _ if json["delivery"].is_string() && !json["error"].is_null() => Entry::FailedDelivery,
        _ => Entry::Other,
    }
}

/// Whether an agent has failed so often that it may need a person's `/rally retry`.
pub fn may_be_exhausted(world: &World, pr: Pr) -> bool {
    Agent::ALL.iter().any(|agent| {
        let is_its = |line: &&Line| matches!(&line.entry, Entry::Failed(by) if by == agent);
        world.evidence.lines[pr].iter().filter(is_its).count() >= 3
    })
}
