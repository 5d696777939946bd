//! What the observer must look up before the rules can decide, so that it asks for nothing else.

use std::collections::BTreeSet;

use crate::domain::facts::{PullState, State};
use crate::domain::finding::{Citation, Claim, Decision, Severity};
use crate::domain::grounds::Ground;
use crate::domain::ids::{Branch, Login, Number, Oid, Subject};
use crate::domain::list::distinct;
use crate::domain::path::RepoPath;
use crate::domain::people::Group;
use crate::domain::record::{GateRecord, Pin, Verb};
use crate::rules::input::command::{asks_for_work, is_vote};
use crate::rules::input::{Input, Rally, Row, Snapshot, skips, threads};
use crate::rules::people::{Request, pushers, requests, roles};
use crate::rules::review::{late, pool, recheck};
use crate::rules::verdict::{Assessment, status_name};
use crate::rules::work::fix::Chain;
use crate::rules::work::merge;
use crate::rules::work::triage::listening;
use crate::rules::work::watch::wanted;

/// What it takes to authorize requests and to count votes.
pub struct PeopleNeeds {
    /// The people whose votes or commands depend on their access.
    pub users: Vec<Login>,
    /// The groups whose members decide something.
    pub groups: BTreeSet<Group>,
    /// Whether a request has to be dated against the pull request's moves.
    pub moves: bool,
}

pub fn people(input: &Input<'_>) -> PeopleNeeds {
    let requests = requests::unrecorded(input);
    PeopleNeeds {
        users: users(input, &requests),
        groups: groups(input, &requests),
        moves: input.is_change() && input.abilities.hosted && requests.iter().any(needs_moves),
    }
}

fn users(input: &Input<'_>, requests: &[Request<'_>]) -> Vec<Login> {
    let words = requests.iter().flat_map(|request| match &request.verb {
        Verb::Request { roles } => &roles[..],
        _ => &[],
    });
    let asked_for_review = words
        .filter(|word| roles::find(input, word).is_none_or(|role| !role.name.is(word)))
        .map(|word| word.user().unwrap_or_else(|| Login::new(word.as_ref())))
        .filter(|user| user.is_plain() || !input.abilities.hosted);
    let voters = input.journal.granted().filter(|it| is_vote(&it.verb)).map(|it| it.actor.clone());
    // What a request for work needs to be granted depends on the author's access.
    let author = (input.is_change() && requests.iter().any(|it| asks_for_work(&it.verb)))
        .then(|| input.pull.author.clone());
    let actors = requests.iter().map(|it| it.actor.clone());
    distinct(actors.chain(asked_for_review).chain(voters).chain(author))
}

/// The groups of the required roles, or of all roles where a command may name any.
fn groups(input: &Input<'_>, requests: &[Request<'_>]) -> BTreeSet<Group> {
    let mut verbs =
        requests.iter().map(|it| &it.verb).chain(input.journal.granted().map(|it| &it.it.verb));
    let may_name_a_role = |verb: &Verb| {
        matches!(
            verb,
            Verb::Approve { role: Some(_), .. } | Verb::Changes { .. } | Verb::Request { .. }
        )
    };
    let is_new_document = input.issue.is_some() && input.journal.document_request().is_none();
    let wants_all = is_new_document || verbs.any(may_name_a_role);
    let roles = roles::known(input);
    let roles = roles.iter().filter(|role| wants_all || role.need.is_some());
    roles.flat_map(|role| role.groups().cloned()).collect()
}

fn needs_moves(request: &Request<'_>) -> bool {
    asks_for_work(&request.verb)
        || matches!(request.verb, Verb::Approve { .. } | Verb::Override { .. } | Verb::Waive { .. })
}

/// Whether a skip rule or an approval depends on who pushed. `input` must not have the pushes yet.
pub fn pushes(input: &Input<'_>) -> bool {
    skips::needs_pushes(input) || pushers::are_needed(input)
}

