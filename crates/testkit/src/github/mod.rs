//! A mock of GitHub's API, written from its documentation, on a Unix socket that the real
//! `gh` is pointed at. Its one repository's git data is a local bare repository.

mod actions;
mod graphql;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::Server;

use crate::World;
pub use crate::http::refusal;
use crate::http::{Reply, Served, page};
use crate::remote::Remote;

pub const LOGIN: &str = "user";
const REPO: &str = "acme/shop";

pub struct GitHub {
    _server: Served,
    state: Arc<Mutex<State>>,
}

/// Sees "METHOD path" before the mock does, and may answer in its place.
type Hook = Box<dyn FnMut(&mut State, &str) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    /// Issues and pull requests share their numbers, which count from 1.
    pub items: Vec<Value>,
    pub comments: BTreeMap<u64, Vec<Value>>,
    pub reviews: BTreeMap<u64, Vec<Value>>,
    /// Of every commit.
    pub check_runs: Vec<Value>,
    /// Of Actions, each with its `head_sha` and its `log`.
    pub jobs: Vec<Value>,
    /// As GraphQL gives them.
    pub threads: Vec<Value>,
    /// The most items on a page, if that is not 100.
    pub page_size: Option<usize>,
    /// Each request, as "METHOD path".
    pub requests: Vec<String>,
    pub hosts: Vec<String>,
    remote: Remote,
    hook: Option<Hook>,
}

impl GitHub {
    /// Makes it the world's `origin`, at `host`, and pushes `main` there.
    pub fn start(world: &mut World, host: &str) -> Self {
        let socket = world.path("gh.sock");
        let settings = format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display());
        world.write("../gh/config.yml", settings);
        let config = world.path("gh");
        world
            .set_env("GH_CONFIG_DIR", config)
            .set_env("GH_TOKEN", "dummy-token-0001")
            .set_env("GH_ENTERPRISE_TOKEN", "dummy-token-0002");
        let remote = Remote::create(world, &format!("https://{host}/{REPO}.git"));
        let state = Arc::new(Mutex::new(State { remote, ..State::default() }));
        let shared = state.clone();
        let server = Served::on(Server::http_unix(&socket).unwrap(), move |request| {
            let (mut state, (method, url)) =
                (shared.lock().unwrap(), request.line.split_once(' ').unwrap());
            state.hosts.push(request.header("host").to_owned());
            state.receive(method, url.trim_start_matches("/api/v3"), &request.json()).into()
        });
        Self { _server: server, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn on_request(&self, hook: impl FnMut(&mut State, &str) -> Option<Reply> + Send + 'static) {
        self.state().hook = Some(Box::new(hook));
    }

    /// The requests that were not GETs.
    pub fn writes(&self) -> Vec<String> {
        self.state().requests.iter().filter(|it| !it.starts_with("GET")).cloned().collect()
    }

    pub fn item(&self, number: u64) -> Value {
        self.state().items[number as usize - 1].clone()
    }

    pub fn comments(&self, number: u64) -> Vec<String> {
        let comments = self.state().comments.get(&number).cloned().unwrap_or_default();
        comments.iter().map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }
}

/// `stranger` is not of the repository.
fn post(author: &str, body: &Value) -> Value {
    static POSTS: AtomicU32 = AtomicU32::new(0);
    let id = format!("N_{}", POSTS.fetch_add(1, Ordering::Relaxed));
    json!({"node_id": id, "body": body, "user": {"login": author}, "author_association": if author == "stranger" { "NONE" } else { "MEMBER" }})
}

impl State {
    pub fn add_issue(&mut self, author: &str, title: &str, body: &str) -> u64 {
        let (number, mut item) = (self.items.len() as u64 + 1, post(author, &json!(body)));
        (item["number"], item["title"], item["state"]) =
            (json!(number), json!(title), json!("open"));
        (item["labels"], item["html_url"]) =
            (json!([]), json!(format!("https://github.com/{REPO}/issues/{number}")));
        self.items.push(item);
        number
    }

    pub fn add_comment(&mut self, number: u64, author: &str, body: &str) {
        self.comments.entry(number).or_default().push(post(author, &json!(body)));
    }

    /// A stranger's branch counts as being in their fork.
    pub fn add_pull(&mut self, author: &str, fields: &Value) -> u64 {
        let body = fields["body"].as_str().unwrap_or_default();
        let number = self.add_issue(author, fields["title"].as_str().unwrap(), body);
        let item = self.items.last_mut().unwrap();
        let from = if author == "stranger" { "stranger/shop" } else { REPO };
        (item["pull_request"], item["draft"]) = (json!({}), json!(fields["draft"] == true));
        item["node_id"] = json!(format!("PR_{number}"));
        item["head"] = json!({"ref": fields["head"], "repo": {"full_name": from}});
        item["base"] = json!({"ref": fields["base"], "repo": {"full_name": REPO}});
        item["html_url"] = json!(format!("https://github.com/{REPO}/pull/{number}"));
        number
    }

    /// As a fast-forward.
    pub fn merge(&mut self, number: u64) {
        let pull = self.view(number).unwrap();
        let onto = format!("refs/heads/{}", pull["base"]["ref"].as_str().unwrap());
        self.git(&["update-ref", &onto, pull["head"]["sha"].as_str().unwrap()]);
        let item = &mut self.items[number as usize - 1];
        (item["state"], item["merged_at"]) = (json!("closed"), json!("2026-01-01T00:00:00Z"));
    }

    /// In the bare repository. Empty if it fails.
    pub fn git(&self, arguments: &[&str]) -> String {
        self.remote.git(arguments)
    }

