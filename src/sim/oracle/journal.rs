//! Reads the journal's JSON for itself, as each push lands.

use serde_json::Value;

use super::{Check, calls, requests};
use crate::sim::code::Diff;
use crate::sim::story::{Agent, Pr};
use crate::sim::world::{Object, Time, World};

pub struct Line {
    id: String,
    pub push: usize,
    pub landed: Time,
    /// The change that it is about, if it names one.
    pub diff: Option<Diff>,
    pub entry: Entry,
}

pub enum Entry {
    /// What this call answered.
    Answer(usize),
    /// The ids of the findings that this call reported.
    Pooled(usize, Vec<u32>),
    Failed(Agent),
    Pin,
    Receipt,
    Intent {
        comment: i64,
        refusal: Option<String>,
    },
    Gate {
        head: usize,
        target: String,
        context: String,
        is_approved: bool,
        second: i64,
    },
    Other,
}

pub fn appended(world: &mut World, run: usize, pr: Pr, bytes: &[u8]) {
    for json in serde_json::Deserializer::from_slice(bytes).into_iter::<Value>() {
        let json = json.unwrap();
        let (id, entry) = (text(&json["id"]), entry(world, pr, &json));
        world.note(|| {
            let brief = ["state", "command", "refusal", "sightings", "failure", "rulings", "agent"];
            let brief =
                brief.map(|key| json.get(key).map(|it| format!(" {it}")).unwrap_or_default());
            format!("run {run} records on #{pr}: {}{}", text(&json["kind"]), brief.concat())
        });
        if world.oracle.lines[pr].iter().any(|line| line.id == id) {
            world.breach(Check::RecordedTwice, format!("#{pr} has two of {json}"));
        }
        let diff = json["identity"].as_str().and_then(|it| world.identities.get(it)).copied();
        match &entry {
            Entry::Intent { comment, refusal } => {
                requests::recorded(world, *comment, diff, refusal.as_deref());
            }
            Entry::Failed(_) => world.count("agent failures"),
            _ => {}
        }
        let line = Line { id, push: world.pushes, landed: world.now(), diff, entry };
        world.oracle.lines[pr].push(line);
    }
}

fn text(json: &Value) -> String {
    json.as_str().unwrap_or_else(|| panic!("{json} is no string")).to_owned()
}

fn entry(world: &World, pr: Pr, json: &Value) -> Entry {
    let answer = |signed: &Value| Entry::Answer(calls::signers(&text(signed))[0]);
    match json["kind"].as_str().unwrap() {
        "review" => answer(&json["report"]["summary"]),
        "judgement" => answer(&json["rulings"][0]["ruling"]["reason"]),
        "pooled" => {
            let review = world.oracle.lines[pr].iter().find(|line| json["review"] == line.id);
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
            comment: json["cause"]["comment"].as_i64().unwrap(),
            refusal: json["refusal"].as_str().map(String::from),
        },
        "gate" => Entry::Gate {
            head: Object::of(&text(&json["head"])).1,
            target: text(&json["target"]),
            context: text(&json["context"]),
            is_approved: json["state"] == "APPROVED",
            second: text(&json["at"]).parse::<jiff::Timestamp>().unwrap().as_second(),
        },
        _ => Entry::Other,
    }
}

/// Whether an agent has failed so often that it may need a person's `/rally retry`.
pub fn may_be_exhausted(world: &World, pr: Pr) -> bool {
    Agent::ALL.iter().any(|agent| {
        let is_its = |line: &&Line| matches!(&line.entry, Entry::Failed(by) if by == agent);
        world.oracle.lines[pr].iter().filter(is_its).count() >= 3
    })
}
