//! One pull request, and what people do to it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::SignedDuration;

use super::code::{self, Files};
use super::run;
use crate::domain::facts::{
    Abilities, Access, Comment, ForgeKind, Move, MoveKind, PeerReview, Pull, PullState, Repository,
    Stance, State, StatusSlot, Suggestions,
};
use crate::domain::finding::{Claim, Decision, FailureKind, Ruling};
use crate::domain::ids::{
    AgentName, Branch, CommentId, FindingId, Login, Number, Oid, RunId, Subject,
};
use crate::domain::merge::Mergeable;
use crate::domain::people::Push;
use crate::domain::record::{Journal, Refusal};
use crate::policy::Policy;
use crate::rules::input::{
    JournalView, Lookups, Mode, OtherChecks, Pinned, Places, Run, Snapshot, Spending, guarded,
};
use crate::rules::publish::GateView;
use crate::rules::review::{Finding, FindingState};
use crate::rules::verdict::{Assessment, Blocker};

pub const PANEL: &str =
    "[review]\nrequired = [\"claude\", \"gpt\"]\njudge = \"judge\"\naxes = [\"standards\"]\n";
pub const PATH: &str = "pay.rs";
pub const FAULTY: &str = "fn total(price: u32, tax: u32) -> u32 {\n    price - tax\n}\n";
pub const FIXED: &str = "fn total(price: u32, tax: u32) -> u32 {\n    price + tax\n}\n";

const AGENTS: [&str; 4] = ["claude", "gpt", "gemini", "judge"];
const ACCESS: [(&str, Access); 5] = [
    ("alice", Access::Admin),
    ("bob", Access::Writer),
    ("carol", Access::Writer),
    ("dave", Access::Writer),
    ("eve", Access::Outsider),
];

/// Bob's pull request into `main`. Alice is an admin, Carol and Dave are writers, and Eve is not.
/// Five seconds pass before each thing that happens.
pub struct Scene {
    pub snapshot: Snapshot,
    /// What the last run did, in order, such as `call claude` or `status Approved`.
    pub done: Vec<String>,
    pub(super) base: Files,
    pub(super) files: Files,
    pub(super) reports: BTreeMap<AgentName, Vec<Claim>>,
    pub(super) failures: BTreeMap<AgentName, FailureKind>,
    pub(super) judge: Box<dyn Fn(FindingId) -> Ruling>,
    /// How many callers the target has of the change's function. With `None`, reviews have no grounds.
    pub(super) callers: Option<u8>,
    /// Numbers commits, comments and runs.
    pub(super) counter: i64,
}

impl Scene {
    /// `rules` is the policy, without its agents. The pull request adds [`FAULTY`].
    pub fn new(rules: &str) -> Self {
        let mut scene = Self {
            snapshot: first_snapshot(),
            done: Vec::new(),
            base: Files::new(),
            files: Files::new(),
            reports: BTreeMap::new(),
            failures: BTreeMap::new(),
            judge: Box::new(|id| run::ruling(id, Decision::Accepted)),
            callers: None,
            counter: 0,
        };
        scene.set_policy(rules).push(&[(PATH, FAULTY)]);
        scene
    }

    pub fn set_policy(&mut self, rules: &str) -> &mut Self {
        let agent = |name| {
            format!(
                "[agents.{name}]\napi = \"openai\"\nmodel = \"{name}-model\"\nprovider = \"{name}\"\n\
                 base_url = \"http://127.0.0.1:1/v1\"\nkey_env = \"STUB_KEY\"\n"
            )
        };
        let agents: String =
            if rules.contains("[review]") { AGENTS.map(agent).concat() } else { String::new() };
        let policy = Policy::parse("policy", format!("{rules}\n{agents}").as_bytes());
        self.snapshot.policy = policy.map(Arc::new);
        self
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.snapshot.now += SignedDuration::from_secs(seconds);
        self.snapshot.read_at = self.snapshot.now;
        self
    }

    pub(super) fn next_number(&mut self) -> i64 {
        self.counter += 1;
        self.counter
    }

    /// Puts files on the target, and rebases the pull request on them.
    pub fn on_main(&mut self, files: &[(&str, &str)]) -> &mut Self {
        self.base.extend(files.iter().map(|(path, text)| (path.to_string(), text.to_string())));
        self.push(files)
    }

