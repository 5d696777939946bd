//! Folds one subject's records into the lists that the rules ask about.
//!
//! The same records always give the same view. Reading them from git is the job of `journal/`.

use jiff::Timestamp;

use super::file_lists::{FileList, FileLists};
use super::history::FindingHistory;
use super::row::Row;
use super::watches::{WatchState, WatchStatus};
use super::{command, history, watches};
use crate::domain::digest::{EffectId, Identity, ScopeDigest};
use crate::domain::facts::{Pull, State};
use crate::domain::finding::Decision;
use crate::domain::ids::{CommentId, FindingId, Login, Number, Oid, RunId};
use crate::domain::record::Event;
use crate::domain::record::{
    BlockingNote, Cause, DeliveryAttempt, DocumentRequest, Drafted, Entry, Failed, GateRecord,
    Intent, Journal, Judgement, Lease, MergeAttempt, Pin, Pooled, Posted, Pushed, Receipt, Record,
    Resolved, Review, Sealed, Triaged, Verb,
};

macro_rules! journal_view {
    ($($name:ident: $variant:ident($type:ty)),* $(,)?) => {
        #[derive(Default)]
        pub struct JournalView<'a> {
            pub records: &'a [Record],
            /// All that is recorded about each finding of a reviewer, ordered by id.
            pub findings: Vec<FindingHistory<'a>>,
            /// Oldest first.
            pub watches: Vec<WatchState>,
            pub file_lists: FileLists<'a>,
            $($name: Vec<Row<'a, $type>>,)*
        }

        impl<'a> JournalView<'a> {
            fn add(&mut self, line: usize, record: &'a Record) {
                match &record.entry {
                    $(Entry::$variant(it) => self.$name.push(Row { line, record, it }),)*
                    _ => {}
                }
            }

            $(
                /// Oldest first.
                pub fn $name(&self) -> impl DoubleEndedIterator<Item = Row<'a, $type>> {
                    self.$name.iter().copied()
                }
            )*
        }
    };
}

journal_view! {
    leases: Lease(Lease),
    releases: Release(RunId),
    intents: Intent(Intent),
    pins: Pin(Pin),
    reviews: Review(Review),
    failures: Failed(Failed),
    pooled: Pooled(Pooled),
    judgements: Judgement(Judgement),
    receipts: Receipt(Receipt),
    posts: Posted(Posted),
    gates: Gate(GateRecord),
    document_requests: DocumentRequest(DocumentRequest),
    seals: Sealed(Sealed),
    drafts: Drafted(Drafted),
    pushes: Pushed(Pushed),
    opened_pulls: Opened(Number),
    merges: Merge(MergeAttempt),
    events: Event(Event),
    invitations: Invited(Login),
    blocking_notes: BlockingNote(BlockingNote),
    triaged: Triaged(Triaged),
    resolutions: Resolved(Resolved),
    deliveries: Delivery(DeliveryAttempt),
}

impl<'a> JournalView<'a> {
    pub fn of(journal: &'a Journal) -> Self {
        let mut view = Self { records: &journal.records, ..Self::default() };
        for (line, record) in journal.records.iter().enumerate() {
            view.add(line, record);
            watches::apply(&mut view.watches, line, record);
            if let Entry::Pin(Pin { scope, files, delta, .. })
            | Entry::Receipt(Receipt { scope, files, delta, .. }) = &record.entry
            {
                view.file_lists.add(scope, files, delta.as_ref());
            }
        }
        view.findings = history::fold(&view.reviews, &view.pooled, &view.judgements, &view.intents);
        view
    }

