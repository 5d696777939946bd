//! What the simulated forge and its git repository hold.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::domain::facts::{Comment, Move, MoveKind, PeerReview, Status, Thread};
use crate::domain::ids::{AccountId, Login, Oid};
use crate::domain::merge::CheckState;
use crate::sim::code::Diff;
use crate::sim::story::{NEW_LOGIN, Person, Platform, Pr, Target};

pub const BOT: &str = "rallygate-bot";

#[derive(Clone, Debug)]
pub struct Pull {
    /// An index into `World::commits`. So are the earlier heads in `past`.
    pub head: usize,
    pub past: Vec<usize>,
    /// Each head that it has had, oldest first, with who pushed it.
    pub pushes: Vec<Push>,
    pub target: Target,
    pub is_open: bool,
    pub is_merged: bool,
    pub is_draft: bool,
    pub description: &'static str,
    pub updated_at: Timestamp,
    /// When the head or the target changed, as far as this forge's timeline reports it.
    pub moves: Vec<Move>,
    pub reviews: Vec<PeerReview>,
    pub comments: Vec<Arc<Comment>>,
    pub threads: Vec<Arc<Thread>>,
}

impl Pull {
    /// Gitea's timeline loses all earlier pushes at each force-push and each retarget.
    pub fn add_move(&mut self, platform: Platform, new: Move) {
        if platform == Platform::Gitea {
            self.moves.retain(|it| it.kind != MoveKind::Push);
        }
        self.moves.push(new);
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Push {
    /// `None` is the engine.
    pub by: Option<Person>,
    pub head: usize,
}

/// What the forge's API holds at one moment.
#[derive(Clone, Default)]
pub struct Forge {
    pub pulls: BTreeMap<Pr, Arc<Pull>>,
    /// By commit and context.
    pub statuses: Arc<BTreeMap<(usize, String), Status>>,
    /// The other checks that have started on each commit.
    pub checks: Arc<BTreeMap<usize, (&'static [&'static str], CheckState)>>,
    pub has_expert_lost_access: bool,
    pub is_writer_renamed: bool,
    /// Who has joined or left the team an odd number of times.
    pub has_changed_team: [bool; Person::ALL.len()],
}

/// The names of the repository's other CI checks.
pub const CHECKS: &[&str] = &["lint", "build"];

impl Forge {
    pub fn login(&self, person: Person) -> Login {
        let name = if person == Person::Writer && self.is_writer_renamed {
            NEW_LOGIN
        } else {
            person.login()
        };
        Login::new(name).with_account(Some(AccountId(person as u64 + 1)))
    }

    pub fn may_write(&self, person: Person) -> bool {
        match person {
            Person::Author | Person::Writer | Person::Admin => true,
            Person::Expert => !self.has_expert_lost_access,
            Person::Outsider | Person::ReviewBot | Person::SecurityBot => false,
        }
    }

    pub fn is_in_team(&self, person: Person) -> bool {
        matches!(person, Person::Author | Person::Admin | Person::Expert)
            != self.has_changed_team[person as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Commit {
    pub work: Diff,
    /// The commit of the default branch that it builds on: an index into `World::trunk`.
    pub base: usize,
    /// Replaced by a force-push.
    pub is_gone: bool,
    pub parent: Option<usize>,
}

/// A pull request's branch, which git shows before the forge's API does.
#[derive(Clone, Copy, Default)]
pub struct Tip {
    pub commit: usize,
    /// `None` is the engine.
    pub pushed_by: Option<Person>,
    /// The forge's API will report this commit only after a run has given up waiting for it.
    pub is_overdue: bool,
}

/// The journal branch: each subject's file, and the number of the push that last changed it.
pub type Journals = BTreeMap<Pr, (usize, Arc<Vec<u8>>)>;

/// The kinds of git object, each numbered from 0.
#[derive(Clone, Copy, PartialEq)]
pub enum Object {
    Head,
    Trunk,
    Legacy,
    Journal,
}

impl Object {
    pub fn oid(self, number: usize) -> Oid {
        let mut bytes = [0; 20];
        bytes[..3].copy_from_slice(&[0xa0 + self as u8, (number >> 8) as u8, number as u8]);
        Oid::from_bytes(&bytes)
    }

    pub fn of(oid: &str) -> (Self, usize) {
        let number = |digits| usize::from_str_radix(digits, 16).unwrap();
        let kinds = [Self::Head, Self::Trunk, Self::Legacy, Self::Journal];
        (kinds[number(&oid[1..2])], number(&oid[2..6]))
    }
}
