//! A mock of GitLab's REST API, written from its documentation, for the real `glab`. Its pages hold
//! two items. Its one project has one merge request at most.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::World;
use crate::http::{Message, Reply, Served, page, refusal};
use crate::remote::Remote;

const TOKEN: &str = "dummy-token-0003";
/// By id. The last is no member.
const USERS: [&str; 3] = ["user", "teammate", "stranger"];

pub struct GitLab {
    _server: Served,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// Each with its `notes`.
    pub issues: Vec<Value>,
    pub merge_request: Value,
    pub discussions: Vec<Value>,
    /// Each with its `sha` and its `trace`.
    pub jobs: Vec<Value>,
    /// The next request whose first line holds one of these is answered with a rate limit.
    pub limited: Vec<&'static str>,
    notes: usize,
    remote: Remote,
}

impl GitLab {
    /// Makes it the world's `origin`, and pushes `main` there.
    pub fn start(world: &mut World) -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Served::start(move |request| shared.lock().unwrap().receive(&request).into());
        let address = server.address();
        state.lock().unwrap().remote =
            Remote::create(world, &format!("https://{address}/acme/team/shop.git"));
        world
            .set_env("GITLAB_HOST", address)
            .set_env("API_PROTOCOL", "http")
            .set_env("GITLAB_TOKEN", TOKEN);
        Self { _server: server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

fn author(name: &str) -> Value {
    json!({"username": name, "id": USERS.iter().position(|it| *it == name)})
}

fn update(item: &mut Value, fields: &Value) {
    fields.as_object().into_iter().flatten().for_each(|(key, value)| item[key] = value.clone());
    if fields["state_event"] == "close" {
        item["state"] = json!("closed");
    }
}

impl State {
    pub fn add_job(&mut self, commit: &str, name: &str, status: &str, trace: &str) {
        let id = self.jobs.len();
        self.jobs
            .push(json!({"id": id, "sha": commit, "name": name, "status": status, "trace": trace}));
    }

    /// `position` is null for a comment on the whole.
    pub fn add_discussion(&mut self, name: &str, body: &Value, position: &Value) {
        let note = self.note(name, body, position);
        self.discussions.push(json!({"id": format!("d{}", self.notes), "notes": [note]}));
    }

    fn note(&mut self, name: &str, body: &Value, position: &Value) -> Value {
        // GitLab would run such a line as a command.
        assert!(!body.as_str().unwrap().lines().any(|line| line.starts_with('/')), "{body}");
        self.notes += 1;
        json!({"id": self.notes, "author": author(name), "body": body, "position": position, "resolved": false})
    }

    pub fn view(&self) -> Option<Value> {
        let mut item = Some(self.merge_request.clone()).filter(Value::is_object)?;
        let (head, base) =
            (self.remote.tip(&item["source_branch"]), self.remote.tip(&item["target_branch"]));
        self.remote.git(&["update-ref", "refs/merge-requests/1/head", &head]);
        let fields = json!({
            "sha": head, "draft": item["title"].as_str()?.starts_with("Draft:"), "detailed_merge_status": "mergeable",
            "diff_refs": {"base_sha": base, "start_sha": base, "head_sha": head},
        });
        update(&mut item, &fields);
        Some(item)
    }

    fn receive(&mut self, request: &Message) -> Reply {
        if request.header("private-token") != TOKEN {
            return refusal(401, "401 Unauthorized");
        } else if let Some(at) = self.limited.iter().position(|it| request.line.contains(it)) {
            self.limited.remove(at);
            return (429, vec![("retry-after", "1".to_owned())], json!("Retry later"));
        } else if !request.body.is_empty() && request.header("content-type") != "application/json" {
            return refusal(415, "The provided content-type is not supported");
        }
        let line = request.line.replace("/api/v4", "").replace("/projects/acme%2Fteam%2Fshop", "");
        self.answer(&line, &request.json()).unwrap_or_else(|| refusal(404, "404 Not found"))
    }

    fn answer(&mut self, line: &str, body: &Value) -> Option<Reply> {
        let parts = line.split('?').next()?.split([' ', '/']).filter(|part| !part.is_empty());
        let parts = Vec::from_iter(parts);
        let at = parts.get(2).and_then(|number| number.parse::<usize>().ok());
        let list = |mut items: Vec<Value>| {
            items.retain(|item| !line.contains("state=opened") || item["state"] == "opened");
            Some(page(items, None, line.split_once(' ')?.1, 2))
        };
        let new = |kind: &str, iid: usize| {
            let url = format!("https://forge.invalid/acme/team/shop/-/{kind}/{iid}");
            let mut item = json!({"iid": iid, "state": "opened", "author": author("user"), "web_url": url, "notes": []});
            update(&mut item, body);
            item
        };
        let value = match parts[..] {
            ["GET"] => json!({"id": 1}),
            ["GET", "user"] => author("user"),
            ["GET", "members", "all", "0" | "1"] => json!({"access_level": 30}),
            ["GET", "issues"] => return list(self.issues.clone()),
            ["POST", "issues"] => {
                let mut issue = new("issues", self.issues.len() + 1);
                issue["labels"] = body["labels"].as_str()?.split_terminator(',').collect();
                self.issues.push(issue.clone());
                issue
            }
            ["GET" | "PUT", "issues", _] => {
                let issue = self.issues.get_mut(at? - 1)?;
                update(issue, body);
                issue.clone()
            }
            ["GET", "issues", _, "notes"] => {
                return list(self.issues.get(at? - 1)?["notes"].as_array()?.clone());
            }
            ["POST", "issues", _, "notes"] => {
                let note = self.note("user", &body["body"], &Value::Null);
                self.issues.get_mut(at? - 1)?["notes"].as_array_mut()?.push(note.clone());
                note
            }
            ["GET", "merge_requests"] => return list(Vec::from_iter(self.view())),
            ["POST", "merge_requests"] if self.merge_request.is_null() => {
                self.merge_request = new("merge_requests", 1);
                self.merge_request["source_project_id"] = json!(1);
                self.view()?
            }
            ["GET" | "PUT", "merge_requests", "1"] => {
                update(&mut self.merge_request, body);
                self.view()?
            }
            ["PUT", "merge_requests", "1", "merge"] if self.view()?["sha"] == body["sha"] => {
                self.remote.git(&["update-ref", "refs/heads/main", body["sha"].as_str()?]);
                self.merge_request["state"] = json!("merged");
                self.view()?
            }
            ["GET", "merge_requests", "1", "discussions"] => return list(self.discussions.clone()),
            ["GET", "merge_requests", "1", "notes"] => {
                return list(
                    self.discussions
                        .iter()
                        .flat_map(|it| it["notes"].as_array().unwrap().clone())
                        .collect(),
                );
            }
            ["POST", "merge_requests", "1", "notes" | "discussions"] => {
                self.add_discussion("user", &body["body"], &body["position"]);
                json!({})
            }
            ["POST", "merge_requests", "1", "discussions", id, "notes"] => {
                let note = self.note("user", &body["body"], &Value::Null);
                self.discussions.iter_mut().find(|it| it["id"] == id)?["notes"]
                    .as_array_mut()?
                    .push(note.clone());
                note
            }
            ["GET", "repository", "commits", commit, "statuses"] => {
                return list(
                    self.jobs.iter().filter(|job| job["sha"] == commit).cloned().collect(),
                );
            }
            ["GET", "jobs", _, "trace"] => self.jobs.get(at?)?["trace"].clone(),
            ["POST", "jobs", _, "retry"] => {
                let job = self.jobs.get(at?)?.clone();
                let [commit, name, status, trace] =
                    ["sha", "name", "status", "trace"].map(|it| job[it].as_str().unwrap());
                self.add_job(commit, name, status, trace);
                json!({})
            }
            _ => return None,
        };
        Some((200, Vec::new(), value))
    }
}