    /// Moves the target to a commit with this many callers of the change's function. From the first
    /// call on, reviews rely on those callers. The branch itself has none.
    pub fn move_target(&mut self, callers: u8) -> &mut Self {
        self.callers = Some(callers);
        self.snapshot.target_tip = Some(Oid::from_bytes(&[self.next_number() as u8; 20]));
        self.snapshot.lookups.grounds.clear();
        self.wait(5)
    }

    pub fn push(&mut self, files: &[(&str, &str)]) -> &mut Self {
        self.files.extend(files.iter().map(|(path, text)| (path.to_string(), text.to_string())));
        let head = Oid::from_bytes(&[self.next_number() as u8; 20]);
        self.move_head(head)
    }

    /// Makes the last push this user's or, with `None`, one of which the forge knows no pusher.
    pub fn pushed_by(&mut self, user: Option<&str>) -> &mut Self {
        self.snapshot.lookups.pushes.last_mut().unwrap().by = user.map(Login::new);
        self
    }

    /// Pushes a commit that deletes this file.
    pub fn remove(&mut self, path: &str) -> &mut Self {
        self.files.remove(path);
        self.push(&[])
    }

    pub(super) fn move_head(&mut self, head: Oid) -> &mut Self {
        let change = code::change(&self.base, &self.files, head.clone());
        let snapshot = &mut self.wait(5).snapshot;
        let rule_files =
            snapshot.valid_policy().map(|it| guarded::files(it, "acme/app", &change, &[], &[]));
        let pinned = Pinned::new(change, Vec::new(), None, None);
        snapshot.pinned =
            Some(Arc::new(Pinned { rule_files: rule_files.unwrap_or_default(), ..pinned }));
        (snapshot.pull.slot, snapshot.pull.head) = (StatusSlot::Commit(head.clone()), head);
        snapshot.statuses.clear();
        let (by, head) = (Some(snapshot.pull.author.clone()), Some(snapshot.pull.head.clone()));
        snapshot.lookups.pushes.push(Push { by, head });
        self
    }

    /// Changes what git says about the head, such as whether it breaks the policy.
    pub fn edit_pinned(&mut self, edit: impl FnOnce(&mut Pinned)) -> &mut Self {
        edit(self.snapshot.pinned.as_mut().and_then(Arc::get_mut).unwrap());
        self
    }

    pub fn retarget(&mut self, target: &str) -> &mut Self {
        self.wait(5).snapshot.pull.target = Branch::new(target);
        self.date_move(MoveKind::Retarget)
    }

    /// Puts the head back to this commit, whose files the pull request must have again.
    pub fn force_push(&mut self, head: &Oid) -> &mut Self {
        self.move_head(head.clone()).date_move(MoveKind::Push)
    }

    fn date_move(&mut self, kind: MoveKind) -> &mut Self {
        let at = self.snapshot.now;
        self.snapshot.lookups.moves.get_or_insert_default().push(Move { kind, at });
        self
    }

    pub fn end(&mut self, state: PullState) -> &mut Self {
        (self.snapshot.pull.state, self.snapshot.pinned) = (state, None);
        self.wait(5)
    }

    pub(super) fn new_comment(&mut self, user: &str, body: &str) -> Comment {
        let (id, created_at) = (CommentId(self.next_number()), self.snapshot.now);
        Comment { id, author: Login::new(user), body: body.into(), created_at, edited: false }
    }

    pub fn comment(&mut self, user: &str, body: &str) -> &mut Self {
        let comment = self.wait(5).new_comment(user, body);
        self.snapshot.comments.push(comment);
        self
    }

    pub fn edit_last_comment(&mut self) -> &mut Self {
        self.snapshot.comments.last_mut().unwrap().edited = true;
        self
    }

    /// Replies in the first thread.
    pub fn reply(&mut self, user: &str, body: &str) -> &mut Self {
        let note = self.wait(5).new_comment(user, body);
        self.snapshot.threads[0].notes.push(note);
        self
    }

    /// Submits a review of the head, in the forge's own way.
    pub fn review(&mut self, user: &str, stance: Stance) -> &mut Self {
        let Comment { id, author, body, created_at: at, .. } = self.wait(5).new_comment(user, "");
        let commit = Some(self.snapshot.pull.head.clone());
        let review =
            PeerReview { id, author, stance: Some(stance), dismissed: false, commit, body, at };
        self.snapshot.reviews.push(review);
        self
    }

    pub fn set_access(&mut self, user: &str, access: Access) -> &mut Self {
        self.snapshot.lookups.access.insert(0, (Login::new(user), access));
        self
    }

