//! Plays the engine's part for a scene: plans, and applies each step to the snapshot.

use std::sync::Arc;
use std::time::Duration;

use super::scene::{PATH, Scene};
use super::words::Terse;
use crate::domain::anchor;
use crate::domain::anchor::Place;
use crate::domain::digest::EffectId;
use crate::domain::facts::{PostedStatus, PullState, Thread};
use crate::domain::finding::{Citation, Claim, Decision, Failure, Report, Ruling, Severity, Usage};
use crate::domain::grounds::{Difference, Ground, GroundKind, Grounds};
use crate::domain::ids::{CommentId, FindingId, Login, RunId, ThreadId};
use crate::domain::path::RepoPath;
use crate::domain::record::{Entry, Journal, Posted, Record, Ruled};
use crate::domain::secrets::Secrets;
use crate::rules::input::{Input, Places};
use crate::rules::plan::{Guarded, Next, Plan, needs, planner};
use crate::rules::publish::Effect;
use crate::rules::review::rulings;
use crate::rules::work::job::PendingCase;
use crate::rules::work::{Ended, Job, JobAnswer, JobOrder, ReviewOrder, answer};

/// What each call reports to have used.
const TOKENS: u64 = 1000;

pub fn claim(severity: Severity, path: &str, quote: &str, title: &str) -> Claim {
    let at = Citation { path: RepoPath::parse(path), line: 1, quote: quote.into() };
    Claim {
        at,
        severity,
        title: title.into(),
        body: format!("{title}, in short."),
        suggestion: None,
        related: Vec::new(),
    }
}

pub fn ruling(finding: FindingId, decision: Decision) -> Ruling {
    Ruling { finding, decision, reason: "The code shows it.".into(), evidence: None }
}

pub fn rejected(finding: FindingId, path: &str, quote: &str) -> Ruling {
    let evidence = Some(Citation { path: RepoPath::parse(path), line: 1, quote: quote.into() });
    Ruling { evidence, ..ruling(finding, Decision::Rejected) }
}

pub fn duplicate_of(finding: FindingId, original: u32) -> Ruling {
    ruling(finding, Decision::Duplicate(FindingId(original)))
}

impl Scene {
    /// A whole run, a minute after what happened before.
    pub fn run(&mut self) -> &mut Self {
        self.start_run();
        for _ in 0..300 {
            let plan = self.plan();
            if plan.is_finished() {
                return self;
            }
            self.execute(&plan);
        }
        panic!("the run does not end: {:?}", self.done);
    }

    /// Begins a run, for a test that takes it step by step.
    pub fn start_run(&mut self) -> &mut Self {
        self.wait(60).done.clear();
        self.snapshot.run.id = RunId::new(format!("run-{}", self.next_number()));
        self
    }

    /// Records what is to be recorded, and gives the plan that follows.
    pub fn plan(&mut self) -> Plan {
        loop {
            self.look_up_code();
            self.look_up_grounds();
            match planner::next(&self.snapshot, &Terse) {
                Next::Execute { plan, .. } => return plan,
                Next::Append(records) => {
                    self.done
                        .extend(records.iter().map(|it| format!("record {}", it.entry.kind())));
                    self.snapshot.journal.records.extend(records);
                }
            }
            assert!(self.done.len() < 2000, "the records do not end");
        }
    }

    pub fn execute(&mut self, plan: &Plan) {
        if let Plan::Reset(opening) = plan {
            self.snapshot.journal = Journal { records: opening.clone(), damage: None };
            self.done.push("reset".into());
            return;
        }
        plan.effects().iter().for_each(|effect| self.apply(effect));
        if let Some(Guarded::Merge { .. }) = plan.guarded() {
            self.done.push("merge".into());
            self.end(PullState::Merged);
        }
        plan.jobs().iter().for_each(|job| self.call(job));
        let is_idle =
            plan.effects().is_empty() && plan.jobs().is_empty() && plan.guarded().is_none();
        if let Some(at) = plan.wake_at().filter(|at| is_idle && *at >= self.snapshot.now) {
            self.done.push("wait".into());
            self.wait(at.duration_since(self.snapshot.now).as_secs() + 1);
        }
    }

    fn place(&self, cited: &Citation) -> Option<Place> {
        let change = &self.snapshot.pinned.as_ref()?.change;
        let text_of = |path: &RepoPath| self.files.get(&path.to_string());
        let path = match text_of(&cited.path) {
            Some(_) => &cited.path,
            None => anchor::successor(change, cited).unwrap_or(&cited.path),
        };
        Some(
            anchor::QuotedFile::new(path.clone(), text_of(path).map_or("", |text| text))
                .place(change, cited),
        )
    }

    fn look_up_code(&mut self) {
        let Some(pinned) = self.snapshot.pinned.clone() else { return };
        let cited = needs::citations(&Input::of(&self.snapshot)).into_iter();
        self.snapshot.places =
            Places(cited.filter_map(|it| Some((it.clone(), self.place(&it)?))).collect());
        let change = &pinned.change;
        self.snapshot
            .earlier
            .entry(change.identity.clone())
            .or_insert_with(|| Arc::new(change.clone()));
    }