/// The other people whose access decides something: the author, and those who wrote notes.
pub fn other_users(input: &Input<'_>) -> Vec<Login> {
    let may_be_held = Rally::of(input).is_some_and(|rally| {
        let may_wait = (rally.has_seats() || input.reads_notes())
            && !rally.has_started()
            && !rally.policy.review_outsiders;
        may_wait || rally.depends_on_author()
    });
    let author = &input.pull.author;
    let replies = input.threads.iter().flat_map(|thread| threads::responses(input, thread));
    let repliers = replies.map(|note| &note.author).filter(|login| *login != author);
    let users = may_be_held.then_some(author).into_iter().chain(repliers).cloned();
    distinct(users.chain(listening::authors(input)))
}

/// The label that asks for a pull request, if the issue has it and no pull request yet.
pub fn label(input: &Input<'_>) -> Option<(Number, String)> {
    let (Subject::Issue(number), Some(policy)) = (&input.subject, input.valid_policy()) else {
        return None;
    };
    if policy.fix.agent.is_none() || input.journal.opened_pull().is_some() {
        return None;
    }
    let mut labels = input.issue.as_ref()?.labels.iter();
    Some((*number, labels.find(|label| label.eq_ignore_ascii_case(&policy.fix.label))?.clone()))
}

/// The branch of an issue whose pull request may exist by now.
pub fn proposal(input: &Input<'_>) -> Option<Branch> {
    let may_exist = !input.is_change()
        && input.branch_tip.is_some()
        && input.journal.opened_pull().is_none()
        && input.journal.drafts().next().is_some();
    if may_exist { input.pull.branch.clone() } else { None }
}

/// Someone else's commit on the branch, which may or may not be built on ours.
pub struct Ancestry {
    pub theirs: Oid,
    pub ours: Oid,
}

pub fn ancestry(input: &Input<'_>) -> Option<Ancestry> {
    let chain = Chain::of(input)?;
    Some(Ancestry { theirs: chain.foreign_tip()?.clone(), ours: chain.tip().clone() })
}

/// What is to be read of the repository's own CI, beside the head's checks.
#[derive(Default)]
pub struct CheckNeeds {
    /// The last head that a person pushed, if the head is ours.
    pub earlier_head: Option<Oid>,
    /// The target's tip, for a head that turns out to have no check.
    pub target: Option<Oid>,
    /// Whether a merge may follow.
    pub mergeable: bool,
    /// A target that is not gated, and so may be the branch of another pull request.
    pub parent_branch: Option<Branch>,
}

/// `None` if no rule looks at other checks.
pub fn checks(input: &Input<'_>) -> Option<CheckNeeds> {
    if !input.is_change() {
        return None;
    }
    let has_passed =
        |it: Row<'_, GateRecord>| it.head == input.pull.head && it.state == State::Approved;
    let mergeable =
        merge::is_enabled(input) && input.journal.gates().next_back().is_some_and(has_passed);
    if input.pinned.is_none() || !(mergeable || input.is_our_work()) {
        return wanted::kinds(input).iter().any(|it| it.is_check()).then(CheckNeeds::default);
    }
    let earlier_head =
        if input.is_our_work() { merge::last_persons_head(input).cloned() } else { None };
    let target = &input.pull.target;
    let is_gated = status_name::is_gated(input.valid_policy(), &input.repository, target);
    let parent_branch = (!is_gated).then(|| target.clone());
    Some(CheckNeeds { earlier_head, target: input.target_tip.clone(), mergeable, parent_branch })
}

/// The quotes that have to be found at the head.
pub fn citations(input: &Input<'_>) -> BTreeSet<Citation> {
    let Some(Rally { identity, journal, .. }) = Rally::of(input) else { return BTreeSet::new() };
    let known = journal.findings.iter().map(|history| history.leading(identity).claim);
    let reviews = journal.reviews().filter(|review| review.of.identity == *identity);
    let new = reviews.flat_map(|review| &review.it.report.claims);
    let rulings = journal.judgements().flat_map(|judgement| &judgement.it.rulings);
    let rejections = rulings.map(|it| &it.ruling).filter(|it| it.decision == Decision::Rejected);
    let evidence = rejections.filter_map(|ruling| ruling.evidence.as_ref());
    known.chain(new).map(|claim| &claim.at).chain(evidence).cloned().collect()
}