    /// From now on this reviewer reports these claims.
    pub fn finds(&mut self, agent: &str, claims: &[Claim]) -> &mut Self {
        self.failures.remove(&AgentName::new(agent));
        self.reports.insert(AgentName::new(agent), claims.to_vec());
        self
    }

    /// From now on each call to this agent fails, until it is given something to find.
    pub fn fails(&mut self, agent: &str, kind: FailureKind) -> &mut Self {
        self.failures.insert(AgentName::new(agent), kind);
        self
    }

    /// The judge accepts every finding unless it is told otherwise.
    pub fn judge_rules(&mut self, rule: impl Fn(FindingId) -> Ruling + 'static) -> &mut Self {
        self.judge = Box::new(rule);
        self
    }

    pub fn assessment(&self) -> Assessment {
        Assessment::of_snapshot(&self.snapshot)
    }

    pub fn gate(&self) -> GateView {
        GateView::of(&self.snapshot)
    }

    pub fn state(&self) -> State {
        self.assessment().verdict.state()
    }

    /// The kinds of blocker, such as `Findings Owed`.
    pub fn blockers(&self) -> String {
        let kind = |it: &Blocker| format!("{it:?}").split(['(', ' ']).next().unwrap().to_owned();
        self.assessment().verdict.blockers().iter().map(kind).collect::<Vec<_>>().join(" ")
    }

    /// Each finding's state, such as `Open Duplicate(F1)`.
    pub fn findings(&self) -> String {
        let state = |it: &Finding| match it.state {
            FindingState::Duplicate(of) => format!("Duplicate({of})"),
            other => format!("{other:?}"),
        };
        self.assessment().review.findings.iter().map(state).collect::<Vec<_>>().join(" ")
    }

    /// The agents that the last run called, in order.
    pub fn calls(&self) -> String {
        self.done.iter().filter_map(|it| it.strip_prefix("call ")).collect::<Vec<_>>().join(" ")
    }

    /// Why the last recorded command was refused, if it was.
    pub fn refusal(&self) -> Option<Refusal> {
        JournalView::of(&self.snapshot.journal).intents().next_back().unwrap().refusal
    }
}

fn first_snapshot() -> Snapshot {
    let (now, subject) = ("2026-03-10T12:00:00Z".parse().unwrap(), Subject::Pull(Number(1)));
    let main = Branch::new("main");
    Snapshot {
        now,
        read_at: now,
        run: Run { id: RunId::new("run"), mode: Mode::Act, command: None, earlier_records: 0 },
        abilities: Abilities {
            kind: ForgeKind::GitHub,
            hosted: true,
            sigil: '#',
            pull_refs: "refs/pull/",
            body_chars: 65_536,
            pipeline_statuses: false,
            reviews_keep_their_commit: false,
            suggestions: Suggestions::Spanned,
        },
        repository: Repository {
            name: "acme/app".into(),
            default_branch: main.clone(),
            me: Login::new("bot"),
            author: Default::default(),
        },
        policy: Policy::parse("policy", b"").map(Arc::new),
        says_advisory: None,
        subject: subject.clone(),
        pull: Pull {
            subject,
            url: None,
            title: "Add the total".into(),
            description: "Sums a price and its tax.".into(),
            author: Login::new("bob"),
            state: PullState::Open,
            draft: false,
            head: Oid::null(),
            branch: Some(Branch::new("total")),
            target: main,
            reviewers: Vec::new(),
            merged_from: None,
            merged_at: None,
            updated_at: now,
            slot: StatusSlot::NoPipeline,
        },
        issue: None,
        origin: None,
        target_tip: None,
        branch_tip: None,
        pinned: None,
        journal: Journal::default(),
        comments: Vec::new(),
        threads: Vec::new(),
        statuses: Vec::new(),
        reviews: Vec::new(),
        lookups: Lookups {
            access: ACCESS.map(|(user, access)| (Login::new(user), access)).into(),
            moves: Some(Vec::new()),
            checks: Some(OtherChecks::default()),
            mergeable: Some(Mergeable::Yes),
            month: Some(Spending::default()),
            ..Lookups::default()
        },
        places: Places::default(),
        earlier: BTreeMap::new(),
        siblings: Vec::new(),
        unready: BTreeMap::new(),
        abandoned: BTreeSet::new(),
        running: BTreeSet::new(),
    }
}
