//! Who holds which role, and who may give which command.

use crate::sim::story::{Command, Person, Role};
use crate::sim::world::{Forge, Request};

pub fn holds_role(forge: &Forge, person: Person, role: Role) -> bool {
    match role {
        // The policy names its holders by login.
        Role::Lead => {
            person != Person::Admin && !(person == Person::Writer && forge.is_writer_renamed)
        }
        Role::Core => forge.is_in_team(person),
        Role::Inspect => matches!(person, Person::Admin | Person::Expert),
    }
}

impl Request {
    pub fn has_right(&self, forge: &Forge) -> bool {
        let is_author = self.person == Person::author_of(self.pr);
        match self.command {
            Command::Help => true,
            Command::Unknown => false,
            _ if !forge.may_write(self.person) => false,
            Command::Override => self.person == Person::Admin,
            Command::Review
            | Command::Retry
            | Command::Request(_)
            | Command::Fix
            | Command::Resume => true,
            Command::Waive(_) | Command::Approve | Command::ApproveAs(_) | Command::Changes => {
                !is_author
            }
        }
    }

    pub fn has_role(&self, forge: &Forge) -> bool {
        !matches!(self.command, Command::ApproveAs(role) if !holds_role(forge, self.person, role))
    }
}
