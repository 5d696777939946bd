//! When a `[[skip]]` rule lifts the seats, by what is in the change and who really pushed it.

use super::view::PullView;
use crate::sim::story::{Command, Person, Setting};
use crate::sim::world::{Entry, Line};

impl PullView<'_> {
    /// A finding, or a request for a review, sets the rules aside.
    pub fn is_skipped(self) -> bool {
        let by_path = self.settings.has(Setting::SkipByPath)
            && self.diff().files().all(|(file, _)| file == 0);
        let by_author = self.settings.has(Setting::SkipByAuthor) && self.is_by_the_named_author();
        (by_path || by_author)
            && self.answers().all(|(_, call)| call.reported().is_empty())
            && self.last_granted(self.diff(), |it| it == Command::Review).is_none()
    }

    /// If others have pushed, but none of their code is left, the engine may or may not know that.
    /// Then its own record decides.
    fn is_by_the_named_author(self) -> bool {
        let is_gate = |line: &&Line| {
            matches!(line.entry, Entry::Gate { .. }) && line.diff == Some(self.diff())
        };
        let is_recorded = self
            .lines
            .iter()
            .rfind(is_gate)
            .is_some_and(|line| matches!(line.entry, Entry::Gate { is_skipped: true, .. }));
        Person::author_of(self.pr) == Person::Author
            && (self.pull.pushes.iter().all(|push| push.by == Some(Person::Author))
                || (is_recorded && self.is_all_the_authors_code()))
    }

    /// Whether the head is a version that the author made, from nothing but versions of their own.
    fn is_all_the_authors_code(self) -> bool {
        let (mut own_versions, mut is_own) = (Vec::new(), true);
        for push in &self.pull.pushes {
            let work = self.world.commits[push.head].work;
            is_own = own_versions.contains(&work) || (is_own && push.by == Some(Person::Author));
            own_versions.extend(is_own.then_some(work));
        }
        is_own
    }
}
