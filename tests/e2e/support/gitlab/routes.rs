//! The fake's REST and GraphQL API: tokens, paths and pages.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Bytes;
use axum::extract::{Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse as _, Response};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::notes::{Place, Stored, discussion_json};
use super::people::member_json;
use super::project::{
    DEVELOPER, JOB_TOKEN, MAINTAINER, PROJECT_ID, Project, READ_TOKEN, Refusal, owner_of, refuse,
    user_id, user_json,
};
use crate::support::checkout::git;
use crate::support::forge::User;

pub type Answer = Result<Response, Refusal>;

pub struct Request<'a> {
    pub method: &'a str,
    token: &'a str,
    pub user: User,
    query: HashMap<String, String>,
    pub body: Value,
}

pub async fn answer(
    State(project): State<Arc<Mutex<Project>>>,
    Query(query): Query<HashMap<String, String>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let bearer = header("authorization").and_then(|value| value.strip_prefix("Bearer "));
    let token = bearer.or(header("private-token")).or(header("job-token")).unwrap_or_default();
    let body = serde_json::from_slice(&body).unwrap_or_default();
    let request = Request {
        method: method.as_str(),
        token,
        user: owner_of(token).unwrap_or(User::Bot),
        query,
        body,
    };
    let path: Vec<_> =
        uri.path().split('/').map(|part| percent_decode_str(part).decode_utf8_lossy()).collect();
    let path: Vec<&str> = path.iter().skip(1).map(AsRef::as_ref).collect();
    request.route(&mut project.lock().unwrap(), &path).unwrap_or_else(|Refusal(status, body)| {
        (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
    })
}

pub fn no_route() -> Answer {
    Err(Refusal(404, json!({"error": "404 Not Found"})))
}

impl Request<'_> {
    pub fn param(&self, name: &str) -> Option<&str> {
        self.query.get(name).map(String::as_str)
    }

    pub fn one(&self, json: Value) -> Answer {
        let status = if self.method == "POST" { StatusCode::CREATED } else { StatusCode::OK };
        Ok((status, Json(json)).into_response())
    }

    /// One page. Null rows are those that GitLab filters out after paging.
    pub fn page(&self, rows: Vec<Value>) -> Answer {
        let number = |name, default| self.param(name).map_or(default, |text| text.parse().unwrap());
        let (page, size): (usize, usize) = (number("page", 1), number("per_page", 20).min(100));
        let next = if rows.len() > page * size { (page + 1).to_string() } else { String::new() };
        let rows = rows.into_iter().skip((page - 1) * size).take(size);
        let rows: Vec<_> = rows.filter(|row| !row.is_null()).collect();
        Ok(([("x-next-page", next)], Json(rows)).into_response())
    }

    fn authorise(&self, path: &[&str]) -> Result<(), Refusal> {
        let reads = self.method == "GET" || path == ["graphql"];
        let for_jobs = matches!(
            path,
            ["v4", "projects", _, "merge_requests", tail @ ..] if matches!(tail, [] | [_] | [_, "notes", ..])
        );
        match self.token {
            token if owner_of(token).is_some() => Ok(()),
            READ_TOKEN if reads => Ok(()),
            READ_TOKEN => Err(Refusal(403, json!({"error": "insufficient_scope", "scope": "api"}))),
            JOB_TOKEN if reads && for_jobs => Ok(()),
            _ => refuse(401, "401 Unauthorized"),
        }
    }

    fn route(&self, project: &mut Project, path: &[&str]) -> Answer {
        let ["api", path @ ..] = path else { return no_route() };
        self.authorise(path)?;
        match (self.method, path) {
            ("POST", ["graphql"]) => Ok(Json(self.graphql(project)).into_response()),
            ("GET", ["v4", "user"]) => {
                let mut user = user_json(self.user);
                (user["email"], user["commit_email"]) =
                    ("private@example.com".into(), self.user.email().into());
                self.one(user)
            }
            ("GET", ["v4", "personal_access_tokens", "self"]) => self.one(
                json!({"scopes": [if self.token == READ_TOKEN { "read_api" } else { "api" }]}),
            ),
            ("GET", ["v4", route @ ..]) if matches!(route, ["users" | "groups", ..]) => {
                self.directory(project, route)
            }
            (_, ["v4", "projects", id, tail @ ..]) => {
                if *id != PROJECT_ID.to_string() && !id.eq_ignore_ascii_case(&project.path) {
                    return refuse(404, "404 Project Not Found");
                }
                self.in_project(project, tail)
            }
            _ => no_route(),
        }
    }

    fn in_project(&self, project: &mut Project, path: &[&str]) -> Answer {
        match (self.method, path) {
            ("GET", []) => self.one(json!({
                "id": PROJECT_ID, "path_with_namespace": project.path, "default_branch": "main",
                "web_url": project.url,
                "only_allow_merge_if_pipeline_succeeds": project.pipelines_must_succeed,
                "allow_merge_on_skipped_pipeline": false,
                "merge_pipelines_enabled": project.train.is_some(),
                "merge_trains_enabled": project.train.is_some(),
            })),
            ("GET", ["members", "all", id]) => {
                let member =
                    project.roles.iter().find(|(user, _)| user_id(**user).to_string() == *id);
                let Some((user, level)) = member else { return refuse(404, "404 Not found") };
                self.one(member_json(*user, *level))
            }
            ("GET", ["members"]) => self.page(
                User::ALL
                    .into_iter()
                    .map(|user| member_json(user, project.role(user)))
                    .filter(|row| row["access_level"] != 0)
                    .collect(),
            ),
            (_, ["issues", tail @ ..]) => self.in_issues(project, tail),
            ("GET", ["pipelines", id, "jobs"]) => self.page(project.jobs(id)?),
            ("GET", ["pipelines", _, "bridges"]) => self.page(Vec::new()),
            ("POST", ["merge_requests"]) => self.propose(project),
            ("POST", ["merge_trains", "merge_requests", iid]) => {
                self.merge(project, iid.parse().unwrap(), true)
            }
            ("GET", ["push_rule"]) => match &project.push_rule {
                None => no_route(),
                Some(_) if project.role(self.user) < MAINTAINER => refuse(403, "403 Forbidden"),
                Some(rule) => self.one(rule.clone()),
            },
            ("GET", ["repository", "branches"]) => {
                let names = git(&project.dir, &["branch", "--format=%(refname:short)"]);
                let is_protected =
                    |name| name == "main" || project.protected.iter().any(|it| it == name);
                self.page(
                    names
                        .lines()
                        .map(|name| json!({"name": name, "protected": is_protected(name)}))
                        .collect(),
                )
            }
            ("GET", ["repository", "branches", name]) => {
                if git(&project.dir, &["branch", "--list", name]).is_empty() {
                    return refuse(404, "404 Branch Not Found");
                }
                let protected = project.protected.iter().any(|branch| branch == name);
                let least = if protected { MAINTAINER } else { DEVELOPER };
                self.one(
                    json!({"protected": protected, "can_push": project.role(self.user) >= least}),
                )
            }
            ("GET", ["repository", "commits", sha, "statuses"]) => {
                self.page(project.statuses(sha, self.param("pipeline_id"), self.param("stage"))?)
            }
            ("POST", ["statuses", sha]) => {
                self.one(project.post_status(self.user, sha, &self.body)?)
            }
            ("GET", ["merge_requests"]) => self.merge_requests(project),
            (_, ["merge_requests", iid, tail @ ..]) => match iid.parse() {
                Ok(iid) if project.requests.contains_key(&iid) => {
                    self.in_request(project, iid, tail)
                }
                _ => refuse(404, "404 Not found"),
            },
            _ => no_route(),
        }
    }

    fn merge_requests(&self, project: &Project) -> Answer {
        let state = self.param("state").filter(|state| *state != "all");
        let all = project.requests.values();
        let mut found: Vec<_> =
            all.filter(|found| state.is_none_or(|state| state == found.state)).collect();
        found.retain(|it| self.param("source_branch").is_none_or(|branch| branch == it.source));
        match self.param("order_by") {
            None | Some("created_at") => {}
            Some("updated_at") => found.sort_by_key(|request| request.updated_at),
            Some("merged_at") => found.sort_by_key(|request| request.merged_at),
            _ => {
                return Err(Refusal(400, json!({"error": "order_by does not have a valid value"})));
            }
        }
        if self.param("sort") != Some("asc") {
            found.reverse();
        }
        self.page(found.into_iter().map(|request| project.row_json(request)).collect())
    }

    fn in_request(&self, project: &mut Project, iid: u64, path: &[&str]) -> Answer {
        let request = project.request(iid);
        match (self.method, path) {
            ("GET", []) => self.one(project.request_json(iid, self.user)),
            ("PUT", []) => self.update(project, iid),
            ("PUT", ["merge"]) => self.merge(project, iid, false),
            ("GET", ["approvals"]) => {
                let approvers =
                    request.approvers.iter().map(|user| json!({"user": user_json(*user)}));
                self.one(json!({"approved_by": approvers.collect::<Value>()}))
            }
            ("GET", ["reviewers"]) => self.page(
                request
                    .reviewers
                    .iter()
                    .map(|(user, state)| json!({"user": user_json(*user), "state": state}))
                    .collect(),
            ),
            ("GET", ["versions"]) => {
                let versions = request.versions.iter().enumerate().rev().map(
                    |(id, (at, head))| json!({"id": id, "created_at": at, "head_commit_sha": head}),
                );
                self.page(versions.collect())
            }
            _ => self.in_notes(project, iid, path),
        }
    }

    /// Of a merge request or an issue.
    pub fn in_notes(&self, project: &mut Project, iid: u64, path: &[&str]) -> Answer {
        let text = self.body["body"].as_str().unwrap_or_default();
        match (self.method, path) {
            (_, ["notes", id, "award_emoji"]) => self.awards(project, iid, id.parse().unwrap_or(0)),
            ("POST", ["discussions", id, "notes"]) => {
                let Some(first) = project.notes_of(iid).find(|note| note.discussion_id() == *id)
                else {
                    return refuse(404, "404 Discussion Not Found");
                };
                let id = project.write_note(iid, self.user, text, Place::Under(first.id))?;
                self.one(project.notes[&id].json())
            }
            ("GET", ["discussions"]) => {
                let readable = |notes: &Vec<&Stored>| {
                    let hidden = notes[0].system && notes[0].body.starts_with("mentioned in");
                    if hidden { Value::Null } else { discussion_json(notes) }
                };
                self.page(project.discussions(iid).iter().map(readable).collect())
            }
            ("POST", ["notes"]) => {
                let id = project.write_note(iid, self.user, text, Place::Alone)?;
                self.one(project.notes[&id].json())
            }
            ("PUT", ["notes", id]) => {
                let id = id.parse().unwrap_or(0);
                project.edit_note(iid, id, self.user, text)?;
                self.one(project.notes[&id].json())
            }
            ("DELETE", ["notes", id]) => match project.notes.remove(&id.parse().unwrap_or(0)) {
                Some(_) => Ok(StatusCode::NO_CONTENT.into_response()),
                None => refuse(404, "404 Not found"),
            },
            ("POST", ["discussions"]) => {
                let place = Place::Thread(self.body.get("position").cloned());
                let id = project.write_note(iid, self.user, text, place)?;
                self.one(discussion_json(&[&project.notes[&id]]))
            }
            ("PUT", ["discussions", id]) => {
                let Some(resolved) = self.body["resolved"].as_bool() else {
                    return Err(Refusal(400, json!({"error": "resolved is missing"})));
                };
                let first = project.resolve(iid, id, self.user, resolved)?;
                self.one(discussion_json(&[&project.notes[&first]]))
            }
            _ => no_route(),
        }
    }

    /// Knows two selections and one mutation, and answers any other with an error.
    fn graphql(&self, project: &mut Project) -> Value {
        let (query, variables) = (self.body["query"].as_str().unwrap(), &self.body["variables"]);
        if variables["project"] != project.path {
            return json!({"data": {"project": null}});
        }
        let iid = variables["iid"].as_str().unwrap().parse().unwrap();
        if query.contains("mergeRequestReviewerRereview") {
            let errors = project.rereview(iid, variables["user"].as_str().unwrap()).err();
            return json!({"data": {"asked": {"errors": errors.as_slice()}}});
        }
        let kind = if query.contains("issue(iid") { "issue" } else { "mergeRequest" };
        let found = if query.contains("{ diffHeadSha headPipeline { id } }") {
            let id = project
                .current_pipeline(iid)
                .map(|found| format!("gid://gitlab/Ci::Pipeline/{}", found.id));
            json!({"diffHeadSha": project.request(iid).sha, "headPipeline": id.map(|id| json!({"id": id}))})
        } else if let Some((_, rest)) = query.split_once("notes(first: 100, after: ") {
            let cursor: Option<String> =
                serde_json::from_str(rest.split(')').next().unwrap()).unwrap();
            let after = cursor.map_or(0, |cursor| cursor.parse().unwrap());
            let mut notes = project.notes_of(iid).filter(|note| note.id > after);
            let page: Vec<_> = notes.by_ref().take(100).collect();
            let end = page.last().map(|note| note.id.to_string());
            json!({"notes": {
                "nodes": page.iter().map(|note| note.node()).collect::<Vec<_>>(),
                "pageInfo": {"hasNextPage": notes.next().is_some(), "endCursor": end},
            }})
        } else {
            return json!({"errors": [{"message": "the fake does not know this query"}]});
        };
        json!({"data": {"project": {kind: found}}})
    }
}