    fn view(&self, number: u64) -> Option<Value> {
        let mut item = self.items.get((number as usize).checked_sub(1)?)?.clone();
        if item["pull_request"].is_object() {
            let tip = self.remote.tip(&item["head"]["ref"]);
            self.git(&["update-ref", &format!("refs/pull/{number}/head"), &tip]);
            item["head"]["sha"] = json!(tip);
        }
        Some(item)
    }

    fn receive(&mut self, method: &str, url: &str, body: &Value) -> Reply {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let request = format!("{method} {}", path.trim_start_matches(&format!("/repos/{REPO}")));
        self.requests.push(request.clone());
        let mut hook = self.hook.take();
        let answer = hook.as_mut().and_then(|hook| hook(self, &request));
        self.hook = hook;
        if body["body"].as_str().is_some_and(|text| text.chars().count() > 65_536) {
            return refusal(422, "Body is too long");
        }
        answer
            .or_else(|| self.answer(&request, path, query, body))
            .unwrap_or_else(|| refusal(404, "Not Found"))
    }

    fn answer(&mut self, request: &str, path: &str, query: &str, body: &Value) -> Option<Reply> {
        let parts: Vec<&str> = request.split([' ', '/']).filter(|part| !part.is_empty()).collect();
        let number = parts.get(2).and_then(|number| number.parse().ok()).unwrap_or(0);
        let (url, most) = (format!("{path}?{query}"), self.page_size.unwrap_or(100));
        let list = |items: Vec<Value>, field: Option<&str>| Some(page(items, field, &url, most));
        let listed = |state: &Self| {
            (1..=state.items.len() as u64)
                .rev()
                .filter_map(|number| state.view(number))
                .filter(|item| query.contains("state=all") || item["state"] == "open")
                .collect::<Vec<_>>()
        };
        let (status, value) = match parts[..] {
            ["GET", "user"] => (200, json!({"login": LOGIN})),
            ["GET", "issues"] => return list(listed(self), None),
            ["GET", "pulls"] => {
                let pulls = listed(self).into_iter().filter(|it| it["pull_request"].is_object());
                return list(pulls.collect(), None);
            }
            ["GET", "issues", _] => (200, self.view(number)?),
            ["GET", "pulls", _] => {
                (200, self.view(number).filter(|item| item["pull_request"].is_object())?)
            }
            ["GET", "issues", _, "comments"] => {
                return list(self.comments.get(&number).cloned().unwrap_or_default(), None);
            }
            ["GET", "pulls", _, "reviews"] => {
                return list(self.reviews.get(&number).cloned().unwrap_or_default(), None);
            }
            ["GET"] => (200, json!({"allow_merge_commit": true})),
            ["GET", "collaborators", user, "permission"] => {
                (200, json!({"permission": if user == "stranger" { "read" } else { "write" }}))
            }
            ["GET", "commits", commit, "check-runs"] => {
                let jobs = self.jobs.iter().filter(|job| job["head_sha"] == commit);
                return list(
                    self.check_runs.iter().chain(jobs).cloned().collect(),
                    Some("check_runs"),
                );
            }
            [method, "actions", ..] => return self.actions(method, &parts[2..], &url),
            ["GET", "commits", _, "status"] => return list(Vec::new(), Some("statuses")),
            ["POST", "issues"] => {
                let number = self.add_issue(LOGIN, body["title"].as_str()?, body["body"].as_str()?);
                self.items.last_mut()?["labels"] =
                    body["labels"].as_array()?.iter().map(|name| json!({"name": name})).collect();
                (201, self.view(number)?)
            }
            ["POST", "issues", _, "comments"] => {
                self.view(number)?;
                self.add_comment(number, LOGIN, body["body"].as_str()?);
                (201, post(LOGIN, &body["body"]))
            }
            ["PATCH", "issues", _] => {
                self.view(number)?;
                body.as_object()?
                    .iter()
                    .for_each(|(key, value)| self.items[number as usize - 1][key] = value.clone());
                (200, self.view(number)?)
            }
            ["POST", "pulls"] => {
                let exists = listed(self).iter().any(|item| item["head"]["ref"] == body["head"]);
                if exists
                    || ["head", "base"].iter().any(|end| self.remote.tip(&body[end]).is_empty())
                {
                    return Some(refusal(422, "Validation Failed"));
                }
                let number = self.add_pull(LOGIN, body);
                (201, self.view(number)?)
            }
            ["POST", "graphql"] => {
                (200, self.graphql(body["query"].as_str()?, &body["variables"])?)
            }
            ["PUT", "pulls", _, "merge"] if self.view(number)?["head"]["sha"] == body["sha"] => {
                self.merge(number);
                (200, json!({"merged": true}))
            }
            ["POST", "pulls", _, "reviews"] => {
                let state = match body["event"].as_str()? {
                    "COMMENT" => "COMMENTED",
                    _ if self.view(number)?["user"]["login"] == LOGIN => {
                        return Some(refusal(422, "Can not approve your own pull request"));
                    }
                    "APPROVE" => "APPROVED",
                    _ => "CHANGES_REQUESTED",
                };
                let (reviews, mut review) =
                    (self.reviews.entry(number).or_default(), post(LOGIN, &body["body"]));
                (review["id"], review["state"]) = (json!(reviews.len()), json!(state));
                (review["commit_id"], review["comments"]) =
                    (body["commit_id"].clone(), body["comments"].clone());
                reviews.push(review.clone());
                (200, review)
            }
            ["PUT", "pulls", _, "reviews", id, "dismissals"] => {
                self.reviews.get_mut(&number)?.get_mut(id.parse::<usize>().ok()?)?["state"] =
                    json!("DISMISSED");
                (200, json!({}))
            }
            _ => return None,
        };
        Some((status, Vec::new(), value))
    }
}
