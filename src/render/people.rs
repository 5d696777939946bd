//! Sentences about people's verdicts: whose approval is missing, who objects, and which approvals
//! count.

use super::audience::Audience;
use super::escape;
use super::grammar::{count, list};
use super::markdown::bullets;
use crate::domain::ids::RoleName;
use crate::domain::record::{DocumentRequest, Verb};
use crate::domain::text;
use crate::rules::input::Snapshot;
use crate::rules::people::{Lapse, Need, Objection, RoleStatus, StaleApproval};
use crate::rules::publish::GateView;

impl Audience {
    /// Says who must approve for a role that is not met yet, and how.
    pub(super) fn owed(&self, owed: &RoleStatus) -> String {
        if self.is_advisory {
            return self.would_be_owed(owed);
        }
        let (role, name) = (&owed.role, self.role(&owed.role.name));
        let approve = self.how_to_approve(None);
        let how = if self.abilities.hosted && !self.head_argument().is_empty() {
            format!("approve in a review, or {approve}")
        } else {
            approve
        };
        let anyone = if self.abilities.hosted {
            "Someone with write access, other than the author,"
        } else {
            "Someone other than the author"
        };
        let again = match &owed.again[..] {
            [] => String::new(),
            again => format!(" {} must look again.", self.mentions(again, "and")),
        };
        let unreadable = owed.unreadable.first().map(|(group, fault)| {
            format!(" {} cannot be read: {}.", self.group(group), self.fault(fault))
        });
        let unreadable = unreadable.unwrap_or_default();
        // In a local repository there may be nobody else to approve, so offer the override.
        let or_override = if self.abilities.hosted {
            String::new()
        } else {
            format!(" Or {}.", self.who_can_override())
        };
        match role.need {
            Some(Need::Guard) => self.guard_owed(owed, &how) + &again,
            Some(Need::Unread(files)) if self.is_review_command => {
                format!("A person must check {} that no reviewer could read.", count(files, "file"))
            }
            Some(Need::Unread(files)) => format!(
                "No reviewer could read {}. {anyone} must check what is listed as not read, then {how}.{again}{or_override}",
                count(files, "file")
            ),
            Some(Need::Anyone) => format!("It needs one approval. {anyone} must {how}.{again}"),
            _ if owed.is_stuck() => {
                let why = match (owed.unreadable.is_empty(), role.approvals) {
                    (false, _) => "",
                    _ if role.is_independent => {
                        " It is independent, and every holder with write access wrote or pushed code."
                    }
                    (true, 1) => " Nobody with write access holds it, other than the author.",
                    (true, _) => {
                        " Too few people with write access hold it, other than the author."
                    }
                };
                format!(
                    "It needs an approval for {name}, which nobody can give.{why}{unreadable} Mend who holds that role, or {}.",
                    self.who_can_override()
                )
            }
            _ => {
                let who = self.mentions(&owed.candidates, "or");
                let ask = match role.approvals.saturating_sub(owed.approvals.len()) {
                    _ if role.name.user().is_some() => {
                        format!("{who} is asked for a review, and must {how}")
                    }
                    1 => format!("It needs an approval for {name}: {who} must {how}"),
                    more => {
                        format!("It needs {more} approvals for {name}: {more} of {who} must {how}")
                    }
                };
                format!("{ask}.{again}{unreadable}")
            }
        }
    }

    pub(super) fn objection(&self, objection: &Objection) -> String {
        let roles: Vec<&RoleName> =
            objection.roles.iter().filter(|role| role.user().is_none()).collect();
        let held = self.for_roles(roles.iter().copied());
        let note = match objection.note.trim_end_matches('.') {
            "" => String::new(),
            note => format!(": {}", self.escape(note)),
        };
        let other = roles
            .iter()
            .find(|role| objection.shared.contains(role))
            .map(|role| format!(" Another holder can {}.", self.how_to_approve(Some(role))));
        let (who, name) = (self.mention(&objection.by), self.escape(objection.by.as_ref()));
        let next_step = if objection.is_answered {
            format!("The code has changed since, so {name} must look again, and can")
        } else {
            format!("The author must answer that, and then {name} can")
        };
        format!(
            "{who} asks for changes{held}{note}. {next_step} {}.{}",
            self.how_to_approve(None),
            other.unwrap_or_default()
        )
    }