/// The earlier rallies whose diffs tell which lines of this one are new.
pub fn earlier(input: &Input<'_>) -> Vec<Pin> {
    let Some(rally) = Rally::of(input) else { return Vec::new() };
    // Only such a finding blocks on new lines and not on old ones.
    let lowest =
        rally.rules.iter().map(|it| it.rule.block_on).fold(rally.policy.block_on, Ord::min);
    let matters = |it: &Claim| (lowest..Severity::Blocker).contains(&it.severity);
    let reviews =
        pool::unpooled(&rally).into_iter().filter(|it| it.report.claims.iter().any(matters));
    let receipts = reviews.filter_map(|review| late::previous_receipt(&rally, review));
    let pins =
        receipts.filter_map(|it| rally.journal.pins().rfind(|pin| pin.identity == it.identity));
    pins.map(|pin| pin.it.clone()).collect()
}

/// What it takes to tell whether the grounds of the reviews still hold.
#[derive(Default)]
pub struct GroundNeeds {
    /// Whether the files that the merge would give are needed.
    pub merge: bool,
    pub to_check: Vec<Ground>,
    /// The files of the target whose digests tell a sweep that nothing has changed.
    pub on_target: BTreeSet<RepoPath>,
}

pub fn grounds(input: &Input<'_>) -> GroundNeeds {
    let Some(rally) = Rally::of(input).filter(Rally::has_seats) else {
        return GroundNeeds::default();
    };
    let to_check = rally.policy.agents.iter().flat_map(|agent| recheck::to_check(&rally, agent));
    let to_check = Vec::from_iter(to_check.cloned().collect::<BTreeSet<Ground>>());
    let recorded = rally.journal.reviews().filter_map(|row| row.it.grounds.as_ref());
    let mut on_target: BTreeSet<RepoPath> =
        recorded.flat_map(|it| &it.all).map(|ground| ground.path.clone()).collect();
    if !input.abilities.hosted || !rally.policy.recheck {
        on_target.clear();
    } else if !on_target.is_empty() {
        on_target.extend(rally.change.paths().chain(recheck::cited_paths(rally.journal)).cloned());
    }
    GroundNeeds { merge: !to_check.is_empty() || quotes_the_merge(input), to_check, on_target }
}

/// Whether a quote may be of code that only the merge has.
pub fn quotes_the_merge(input: &Input<'_>) -> bool {
    recheck::cited_paths(&input.journal).next().is_some()
}

/// The grounds that must hold on a merge queue's commit: those of the required seats, unless an
/// override has taken their place.
pub fn grounds_in_queue(snapshot: &Snapshot) -> Vec<Ground> {
    let input = Input::of(snapshot);
    let Some(rally) = Rally::of(&input) else { return Vec::new() };
    let Assessment { review, overridden, .. } = Assessment::of(&input, Some(&rally));
    let seats = review.seats.iter().filter(|seat| seat.required && overridden.is_none());
    let agents = seats.filter_map(|seat| rally.policy.agent(&seat.agent));
    let grounds = agents.flat_map(|agent| recheck::of_agent(&rally, agent));
    Vec::from_iter(grounds.map(|(ground, _)| ground.clone()).collect::<BTreeSet<Ground>>())
}

/// Whether a thread of ours could exist.
pub fn our_threads(input: &Input<'_>) -> bool {
    input.journal.pooled().next().is_some()
}

/// Whether people's threads could hold a command, a note or an event.
pub fn their_threads(input: &Input<'_>) -> bool {
    // Where threads are read apart from comments, each belongs to a review.
    let may_exist = input.is_change() && !input.reviews.is_empty();
    may_exist && (input.pinned.is_some() || !wanted::kinds(input).is_empty())
}

/// Whether git may know of a push of ours that the forge does not report yet.
pub fn another_reading(input: &Input<'_>) -> bool {
    input.is_change()
        && input.pinned.is_some()
        && input.branch_tip.as_ref().is_some_and(|tip| *tip != input.pull.head)
        && input.journal.drafts().next().is_some()
}

/// Whether a watch is about to stop for good, so that a note which we miss now is never delivered.
pub fn last_notes(input: &Input<'_>) -> bool {
    input.pull.state != PullState::Open && input.journal.watches.iter().any(|it| it.is_live())
}
