//! People's rights, teams and reviews on the fake GitHub.

use serde_json::{Value, json};

use super::GitHub;
use super::answer::{Answer, Asked, Outcome};
use super::auth::{EVERYTHING, Token};
use super::state::{self, State};
use crate::support::forge::{Thread, User};
use crate::support::reviewing::{Inline, Reviewing, Verdict};

/// A reader can still comment, and open issues.
const READER: &[&str] =
    &["contents: read", "statuses: read", "pull-requests: write", "issues: write"];

fn secret(user: User) -> String {
    format!("github_pat_{}", user.login())
}

impl GitHub {
    pub fn rename(&self, user: User, login: &str) {
        self.state().renamed.insert(user, login.into());
    }

    pub fn request_team_review(&self, pull: u64, team: &str) {
        self.state().touch(pull).requested.push(team.into());
    }
}

impl State {
    pub fn login_of(&self, user: User) -> &str {
        self.renamed.get(&user).map_or(user.login(), String::as_str)
    }

    /// The routes about teams and users.
    pub fn directory(&self, asked: &Asked, route: &[&str]) -> Outcome {
        let token = self.authenticate(&asked.bearer)?;
        let row = |user: &User| json!({"login": user.login()});
        match route {
            ["orgs", org, "teams", team, "members"] => {
                token.needs(&["members: read"])?;
                let members =
                    self.teams.get(&format!("{org}/{team}")).ok_or_else(Answer::not_found)?;
                Ok(Answer::page(asked, &self.url, members.iter().map(row).collect()))
            }
            ["search", "users"] => {
                let terms = asked.text("q").unwrap_or_default();
                let found = User::ALL.iter().filter(|user| terms.contains(user.login()));
                Ok(Answer::new(200, json!({"items": found.map(row).collect::<Value>()})))
            }
            ["user", id] => {
                let user = User::ALL.into_iter().find(|user| id.parse() == Ok(user.id()));
                let login = self.login_of(user.ok_or_else(Answer::not_found)?);
                Ok(Answer::new(200, json!({"login": login, "two_factor_authentication": true})))
            }
            ["users", login] => {
                let user = User::named(login).ok_or_else(Answer::not_found)?;
                // The schema has two forms of profile, and a reply must fit just one.
                let profile = json!({"login": login, "email": user.email(), "two_factor_authentication": true});
                Ok(Answer::new(200, profile))
            }
            _ => Err(Answer::not_found()),
        }
    }

    pub fn request_reviewers(&mut self, number: u64, request: &Value) -> Outcome {
        for login in request["reviewers"].as_array().unwrap().iter().filter_map(Value::as_str) {
            let pull = self.touch(number);
            match User::named(login) {
                None => {
                    return Err(Answer::refusal(
                        422,
                        "Reviews may only be requested from collaborators.",
                    ));
                }
                Some(user) if user == pull.new.author => {
                    return Err(Answer::refusal(
                        422,
                        "Review cannot be requested from pull request author.",
                    ));
                }
                Some(_) => pull.requested.retain(|asked| asked != login),
            }
            pull.requested.push(login.into());
        }
        Ok(Answer::new(201, json!({"id": number, "number": number})))
    }
}

impl Reviewing for GitHub {
    fn token_of(&self, user: User) -> String {
        let mut state = self.state();
        let reads = user == User::Outsider || state.demoted.contains(&user);
        state.tokens.insert(
            secret(user),
            Token::new(user.login(), if reads { READER } else { EVERYTHING }),
        );
        secret(user)
    }

    fn revoke_write(&self, user: User) {
        let mut state = self.state();
        state.demoted.push(user);
        let theirs = state.tokens.values_mut().filter(|token| token.login == user.login());
        theirs.for_each(|token| *token = Token::new(user.login(), READER));
    }

    fn make_team(&self, name: &str, members: &[User]) -> String {
        let path = format!("acme/{name}");
        self.state().teams.insert(path.clone(), members.into());
        path
    }

    fn leave_team(&self, team: &str, user: User) {
        self.state().teams.get_mut(team).unwrap().retain(|member| *member != user);
    }

    fn review(
        &self,
        pull: u64,
        author: User,
        verdict: Verdict,
        body: &str,
        notes: &[Inline<'_>],
    ) -> i64 {
        let mut state = self.state();
        assert!(
            verdict == Verdict::Comment || state.pull(pull).new.author != author,
            "an author can only comment"
        );
        let thread = |&(path, line, body): &Inline<'_>| state::Thread {
            path: path.into(),
            line,
            resolver: None,
            on_old_side: false,
            notes: vec![state.write(author.login(), body)],
        };
        let threads = notes.iter().map(thread).collect();
        state.submit(pull, author.login(), body, threads);
        let review = state.touch(pull).reviews.last_mut().unwrap();
        review.state = match verdict {
            Verdict::Approve => "APPROVED",
            Verdict::Changes => "CHANGES_REQUESTED",
            Verdict::Comment => "COMMENTED",
        };
        review.text.id
    }

    fn dismiss(&self, pull: u64, review: i64) {
        self.state()
            .touch(pull)
            .reviews
            .iter_mut()
            .find(|it| it.text.id == review)
            .unwrap()
            .state = "DISMISSED";
    }

    /// This moves no update time.
    fn resolve(&self, _: u64, thread: &Thread, user: User, resolved: bool) {
        let mut state = self.state();
        let mut threads = state.pulls.iter_mut().flat_map(|pull| &mut pull.threads);
        threads.find(|it| it.notes[0].id == thread.notes[0].id).unwrap().resolver =
            resolved.then(|| user.login().into());
    }

    fn request_review(&self, pull: u64, reviewer: User) {
        assert!(
            self.state().request_reviewers(pull, &json!({"reviewers": [reviewer.login()]})).is_ok()
        );
    }

    fn requested_reviewers(&self, pull: u64) -> Vec<String> {
        self.state().pull(pull).requested.clone()
    }

    fn reactions(&self, id: i64) -> Vec<(String, String)> {
        let state = self.state();
        let on_it = state.reactions.iter().filter(|(comment, ..)| *comment == id);
        on_it.map(|(_, login, content)| (login.clone(), content.clone())).collect()
    }
}
