//! Each command is recorded once, granted only with the right, and answered if it is refused.

use super::notes;
use super::view::{Outcome, PullView};
use crate::domain::facts::Comment;

use super::seen::Version;
use crate::sim::story::{Command, DefectKind, Person, Pr, Setting};
use crate::sim::world::{
    Check, Entry, Line, Medium, Post, Request, STALENESS, Violation, World, ensure,
};

/// The most commands of one person without write access that get a record, and an answer.
const MOST_FOR_OUTSIDER: usize = 5;

pub fn written(
    world: &mut World,
    pr: Pr,
    person: Person,
    command: Command,
    comment: &Comment,
    medium: Medium,
) {
    let request = Request {
        comment: comment.id.0,
        command,
        pr,
        person,
        written: world.now(),
        second: comment.created_at.as_second(),
        head: world.pull(pr).head,
        diff: world.diff(world.pull(pr)),
        target: world.pull(pr).target,
        medium,
        edited: None,
        dismissed: None,
        is_recorded: false,
        needs_answer: false,
    };
    world.evidence.requests.push(request);
}

pub fn dismissed(world: &mut World, pr: Pr, person: Person) {
    let now = world.now();
    for it in world
        .evidence
        .requests
        .iter_mut()
        .filter(|it| it.medium == Medium::ReviewButton && (it.pr, it.person) == (pr, person))
    {
        it.dismissed.get_or_insert(now);
    }
}

/// Marks this person's latest command as edited, and returns the id of its comment.
pub fn edited(world: &mut World, pr: Pr, person: Person) -> Option<i64> {
    let (now, mut requests) = (world.now(), world.evidence.requests.iter_mut());
    let request = requests.rfind(|it| it.is_comment() && (it.pr, it.person) == (pr, person))?;
    request.edited.get_or_insert(now);
    Some(request.comment)
}

/// How many records the commands of this person have in the journal.
fn records_of(world: &World, pr: Pr, person: Person) -> usize {
    let is_theirs = |line: &&Line| matches!(line.entry, Entry::Intent { comment, .. } if world.evidence.request(comment).person == person);
    world.evidence.lines[pr].iter().filter(is_theirs).count()
}

/// Checks a command's record as it lands in the journal: was it rightly granted, or refused?
pub fn recorded(
    world: &mut World,
    run: usize,
    comment: i64,
    version: Version<'_>,
    refusal: Option<&str>,
    renews: bool,
) {
    let request = world.evidence.requests.iter_mut().find(|it| it.comment == comment).unwrap();
    request.is_recorded = true;
    request.needs_answer = request.is_comment()
        && (refusal.is_some() || matches!(request.command, Command::Help | Command::Request(_)));
    let what = match (request.approves() || request.command == Command::Changes, refusal) {
        (true, None) => "verdicts granted",
        (true, Some(_)) => "verdicts refused",
        (false, None) => "commands granted",
        (false, Some(_)) => "commands refused",
    };
    world.count(what);

    let request = world.evidence.request(comment);
    let Request { command, person, pr, .. } = *request;
    let why = || {
        format!("{command:?} by {person:?} on #{pr} has the refusal {refusal:?}, for {version:?}")
    };
    let is_bounded =
        person != Person::Outsider || records_of(world, pr, person) < MOST_FOR_OUTSIDER;
    let verdict = match refusal {
        None => ensure(request.may_be_granted(world, run), Check::Misjudged, why).and(ensure(
            request.may_be_about(world, run, version, renews),
            Check::Unseen,
            why,
        )),
        Some(_) => ensure(!request.must_be_granted(world, run), Check::Misjudged, why),
    };
    world.enforce(verdict.and(ensure(is_bounded, Check::Storm, why)));
}

impl Request {
    /// Anyone with write access can edit another's comment, so an edited command counts only if
    /// it cannot open the gate or cost money.
    fn survives_an_edit(&self) -> bool {
        matches!(self.command, Command::Changes | Command::Request(_) | Command::Help)
    }

    fn may_be_granted(&self, world: &World, run: usize) -> bool {
        let since = world.runs[run].started.saturating_sub(STALENESS);
        // Access and teams are read apart, so they may be of different moments.
        let states = || world.forge.since(since).iter().map(|(_, it)| it);
        let has_its_finding = match self.command {
            Command::Waive(id) => PullView::now(world, self.pr).has_finding(id),
            _ => true,
        };
        states().any(|it| self.has_right(it))
            && states().any(|it| self.has_role(it))
            && has_its_finding
            && (self.survives_an_edit() || self.edited.is_none_or(|time| time >= since))
    }

    /// Whether the command is so plainly in order that the engine must not refuse it.
    fn must_be_granted(&self, world: &World, run: usize) -> bool {
        let since = world.runs[run].started.saturating_sub(STALENESS);
        let mut states = world.forge.since(since).iter().map(|(_, it)| it);
        let view = PullView::now(world, self.pr);
        let was_broken = world.trunk.0.iter().any(|(_, it)| it.has(Setting::Broken));
        let is_possible = match self.command {
            Command::ApproveAs(_) | Command::Request(_) => {
                !was_broken && view.settings.has(Setting::Roles)
            }
            Command::Fix => !was_broken && view.settings.has(Setting::Implementer),
            Command::Resume => notes::is_paused(view.lines),
            Command::Waive(id) => {
                PullView { lines: self.lines_before(world), ..view }.has_finding(id)
            }
            _ => true,
        };
        is_possible
            && states.all(|it| self.has_right(it) && self.has_role(it))
            && (self.survives_an_edit() || self.edited.is_none())
            && self.is_unambiguous(world, run)
    }
}

pub fn settled(world: &World, pr: Pr) -> Result<(), Violation> {
    let view = PullView::now(world, pr);
    if !view.pull.is_open {
        return Ok(());
    }
    let requests = || world.evidence.requests.iter().filter(|request| request.pr == pr);
    for request in requests().filter(|it| it.dismissed.is_none() && !it.is_recorded) {
        let is_past_the_limit = !world.forge.now().may_write(request.person)
            && records_of(world, pr, request.person) >= MOST_FOR_OUTSIDER;
        ensure(is_past_the_limit, Check::RequestDropped, || {
            format!("{:?} is not recorded", request.command)
        })?;
    }
    let is_answer = |(on, post): &&(Pr, Post)| *on == pr && matches!(post, Post::Answer(_));
    let given = world.evidence.posts.iter().filter(is_answer).count();
    let owed = requests().filter(|request| request.needs_answer).count();
    ensure(given == owed, Check::RequestDropped, || format!("{given} answers, for {owed} owed"))?;

    let is_judged =
        [Setting::NoJudge, Setting::Broken].iter().all(|setting| !view.settings.has(*setting))
            && !view.is_held()
            && !view.is_skipped()
            && !view.is_overridden();
    for defect in
        view.diff().defects().filter(|defect| is_judged && defect.kind == DefectKind::Disputed)
    {
        let is_unheard = view.is_argued(defect) && view.outcome(defect) == Outcome::Stands;
        ensure(!is_unheard, Check::RequestDropped, || {
            format!("no judge heard the reply on {defect:?}")
        })?;
    }
    Ok(())
}
