//! How pull requests open, become ready and merge on the fake GitHub.

use serde_json::{Value, json};

use super::answer::{Answer, Outcome};
use super::auth::Token;
use super::objects::{Problem, Resolved, connection};
use super::state::{PullState, Queued, State};
use crate::support::checkout::git;
use crate::support::forge::{NewPull, User};

impl State {
    /// An installation's pull request appears as the bot user's.
    pub fn propose(&mut self, token: &Token, request: &Value) -> Outcome {
        let field = |name: &str| request[name].as_str().unwrap_or_default().to_owned();
        let new = NewPull {
            author: User::named(&token.login).unwrap_or(User::Bot),
            title: field("title"),
            description: field("body"),
            branch: field("head"),
            from_fork: false,
            target: field("base"),
            draft: request["draft"] == true,
        };
        let ahead = self.try_git(&[
            "rev-list",
            &format!("refs/heads/{}..refs/heads/{}", new.target, new.branch),
        ]);
        let mut open =
            self.pulls.iter().filter(|it| it.state == PullState::Open && !it.new.from_fork);
        let complaint = if new.draft && !self.settings.has_drafts {
            "Draft pull requests are not supported in this repository."
        } else if open.any(|it| it.new.branch == new.branch && it.new.target == new.target) {
            "A pull request already exists for this branch."
        } else if ahead.is_none_or(|commits| commits.is_empty()) {
            "No commits between the base and the head"
        } else {
            let number = self.add_pull(new, String::new(), String::new());
            self.synchronize(number);
            return Ok(Answer::new(201, json!({"id": number, "number": number})));
        };
        Err(Answer::invalid("head", complaint))
    }

    fn has_queue(&self, number: u64) -> bool {
        self.settings.has_queue && self.pull(number).new.target == "main"
    }

    fn merge_state(&self, number: u64) -> &'static str {
        let pull = self.pull(number);
        if self.merge_commit(number, &self.tip(&pull.new.target)).is_err() {
            "DIRTY"
        } else if self.admits(&pull.new.target, &pull.head).is_err() {
            "BLOCKED"
        } else {
            "CLEAN"
        }
    }

    /// An admin's token passes the branch's rules without asking to.
    pub fn merge_route(&mut self, number: u64, token: &Token, request: &Value) -> Outcome {
        let refuse = |reason: String| Answer::refusal(405, reason.trim_start_matches("405 "));
        let pull = self.pull(number);
        if pull.state != PullState::Open || pull.new.draft {
            return Err(refuse("Pull Request is not mergeable".into()));
        }
        if request["sha"].as_str().is_some_and(|sha| sha != pull.head) {
            return Err(Answer::refusal(
                409,
                "Head branch was modified. Review and try the merge again.",
            ));
        }
        if token.login != User::Alice.login() {
            self.admits(&pull.new.target, &pull.head).map_err(refuse)?;
            if self.has_queue(number) {
                return Err(refuse("Changes must be made through the merge queue".into()));
            }
        }
        let onto = self.tip(&pull.new.target);
        let mut commit = self.merge_commit(number, &onto).map_err(refuse)?;
        if request["merge_method"] != "merge" {
            let tree = format!("{commit}^{{tree}}");
            commit = git(&self.dir(), &["commit-tree", &tree, "-p", &onto, "-m", &pull.new.title]);
        }
        self.land(number, &commit);
        Ok(Answer::new(
            200,
            json!({"sha": commit, "merged": true, "message": "Pull Request successfully merged"}),
        ))
    }

    /// Gives the commit that tests it.
    pub fn enqueue(&mut self, pull: u64) -> Result<String, String> {
        let onto = self.queue.last().map_or_else(|| self.tip("main"), |last| last.commit.clone());
        let commit = self.merge_commit(pull, &onto)?;
        let branch = format!("refs/heads/gh-readonly-queue/main/pr-{pull}-{onto}");
        git(&self.dir(), &["update-ref", &branch, &commit]);
        self.queue.push(Queued { pull, commit: commit.clone() });
        Ok(commit)
    }

    pub fn merge_field(&mut self, object: &Value, name: &str, args: &Value) -> Option<Resolved> {
        let input = &args["input"];
        let named =
            input["pullRequestId"].as_str().and_then(|id| id.strip_prefix("PR_")?.parse().ok());
        let number = named.or(object["number"].as_u64())?;
        let done = json!({"clientMutationId": null});
        Some(Ok(match (object["__typename"].as_str()?, name) {
            ("PullRequest", "mergeStateStatus") => self.merge_state(number).into(),
            ("PullRequest", "mergeable") if self.merge_state(number) == "DIRTY" => {
                "CONFLICTING".into()
            }
            ("PullRequest", "mergeable") => "MERGEABLE".into(),
            ("PullRequest", "isMergeQueueEnabled") => self.has_queue(number).into(),
            ("PullRequest", "isInMergeQueue") => {
                self.queue.iter().any(|it| it.pull == number).into()
            }
            ("PullRequest", "stack") if self.settings.stack.contains(&number) => {
                json!({"__typename": "PullRequestStack", "number": 1})
            }
            ("PullRequest", "stack" | "autoMergeRequest") => Value::Null,
            ("PullRequestStack", "entries") => {
                let entries: Vec<_> = (1..).zip(&self.settings.stack).collect();
                return Some(connection(
                    &entries,
                    args,
                    |(position, number)| json!({"position": position, "pullRequest": self.pull_json(self.pull(**number))}),
                ));
            }
            ("Mutation", "markPullRequestReadyForReview") => {
                self.touch(number).new.draft = false;
                done
            }
            ("Mutation", "enqueuePullRequest") => {
                let fits = self.has_queue(number)
                    && input["expectedHeadOid"] == self.pull(number).head
                    && self.merge_state(number) == "CLEAN";
                if !fits || self.enqueue(number).is_err() {
                    return Some(Err(Problem(
                        Some("UNPROCESSABLE"),
                        "Pull request cannot be queued".into(),
                    )));
                }
                done
            }
            _ => return None,
        }))
    }
}
