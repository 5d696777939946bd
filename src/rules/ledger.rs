//! Questions about one subject's records. The same records always give the same answers.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::domain::facts::State;
use crate::domain::ids::{CommentId, Digest, FindingId, Identity, Login, Number, Oid};
use crate::domain::path::RepoPath;
use crate::domain::record::{
    Asked, Cause, Delivery, Drafted, Entry, Event, Failed, GateRecord, Intent, Judgement, Lease,
    MergeAttempt, Pin, Pooled, Posted, Pushed, Raised, Receipt, Record, Resolved, Review, Sealed,
    Triaged, Verb,
};

#[derive(Clone, Copy)]
pub struct Ledger<'a>(pub &'a [Record]);

/// An entry, with its record and its place in the file.
pub struct Row<'a, T> {
    pub line: usize,
    pub record: &'a Record,
    pub it: &'a T,
}

impl<T> Clone for Row<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Row<'_, T> {}

impl<T> std::ops::Deref for Row<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.it
    }
}

macro_rules! rows {
    ($($name:ident: $variant:ident($type:ty)),* $(,)?) => {$(
        pub fn $name(self) -> impl DoubleEndedIterator<Item = Row<'a, $type>> {
            self.0.iter().enumerate().filter_map(|(line, record)| match &record.entry {
                Entry::$variant(it) => Some(Row { line, record, it }),
                _ => None,
            })
        }
    )*};
}

impl<'a> Ledger<'a> {
    rows! {
        leases: Lease(Lease),
        intents: Intent(Intent),
        pins: Pin(Pin),
        reviews: Review(Review),
        failures: Failed(Failed),
        pooled: Pooled(Pooled),
        judgements: Judgement(Judgement),
        receipts: Receipt(Receipt),
        posts: Posted(Posted),
        gates: Gate(GateRecord),
        document_requests: Asked(Asked),
        seals: Sealed(Sealed),
        drafts: Drafted(Drafted),
        pushes: Pushed(Pushed),
        openings: Opened(Number),
        merges: Merge(MergeAttempt),
        events: Event(Event),
        invitations: Invited(Login),
        blocking_notes: Raised(Raised),
        triaged: Triaged(Triaged),
        resolutions: Resolved(Resolved),
        deliveries: Delivery(Delivery),
    }

    pub fn granted(self) -> impl DoubleEndedIterator<Item = Row<'a, Intent>> {
        self.intents().filter(|intent| intent.refusal.is_none())
    }

    /// The last request to review this identity, to fix it, or to try it again.
    pub fn last_request(self, identity: &Identity) -> Option<Row<'a, Intent>> {
        let asks = |verb: &Verb| matches!(verb, Verb::Review | Verb::Retry | Verb::Fix { .. });
        self.granted().rfind(|intent| intent.identity == *identity && asks(&intent.verb))
    }

    /// How often a fresh review of this identity has been asked for. A request that comes before any
    /// seat has finished is served by the review that is under way.
    pub fn round(self, identity: &Identity) -> u32 {
        let requests =
            self.granted().filter(|it| it.identity == *identity && it.verb == Verb::Review);
        requests.fold(0, |round, request| {
            let mut before = self.receipts().take_while(|receipt| receipt.line < request.line);
            round + u32::from(before.any(|it| it.identity == *identity && it.round == round))
        })
    }

    /// The files of a scope, each with its diff's digest.
    pub fn scope(self, scope: &Digest) -> Option<&'a BTreeMap<RepoPath, Digest>> {
        self.pins().find(|pin| pin.scope == *scope).map(|pin| &pin.it.files)
    }

    pub fn posted(self, effect: &Digest, author: &Login) -> Option<Row<'a, Posted>> {
        self.posts().rfind(|posted| posted.effect == *effect && posted.author == *author)
    }

    /// Whether the gate was ever APPROVED at this head.
    pub fn has_passed(self, head: &Oid) -> bool {
        self.gates().any(|gate| gate.head == *head && gate.state == State::Approved)
    }

    /// Whether rallygate made this commit.
    pub fn is_ours(self, commit: &Oid) -> bool {
        self.drafts().any(|draft| draft.commit == *commit)
    }

    /// The highest id that a finding has had.
    pub fn last_finding(self) -> FindingId {
        let pooled = self.pooled().flat_map(|it| &it.it.sightings).map(|it| it.finding);
        pooled.chain(self.blocking_notes().map(|it| it.finding)).max().unwrap_or(FindingId(0))
    }

    /// The reset that started this journal. The commands before it belong to the one set aside.
    pub fn reset(self) -> Option<(CommentId, Timestamp)> {
        self.granted().find_map(|intent| match (&intent.verb, &intent.cause) {
            (Verb::Reset { .. }, Cause::Comment(id, _)) => Some((*id, intent.record.at)),
            _ => None,
        })
    }
}
