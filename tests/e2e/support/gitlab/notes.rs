//! The fake's notes: their limits, their positions, and the quick actions that they run.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::project::{DEVELOPER, MAINTAINER, Project, Refusal, refuse, user_json};
use crate::support::checkout::git;
use crate::support::forge::{Edit, Note, User};

pub const BODY_CHARS: usize = 1_000_000;
const QUICK_ACTIONS: [&str; 6] = ["approve", "close", "draft", "label", "merge", "title"];

pub enum Place {
    Alone,
    /// Alone, and shown only to members.
    Internal,
    /// A new thread, on the diff if it has a position.
    Thread(Option<Value>),
    /// In the discussion of this note.
    Under(i64),
}

#[derive(Clone)]
pub struct Stored {
    pub id: i64,
    iid: u64,
    /// The id of its discussion's first note.
    root: i64,
    pub author: User,
    pub body: String,
    pub position: Option<Value>,
    pub system: bool,
    internal: bool,
    resolvable: bool,
    pub resolved: bool,
    resolver: Option<User>,
    pub awards: Vec<(User, String)>,
    editor: Option<User>,
    created_at: Timestamp,
    updated_at: Timestamp,
}

impl Stored {
    pub fn seen(&self) -> Note {
        Note { id: self.id, author: self.author.login().into(), body: self.body.clone() }
    }

    pub fn discussion_id(&self) -> String {
        format!("{:040x}", self.root)
    }

    fn kind(&self) -> Option<&'static str> {
        self.resolvable.then_some(if self.position.is_some() {
            "DiffNote"
        } else {
            "DiscussionNote"
        })
    }

    pub fn json(&self) -> Value {
        let mut json = json!({
            "id": self.id, "type": self.kind(), "body": self.body, "author": user_json(self.author),
            "created_at": self.created_at, "updated_at": self.updated_at, "system": self.system,
            "internal": self.internal, "confidential": self.internal, "resolvable": self.resolvable,
        });
        if self.resolvable {
            json["resolved"] = self.resolved.into();
            json["resolved_by"] = self.resolver.map(user_json).into();
        }
        if let Some(position) = &self.position {
            json["position"] = position.clone();
        }
        json
    }

    pub fn node(&self) -> Value {
        let id = format!("gid://gitlab/{}/{}", self.kind().unwrap_or("Note"), self.id);
        let editor = self.editor.map(|user| format!("gid://gitlab/User/{}", user_json(user)["id"]));
        json!({"id": id, "lastEditedBy": editor.map(|id| json!({"id": id}))})
    }
}

pub fn discussion_json(notes: &[&Stored]) -> Value {
    let all: Vec<_> = notes.iter().map(|note| note.json()).collect();
    json!({"id": notes[0].discussion_id(), "individual_note": !notes[0].resolvable, "notes": all})
}

impl Project {
    pub fn notes_of(&self, iid: u64) -> impl Iterator<Item = &Stored> {
        self.notes.values().filter(move |note| note.iid == iid)
    }

    pub fn discussions(&self, iid: u64) -> Vec<Vec<&Stored>> {
        let mut discussions = BTreeMap::<_, Vec<_>>::new();
        for note in self.notes_of(iid) {
            discussions.entry(note.root).or_default().push(note);
        }
        discussions.into_values().collect()
    }

    pub fn system_note(&mut self, iid: u64, body: &str) {
        self.record(iid, self.request(iid).author, body);
    }

    /// A system note about what `user` did.
    pub fn record(&mut self, iid: u64, user: User, body: &str) -> i64 {
        let id = self.write_note(iid, user, body, Place::Alone).unwrap();
        self.notes.get_mut(&id).unwrap().system = true;
        id
    }

    pub fn write_note(
        &mut self,
        iid: u64,
        author: User,
        body: &str,
        place: Place,
    ) -> Result<i64, Refusal> {
        if let Place::Thread(Some(position)) = &place
            && !self.holds(iid, position)
        {
            return refuse(
                400,
                r#"400 Bad request - Note {:line_code=>["must be a valid line code"]}"#,
            );
        }
        let body = self.accept(iid, author, body)?;
        let (id, now) = (self.next_id().cast_signed(), self.stir(iid));
        let mut note = Stored {
            id,
            iid,
            root: id,
            author,
            body,
            position: None,
            system: false,
            internal: false,
            resolvable: false,
            resolved: false,
            resolver: None,
            awards: Vec::new(),
            editor: None,
            created_at: now,
            updated_at: now,
        };
        match place {
            Place::Alone => {}
            Place::Internal => note.internal = true,
            Place::Thread(position) => (note.resolvable, note.position) = (true, position),
            Place::Under(first) => {
                // A reply turns a lone note into a thread.
                let first = self.notes.get_mut(&first).unwrap();
                (first.resolvable, first.updated_at) = (true, now);
                (note.root, note.resolvable, note.internal) = (first.root, true, first.internal);
                (note.position, note.resolved) = (first.position.clone(), first.resolved);
            }
        }
        self.notes.insert(id, note);
        Ok(id)
    }