    /// ` for A and B`, or nothing if there is no role.
    fn for_roles<'a>(&self, roles: impl Iterator<Item = &'a RoleName>) -> String {
        match list(roles.map(|role| self.role(role))) {
            none if none.is_empty() => none,
            roles => format!(" for {roles}"),
        }
    }

    fn stale_approval(&self, stale: &StaleApproval) -> String {
        let why = match &stale.why {
            Lapse::Changed => "the code that it was given for has changed".into(),
            Lapse::Retargeted(target) => {
                format!("it was given for a merge into {}", self.code(target.as_ref()))
            }
            Lapse::Dismissed => "it was dismissed".into(),
            Lapse::NotWriter => "a verdict needs write access".into(),
            Lapse::NotHolder if stale.roles.is_empty() => {
                "they are not among the holders of any role that is required".into()
            }
            Lapse::NotHolder => "they are no longer among its holders".into(),
            Lapse::NotNeeded(role) => format!("none is needed for {}", self.role(role)),
            Lapse::Author => "the change is their own".into(),
            Lapse::Pusher => "they pushed code to the change, and the role is independent".into(),
            Lapse::UnknownPusher => format!(
                "the role is independent, and the forge does not show who pushed {}. The author \
                 can push again, if only an empty commit, or {}",
                self.head.short(),
                self.who_can_override()
            ),
            Lapse::Unseen => "it was given on another version of the change".to_owned(),
        };
        let roles = self.for_roles(stale.roles.iter());
        format!("The approval of {} does not count{roles}: {why}.", self.escape(stale.by.as_ref()))
    }

    /// The approvals that count, and those that do not.
    pub fn approvals(&self, gate: &GateView) -> Vec<String> {
        let given = gate.tally.roles.iter().filter(|it| !it.approvals.is_empty()).map(|it| {
            let who = self.escape(&list(it.approvers()));
            match it.role.need {
                Some(Need::Unread(files)) => {
                    format!("{who} approved {} that no reviewer could read.", count(files, "file"))
                }
                Some(Need::Guard) => format!("{who} approved the change to the gate's own rules."),
                _ if it.role.holders.is_empty() || it.role.name.user().is_some() => {
                    format!("{who} approved.")
                }
                _ => format!("{who} approved for {}.", self.role(&it.role.name)),
            }
        });
        let pushers =
            gate.tally.approvers().into_iter().filter(|it| gate.tally.pushers.contains(it));
        let pushers = pushers.map(|user| {
            format!("{} approved, and also pushed code to the change.", self.escape(user.as_ref()))
        });
        given
            .chain(pushers)
            .chain(gate.tally.stale.iter().map(|stale| self.stale_approval(stale)))
            .collect()
    }
}

pub fn reminder(snapshot: &Snapshot, owed: &[&RoleStatus]) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let rows = owed.iter().map(|it| audience.owed(it));
    format!("Reminder: this still waits for an approval.\n\n{}", bullets(rows.collect(), 20))
}

/// The body of the issue on which a document is reviewed.
pub fn invitation(snapshot: &Snapshot, gate: &GateView, asked: &DocumentRequest) -> String {
    let audience = Audience::of(snapshot).in_markdown();
    let is_link = ["https://", "http://"].iter().any(|scheme| asked.of.starts_with(scheme))
        && asked.of.chars().all(|c| c.is_ascii_graphic() && !"<>`".contains(c));
    let document = if is_link { format!("<{}>", asked.of) } else { escape::code(&asked.of) };
    let rows = gate.owed().map(|it| audience.owed(it));
    format!(
        "{} asks for a review of {document}.\n\n{}\n\nTo ask for changes, comment `/rally changes NOTE`. From a \
         terminal: `rallygate verdict {} approve`.",
        escape::inline(asked.by.as_ref(), 100),
        bullets(rows.collect(), 20),
        snapshot.subject
    )
}

/// The comment that `verdict`, `request` and `dispute` post in order to give their
/// command.
pub fn command(snapshot: &Snapshot, verb: &Verb, note: &str) -> String {
    let role =
        |role: &Option<RoleName>| role.as_ref().map(|role| format!(" {role}")).unwrap_or_default();
    let head =
        if snapshot.is_change() { format!(" {}", snapshot.pull.head) } else { String::new() };
    let (words, includes_note) = match verb {
        Verb::Approve { role: name, .. } => (format!("approve{}{head}", role(name)), false),
        Verb::Changes { role: name, note: gist } => {
            (format!("changes{} {gist}", role(name)), gist == note.trim())
        }
        Verb::Request { roles } => (
            format!("request {}", roles.iter().map(AsRef::as_ref).collect::<Vec<&str>>().join(" ")),
            true,
        ),
        Verb::Dispute { finding, reason } => {
            let is_one_line = !reason.contains(['\n', '\r']);
            let shown = if is_one_line { reason.clone() } else { text::gist(reason) };
            (format!("dispute {} {shown}", list(finding)), is_one_line)
        }
        _ => (String::new(), true),
    };
    // The rest of the note goes in a block quote, so that none of its lines is read as a command.
    let rest_of_note = if includes_note { "" } else { note };
    let more = rest_of_note.lines().map(|line| format!("\n> {}", line.replace('\r', " ")));
    format!("/rally {}\n{}", words.trim_end(), more.collect::<String>())
}
