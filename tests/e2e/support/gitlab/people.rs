//! People's roles, groups, reviews and reactions on the fake GitLab.

use serde_json::{Value, json};

use super::project::{DEVELOPER, Project, REPORTER, refuse, token_of, user_id, user_json};
use super::routes::{Answer, Request, no_route};
use super::{GitLab, Place};
use crate::support::forge::{Thread, User};
use crate::support::reviewing::{Inline, Reviewing, Verdict};

pub fn member_json(user: User, level: u32) -> Value {
    let mut json = user_json(user);
    json["access_level"] = level.into();
    json
}

impl Project {
    fn set_reviewer(&mut self, iid: u64, user: User, state: &'static str) {
        let request = self.touch(iid);
        request.reviewers.retain(|(other, _)| *other != user);
        request.reviewers.push((user, state));
    }

    /// Also takes the reviewer's approval away.
    pub fn rereview(&mut self, iid: u64, global_id: &str) -> Result<(), &'static str> {
        let mut reviewers = self.request(iid).reviewers.iter().map(|(user, _)| *user);
        let user =
            reviewers.find(|user| global_id == format!("gid://gitlab/User/{}", user_id(*user)));
        let user = user.ok_or("Reviewer not found")?;
        self.set_reviewer(iid, user, "unreviewed");
        self.touch(iid).approvers.retain(|other| *other != user);
        Ok(())
    }
}

impl Request<'_> {
    /// The routes about users and groups. A group has the members of its ancestors too.
    pub fn directory(&self, project: &Project, path: &[&str]) -> Answer {
        match path {
            ["users"] => {
                let fits = |user: &User| {
                    self.param("username").and_then(User::named) == Some(*user)
                        || self.param("search").is_some_and(|text| text.contains(user.login()))
                };
                self.page(User::ALL.into_iter().filter(fits).map(user_json).collect())
            }
            ["users", id] => {
                match User::ALL.into_iter().find(|user| id.parse() == Ok(user_id(*user))) {
                    Some(user) => self.one(json!({"public_email": user.email()})),
                    None => refuse(404, "404 User Not Found"),
                }
            }
            ["groups", name, "members", "all"] if project.groups.contains_key(*name) => {
                let above = || {
                    project
                        .groups
                        .iter()
                        .filter(|(path, _)| format!("{name}/").starts_with(&format!("{path}/")))
                };
                let members =
                    User::ALL.into_iter().filter(|user| above().any(|(_, all)| all.contains(user)));
                self.page(members.map(|user| member_json(user, DEVELOPER)).collect())
            }
            ["groups", name, "projects"] if project.path.starts_with(&format!("{name}/")) => self
                .page(vec![
                    json!({"path_with_namespace": project.path, "empty_repo": false}),
                    json!({"path_with_namespace": format!("{name}/new"), "empty_repo": true}),
                ]),
            ["groups", ..] => refuse(404, "404 Group Not Found"),
            _ => no_route(),
        }
    }

    pub fn awards(&self, project: &mut Project, iid: u64, id: i64) -> Answer {
        let Some(note) = project.notes_of(iid).find(|note| note.id == id) else {
            return refuse(404, "404 Not found");
        };
        let json = |(user, name): &(User, String)| json!({"name": name, "user": user_json(*user)});
        let Some(name) = self.body["name"].as_str() else {
            return self.page(note.awards.iter().map(json).collect());
        };
        let award = (self.user, name.to_owned());
        if note.awards.contains(&award) {
            return refuse(404, "404 Award Emoji Name has already been taken Not Found");
        }
        project.react(id);
        project.notes.get_mut(&id).unwrap().awards.push(award.clone());
        self.one(json(&award))
    }
}

impl Reviewing for GitLab {
    fn token_of(&self, user: User) -> String {
        token_of(user)
    }

    fn revoke_write(&self, user: User) {
        self.project().roles.insert(user, REPORTER);
    }

    fn make_team(&self, name: &str, members: &[User]) -> String {
        let path = format!("acme/{name}");
        self.project().groups.insert(path.clone(), members.into());
        path
    }

    fn leave_team(&self, team: &str, user: User) {
        self.project().groups.get_mut(team).unwrap().retain(|member| *member != user);
    }

    fn review(
        &self,
        pull: u64,
        author: User,
        verdict: Verdict,
        body: &str,
        notes: &[Inline<'_>],
    ) -> i64 {
        let mut project = self.project();
        for (path, line, text) in notes {
            let request = project.request(pull);
            let position = json!({
                "position_type": "text", "old_path": path, "new_path": path, "new_line": line,
                "base_sha": request.base_sha, "start_sha": request.start_sha, "head_sha": request.sha,
            });
            project.write_note(pull, author, text, Place::Thread(Some(position))).unwrap();
        }
        if !body.is_empty() {
            project.write_note(pull, author, body, Place::Alone).unwrap();
        }
        let (state, note) = match verdict {
            Verdict::Approve => ("approved", "approved this merge request"),
            Verdict::Changes => ("requested_changes", "requested changes"),
            Verdict::Comment => ("reviewed", "left review comments"),
        };
        if verdict != Verdict::Comment {
            let approvers = &mut project.touch(pull).approvers;
            approvers.retain(|other| *other != author);
            approvers.extend((verdict == Verdict::Approve).then_some(author));
        }
        if verdict == Verdict::Changes
            || project.request(pull).reviewers.iter().any(|it| it.0 == author)
        {
            project.set_reviewer(pull, author, state);
        }
        project.record(pull, author, note)
    }

    fn dismiss(&self, pull: u64, review: i64) {
        let mut project = self.project();
        let author = project.notes[&review].author;
        let request = project.touch(pull);
        request.approvers.retain(|other| *other != author);
        request.reviewers.retain(|(other, _)| *other != author);
        let note = match project.notes[&review].body.as_str() {
            "requested changes" => format!("removed review request for @{}", author.login()),
            _ => format!("reset approvals from @{} by pushing to the branch", author.login()),
        };
        project.record(pull, User::Alice, &note);
    }

    fn resolve(&self, pull: u64, thread: &Thread, user: User, resolved: bool) {
        let mut project = self.project();
        let discussion = project.notes[&thread.notes[0].id].discussion_id();
        project.resolve(pull, &discussion, user, resolved).unwrap();
    }

    fn request_review(&self, pull: u64, reviewer: User) {
        self.project().set_reviewer(pull, reviewer, "unreviewed");
    }

    fn requested_reviewers(&self, pull: u64) -> Vec<String> {
        let project = self.project();
        let asked =
            project.request(pull).reviewers.iter().filter(|(_, state)| *state == "unreviewed");
        asked.map(|(user, _)| user.login().into()).collect()
    }

    fn reactions(&self, id: i64) -> Vec<(String, String)> {
        self.project().notes[&id]
            .awards
            .iter()
            .map(|(user, name)| (user.login().into(), name.clone()))
            .collect()
    }

    fn internal_note(&self, pull: u64, author: User, body: &str) -> Option<i64> {
        Some(self.project().write_note(pull, author, body, Place::Internal).unwrap())
    }
}