    /// The intents that were not refused.
    pub fn granted(&self) -> impl DoubleEndedIterator<Item = Row<'a, Intent>> {
        self.intents().filter(|intent| intent.refusal.is_none())
    }

    pub fn finding(&self, id: FindingId) -> Option<&FindingHistory<'a>> {
        let at = self.findings.binary_search_by_key(&id, |history| history.id).ok()?;
        self.findings.get(at)
    }

    /// The finding that the judge last called this one a duplicate of.
    pub fn original_of(&self, duplicate: &FindingHistory<'_>) -> Option<&FindingHistory<'a>> {
        match duplicate.rulings.last()?.ruled.ruling.decision {
            Decision::Duplicate(of) => self.finding(of),
            _ => None,
        }
    }

    /// The highest id that a finding has had.
    pub fn last_finding(&self) -> FindingId {
        let pooled = self.pooled().flat_map(|it| &it.it.sightings).map(|it| it.finding);
        pooled.chain(self.blocking_notes().map(|it| it.finding)).max().unwrap_or(FindingId(0))
    }

    /// The last request to review this version of the change, to fix it, or to try it again.
    pub fn last_request(&self, identity: &Identity) -> Option<Row<'a, Intent>> {
        self.granted().rfind(|it| it.identity == *identity && command::asks_for_work(&it.verb))
    }

    /// How often a fresh review of this version has been asked for. A request that comes before any
    /// seat has finished is served by the review that is under way, and does not count.
    pub fn round(&self, identity: &Identity) -> u32 {
        let requests =
            self.granted().filter(|it| it.identity == *identity && it.verb == Verb::Review);
        requests.fold(0, |round, request| {
            let mut before = self.receipts().take_while(|receipt| receipt.line < request.line);
            round + u32::from(before.any(|it| it.identity == *identity && it.round == round))
        })
    }

    /// The files of a scope, each with its diff's digest, if a pin or a receipt lists them.
    pub fn files_of(&self, scope: &ScopeDigest) -> Option<&FileList<'a>> {
        self.file_lists.get(scope)
    }

    /// The files that were reviewed in this version of the change.
    pub fn files_at(&self, identity: &Identity) -> Option<&FileList<'a>> {
        self.files_of(&self.pins().rfind(|pin| pin.identity == *identity)?.scope)
    }

    /// Whether this was posted, under any account.
    pub fn has_posted(&self, effect: &EffectId) -> bool {
        self.posts().any(|posted| posted.effect == *effect)
    }

    /// Whether the gate was ever APPROVED at this head.
    pub fn has_passed(&self, head: &Oid) -> bool {
        self.gates().any(|gate| gate.head == *head && gate.state == State::Approved)
    }

    /// The last `gate` record for the version that a pull request has, or was merged at.
    pub fn last_gate_of(&self, pull: &Pull) -> Option<Row<'a, GateRecord>> {
        self.gates().rfind(|gate| {
            gate.head == pull.head && gate.target == pull.target && gate.identity.is_some()
        })
    }

    /// Whether rallygate made this commit.
    pub fn is_our_commit(&self, commit: &Oid) -> bool {
        self.drafts().any(|draft| draft.commit == *commit)
    }

    /// The `/rally reset` that started this journal: its comment, and when it was carried out.
    pub fn reset(&self) -> Option<(CommentId, Timestamp)> {
        self.granted().find_map(|intent| match (&intent.verb, &intent.cause) {
            (Verb::Reset { .. }, Cause::Comment(id, _)) => Some((*id, intent.record.at)),
            _ => None,
        })
    }

    /// The watch that feeds triage, unless it has stopped.
    pub fn live_inbox(&self) -> Option<&WatchState> {
        self.watches.iter().find(|it| it.is_inbox() && it.is_live())
    }

    /// The newest watch that feeds or fed triage.
    pub fn last_inbox(&self) -> Option<&WatchState> {
        self.watches.iter().rfind(|it| it.is_inbox())
    }

    pub fn is_inbox_paused(&self) -> bool {
        self.live_inbox().is_some_and(|it| it.status == WatchStatus::Paused)
    }

    /// The request that opened a document's review.
    pub fn document_request(&self) -> Option<&'a DocumentRequest> {
        self.document_requests().next().map(|request| request.it)
    }

    /// The record that a document is approved for good.
    pub fn seal(&self) -> Option<&'a Sealed> {
        self.seals().next().map(|seal| seal.it)
    }

    /// The pull request that rallygate opened for an issue.
    pub fn opened_pull(&self) -> Option<Number> {
        self.opened_pulls().next().map(|opened| *opened.it)
    }
}