    pub fn edit_note(
        &mut self,
        iid: u64,
        id: i64,
        editor: User,
        body: &str,
    ) -> Result<(), Refusal> {
        let Some(note) = self.notes_of(iid).find(|note| note.id == id) else {
            return refuse(404, "404 Not found");
        };
        if note.system || note.author != editor && self.role(editor) < MAINTAINER {
            return refuse(403, "403 Forbidden");
        }
        let (body, now) = (self.accept(iid, editor, body)?, self.stir(iid));
        let note = self.notes.get_mut(&id).unwrap();
        if note.body != body {
            (note.body, note.editor, note.updated_at) = (body, Some(editor), now);
        }
        Ok(())
    }

    /// Someone reacts to a note, which moves its update time as an edit does.
    pub fn react(&mut self, id: i64) {
        self.notes.get_mut(&id).unwrap().updated_at = self.moment();
    }

    pub fn resolve(
        &mut self,
        iid: u64,
        discussion: &str,
        user: User,
        resolved: bool,
    ) -> Result<i64, Refusal> {
        let Some(first) = self.notes_of(iid).find(|note| note.discussion_id() == discussion) else {
            return refuse(404, "404 Discussion Not Found");
        };
        let allowed = self.role(user) >= DEVELOPER || self.request(iid).author == user;
        if !first.resolvable || !allowed {
            return refuse(403, "403 Forbidden");
        }
        let (root, now) = (first.root, self.moment());
        for note in self.notes.values_mut().filter(|note| note.root == root) {
            (note.resolved, note.resolver, note.updated_at) =
                (resolved, resolved.then_some(user), now);
        }
        Ok(root)
    }

    /// Runs the body's quick actions, and gives what is left to store.
    pub fn accept(&mut self, iid: u64, author: User, body: &str) -> Result<String, Refusal> {
        if body.trim().is_empty() || body.chars().count() > BODY_CHARS {
            return refuse(400, r#"400 Bad request - Note {:note=>["is blank or too long"]}"#);
        }
        let (mut kept, mut fence) = (Vec::new(), 0);
        let body = body.replace('\r', "");
        for line in body.split('\n') {
            let ticks = line.chars().take_while(|c| *c == '`').count();
            if fence == 0 && ticks >= 3 {
                fence = ticks;
            } else if ticks >= fence && line.trim_end().len() == ticks {
                fence = 0;
            }
            let word = line.trim_end().split(' ').next().unwrap().to_lowercase();
            let action = word.strip_prefix('/').filter(|name| QUICK_ACTIONS.contains(name));
            match action.filter(|_| fence == 0 && self.role(author) >= DEVELOPER) {
                None => kept.push(line),
                Some(name) => {
                    self.quick_actions.push(line.into());
                    match name {
                        _ if !self.requests.contains_key(&iid) => {}
                        "close" => self.edit(iid, Edit::Close),
                        "draft" => self.edit(iid, Edit::Draft(true)),
                        _ => {}
                    }
                }
            }
        }
        match kept.join("\n").trim_end() {
            "" => Err(Refusal(202, json!({"commands_changes": {}, "summary": []}))),
            rest => Ok(rest.into()),
        }
    }

    /// Whether the position names this diff, one of its files by both paths, and one of its lines.
    fn holds(&self, iid: u64, position: &Value) -> bool {
        let request = self.request(iid);
        let text = |key: &str| position[key].as_str().unwrap_or_default();
        let refs = [&request.base_sha, &request.start_sha, &request.sha].map(String::as_str);
        let (old_path, new_path) = (text("old_path"), text("new_path"));
        if ["base_sha", "start_sha", "head_sha"].map(text) != refs
            || text("position_type") != "text"
            || self.collapsed.iter().any(|path| path == new_path)
        {
            return false;
        }
        let options = ["-c", "core.quotePath=false", "diff", "-M", "-U999999", refs[0], refs[2]];
        let diff = format!("\n{}", git(&self.dir, &options));
        let header = format!("a/{old_path} b/{new_path}\n");
        let file = diff.split("\ndiff --git ").find(|file| file.starts_with(&header));
        let lines = file.unwrap_or_default().lines().skip_while(|line| !line.starts_with("@@"));
        let wanted = (position["old_line"].as_u64(), position["new_line"].as_u64());
        let (mut old, mut new) = (0, 0);
        lines.filter(|line| !line.starts_with(['@', '\\'])).any(|line| {
            let (in_old, in_new) = (!line.starts_with('+'), !line.starts_with('-'));
            (old, new) = (old + u64::from(in_old), new + u64::from(in_new));
            wanted == (in_old.then_some(old), in_new.then_some(new))
        })
    }
}
