//! The fake GitHub's reviews and inline comments, whose anchors must lie in the diff.

use std::ops::Range;

use serde_json::{Value, json};

use super::answer::{Answer, Asked, Outcome};
use super::auth::Token;
use super::rest::{PULLS_WRITE, comment_json, edit, text};
use super::state::{Comment, Omitted, Review, State, Thread};

impl State {
    /// The routes below `/pulls`.
    pub fn review_route(&mut self, asked: &Asked, token: &Token, route: &[&str]) -> Outcome {
        if let ("PUT", [number, "merge"]) = (asked.method.as_str(), route) {
            token.needs(&["contents: write"])?;
            return self.merge_route(self.number(number)?, token, &asked.body);
        }
        token.needs(PULLS_WRITE)?;
        let (body, now) = (&asked.body, self.now());
        match (asked.method.as_str(), route) {
            ("POST", [number, "reviews"]) => self.post_review(self.number(number)?, token, body),
            ("POST", [number, "comments"]) => {
                let number = self.number(number)?;
                let thread = self.thread(number, token, &body["commit_id"], body)?;
                let answer = Answer::new(201, comment_json(&thread.notes[0]));
                self.submit(number, &token.login, "", vec![thread]);
                Ok(answer)
            }
            ("POST", []) => self.propose(token, body),
            ("POST", [number, "requested_reviewers"]) => {
                self.request_reviewers(self.number(number)?, body)
            }
            ("POST", [number, "comments", id, "replies"]) => {
                let reply = self.reply(
                    self.number(number)?,
                    id.parse().unwrap(),
                    &token.login,
                    text(body)?,
                );
                Ok(Answer::new(201, comment_json(&reply.ok_or_else(Answer::not_found)?)))
            }
            ("POST", ["comments", id, "reactions"]) => {
                let threads = self.pulls.iter().flat_map(|pull| &pull.threads);
                let note =
                    threads.flat_map(|thread| &thread.notes).find(|it| id.parse() == Ok(it.id));
                Ok(self.react(note.ok_or_else(Answer::not_found)?.id, token, body))
            }
            ("PATCH", ["comments", id]) => {
                let threads = self.pulls.iter_mut().flat_map(|pull| &mut pull.threads);
                edit(threads.flat_map(|thread| &mut thread.notes), id, body, now)
            }
            ("PUT", [number, "reviews", id]) => {
                let reviews = self.touch(self.number(number)?).reviews.iter_mut();
                edit(reviews.map(|review| &mut review.text), id, body, now)
            }
            _ => Err(Answer::not_found()),
        }
    }

    /// All or nothing. Unlike the other routes, this one lists its complaints as plain strings.
    fn post_review(&mut self, number: u64, token: &Token, request: &Value) -> Outcome {
        let plain = |refusal: Answer| {
            let mut answer = Answer::refusal(422, "Unprocessable Entity");
            answer.body["errors"] = json!([refusal.body["errors"][0]["message"]]);
            answer
        };
        if request["event"] != "COMMENT" {
            return Err(plain(Answer::invalid("event", "the fake takes no drafts or verdicts")));
        }
        let body = text(request).map_err(plain)?;
        let comments = request["comments"].as_array().into_iter().flatten();
        let threads = comments.map(|it| self.thread(number, token, &request["commit_id"], it));
        let threads = threads.collect::<Outcome<_>>().map_err(plain)?;
        Ok(Answer::new(200, self.submit(number, &token.login, body, threads)))
    }

    /// Every inline comment belongs to a review, if only to one without a text.
    pub fn submit(&mut self, number: u64, login: &str, body: &str, threads: Vec<Thread>) -> Value {
        let text = self.write(login, body);
        let json = comment_json(&text);
        let pull = self.touch(number);
        let (comments, commit) = (threads.len(), pull.head.clone());
        pull.reviews.push(Review { text, comments, hidden: false, state: "COMMENTED", commit });
        pull.threads.extend(threads);
        pull.requested.retain(|asked| asked != login);
        json
    }

    /// Only a thread's first comment takes replies.
    pub fn reply(&mut self, number: u64, first: i64, login: &str, body: &str) -> Option<Comment> {
        let reply = self.write(login, body);
        self.touch(number)
            .threads
            .iter_mut()
            .find(|it| it.notes[0].id == first)?
            .notes
            .push(reply.clone());
        self.submit(number, login, "", Vec::new());
        self.touch(number).reviews.last_mut()?.comments = 1;
        Some(reply)
    }

    fn thread(
        &mut self,
        number: u64,
        token: &Token,
        commit: &Value,
        at: &Value,
    ) -> Outcome<Thread> {
        let refuse = |message| Answer::invalid("pull_request_review_thread", message);
        let path = at["path"].as_str().unwrap_or_default();
        let commit = commit.as_str().unwrap_or(&self.pull(number).head);
        let hunks = self.hunks(number, commit, path, at["side"] == "LEFT");
        let hunks = hunks.ok_or_else(|| refuse("Path could not be resolved"))?;
        let line = at["line"].as_u64().unwrap_or_default();
        if at["subject_type"] != "file" {
            let hunk = hunks.iter().find(|hunk| hunk.contains(&line));
            let hunk = hunk.ok_or_else(|| refuse("line must be part of the diff"))?;
            if at["start_line"].as_u64().is_some_and(|start| start >= line || start < hunk.start) {
                return Err(refuse("start line must precede the end line, in the same hunk"));
            }
        }
        let notes = vec![self.write(&token.login, text(at)?)];
        Ok(Thread {
            path: path.into(),
            line: line.try_into().unwrap(),
            resolver: None,
            on_old_side: at["side"] == "LEFT",
            notes,
        })
    }

    /// The lines that the diff shows on one side of a file; `None` for a file that it lacks.
    fn hunks(&self, number: u64, commit: &str, path: &str, old: bool) -> Option<Vec<Range<u64>>> {
        let range = format!("refs/heads/{}...{commit}", self.pull(number).new.target);
        let listing = self.try_git(&["diff", "--name-status", "-z", "--find-renames", &range])?;
        let mut fields = listing.split('\0');
        let names = loop {
            let count = if fields.next()?.starts_with('R') { 2 } else { 1 };
            let names: Vec<_> = fields.by_ref().take(count).collect();
            if names.last() == Some(&path) {
                break names;
            }
        };
        match self.omitted.get(path) {
            Some(Omitted::File) => return None,
            Some(Omitted::Lines) => return Some(Vec::new()),
            None => {}
        }
        let diff = ["--literal-pathspecs", "diff", "--find-renames", &range, "--"];
        let diff = self.try_git(&[&diff[..], &names].concat())?;
        let headers = diff.lines().filter(|line| line.starts_with("@@ "));
        let span = |header: &str| {
            let side = &header.split(' ').nth(if old { 1 } else { 2 }).unwrap()[1..];
            let (start, count) = side.split_once(',').unwrap_or((side, "1"));
            let start: u64 = start.parse().unwrap();
            start..start + count.parse::<u64>().unwrap()
        };
        Some(headers.map(span).collect())
    }
}