    fn grounds(&self, order: &ReviewOrder) -> Grounds {
        let file =
            self.snapshot.pinned.as_ref().and_then(|it| it.change.file(&RepoPath::parse(PATH)));
        let on_branch = file.filter(|_| self.callers.is_some()).map(|file| Ground {
            file: file.digest.clone(),
            kind: GroundKind::Uses,
            path: file.path.clone(),
            name: "total".into(),
            fingerprint: Some("0".into()),
        });
        let rechecked = order.differences.first().map(|it| it.now.clone());
        Grounds { target: order.target.clone(), all: Vec::from_iter(rechecked.or(on_branch)) }
    }

    fn look_up_grounds(&mut self) {
        let fingerprint = self.callers.map(|callers| callers.to_string());
        for ground in needs::grounds(&Input::of(&self.snapshot)).to_check {
            let now = Ground { fingerprint: fingerprint.clone(), ..ground.clone() };
            let (place, shown) = (RepoPath::parse("shop.rs"), "total(1)".into());
            let difference = (now != ground).then(|| Arc::new(Difference { now, place, shown }));
            self.snapshot.lookups.grounds.insert(ground, difference);
        }
    }

    fn record(&mut self, entry: Entry) {
        let cause = self.next_number().to_string();
        self.snapshot.journal.records.push(Record::new(&[&cause], self.snapshot.now, entry));
    }

    fn posted(&mut self, effect: &EffectId, comment: Option<CommentId>) {
        self.record(Entry::Posted(Posted {
            effect: effect.clone(),
            author: Login::new("bot"),
            comment,
        }));
    }

    fn apply(&mut self, effect: &Effect) {
        let done = match effect {
            Effect::Status(update) => {
                let status = update.status().clone();
                self.snapshot.statuses.retain(|it| it.status.context != status.context);
                self.snapshot.statuses.push(PostedStatus { status, creator: None });
                format!("status {:?}", update.status().state)
            }
            Effect::Comment { effect, existing, body } => {
                match self.snapshot.comments.iter_mut().find(|it| Some(it.id) == *existing) {
                    Some(comment) => comment.body.clone_from(body),
                    None => {
                        let comment = self.new_comment("bot", body);
                        self.posted(effect, Some(comment.id));
                        self.snapshot.comments.push(comment);
                    }
                }
                format!("comment {}", body.lines().next().unwrap())
            }
            Effect::Threads(threads) => {
                for (effect, new) in threads {
                    let notes = vec![self.new_comment("bot", &new.body)];
                    let (id, place) =
                        (ThreadId::new(effect.to_string()), Some((new.path.clone(), None)));
                    let thread = Thread {
                        id,
                        resolved: false,
                        resolver: None,
                        resolvable: true,
                        place,
                        notes,
                    };
                    self.snapshot.threads.push(thread);
                    self.posted(effect, None);
                }
                "threads".into()
            }
            Effect::Note { id, body } => {
                let mut notes = self.snapshot.threads.iter_mut().flat_map(|it| &mut it.notes);
                notes.find(|note| note.id == *id).unwrap().body.clone_from(body);
                "note".into()
            }
            Effect::Resolve { thread, resolved } => {
                let resolver = resolved.then(|| self.snapshot.repository.me.clone());
                let thread =
                    self.snapshot.threads.iter_mut().find(|it| it.id == thread.id).unwrap();
                (thread.resolved, thread.resolver) = (*resolved, resolver);
                format!("resolve {resolved}")
            }
            Effect::React { effect, .. } => {
                self.posted(effect, None);
                "react".into()
            }
            other => panic!("a scene cannot apply {other:?}"),
        };
        self.done.push(done);
    }

    fn call(&mut self, job: &Job) {
        let name = &job.agent.name;
        let result = match (self.failures.get(name), &job.order) {
            (Some(kind), _) => Err(Failure::new(*kind, "it failed")),
            (None, JobOrder::Review(order)) => {
                let claims = self.reports.get(name).cloned().unwrap_or_default();
                Ok(JobAnswer::Review(
                    Report { summary: "It adds a sum.".into(), claims },
                    order.of.clone(),
                    self.grounds(order),
                ))
            }
            (None, JobOrder::Judge(order)) => {
                Ok(JobAnswer::Rulings(order.cases.iter().map(|it| self.rule_on(it)).collect()))
            }
            (None, other) => panic!("a scene cannot answer {other:?}"),
        };
        let ended = Ended {
            result,
            usage: Usage { input: TOKENS, ..Usage::default() },
            time: Duration::ZERO,
            lost: Vec::new(),
        };
        self.done.push(format!("call {name}"));
        self.record(answer::entry(job, &self.snapshot.run.id, ended, &Secrets::default()));
    }

    fn rule_on(&self, pending: &PendingCase) -> Ruled {
        let ruling = (self.judge)(pending.case.id);
        let is_evidence =
            |cited: &Citation| self.place(cited).is_some_and(|it| rulings::is_evidence(cited, &it));
        let evidence_found = ruling.evidence.as_ref().is_some_and(is_evidence);
        Ruled {
            ruling,
            evidence_found,
            sightings: pending.sightings,
            reply: pending.reply,
            is_disputed: pending.is_disputed,
        }
    }
}
