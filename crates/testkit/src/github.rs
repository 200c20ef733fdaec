//! A mock of GitHub's REST API, written from its documentation, on a Unix socket that the real
//! `gh` is pointed at. Its one repository's git data is a local bare repository.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::World;

pub const LOGIN: &str = "user";
const REPO: &str = "acme/shop";

pub struct GitHub {
    server: Arc<Server>,
    state: Arc<Mutex<State>>,
}

/// A status, headers and a body.
pub type Reply = (u16, Vec<(&'static str, String)>, Value);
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
    /// Each request, as "METHOD path".
    pub requests: Vec<String>,
    pub hosts: Vec<String>,
    bare: PathBuf,
    hook: Option<Hook>,
}

impl GitHub {
    /// Makes it the world's `origin`, at `host`, and pushes `main` there.
    pub fn start(world: &mut World, host: &str) -> Self {
        let (socket, bare) = (world.path("gh.sock"), world.path("remote.git"));
        let url = format!("https://{host}/{REPO}.git");
        let settings = format!("version: \"1\"\nhttp_unix_socket: {}\n", socket.display());
        world.write("../gh/config.yml", settings);
        let config = world.path("gh");
        world
            .set_env("GH_CONFIG_DIR", config)
            .set_env("GH_TOKEN", "dummy-token-0001")
            .set_env("GH_ENTERPRISE_TOKEN", "dummy-token-0002");
        world.git(&format!("config --global url.{}.insteadOf {url}", bare.display()));
        world.git("config --global protocol.https.allow never");
        world.sh(&format!(
            "git init -q --bare {} && git remote add origin {url} && git push -qu origin main",
            bare.display()
        ));
        let github = Self {
            server: Arc::new(Server::http_unix(&socket).unwrap()),
            state: Arc::new(Mutex::new(State { bare, ..State::default() })),
        };
        let (server, state) = (github.server.clone(), github.state.clone());
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let mut state = state.lock().unwrap();
                let hosts = request.headers().iter().filter(|it| it.field.equiv("host"));
                state.hosts.extend(hosts.map(|it| it.value.to_string()));
                let url = request.url().trim_start_matches("/api/v3");
                let (status, mut headers, body) =
                    state.receive(request.method().as_str(), url, &body);
                headers.push(("content-type", "application/json".to_owned()));
                let mut response = Response::from_string(body.to_string()).with_status_code(status);
                for (name, value) in headers {
                    response.add_header(Header::from_bytes(name, value).unwrap());
                }
                // Whoever asked may have been killed meanwhile.
                let _ = request.respond(response);
            }
        });
        github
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

impl Drop for GitHub {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

/// `stranger` is not of the repository.
fn post(author: &str, body: &Value) -> Value {
    json!({"body": body, "user": {"login": author}, "author_association": if author == "stranger" { "NONE" } else { "MEMBER" }})
}

pub fn refusal(status: u16, message: &str) -> Reply {
    (status, Vec::new(), json!({"message": message}))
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
        let mut git = Command::new(which::which("git").unwrap());
        git.env_clear().env("GIT_CONFIG_NOSYSTEM", "1").arg("--git-dir").arg(&self.bare);
        let output = git.args(arguments).output().unwrap();
        String::from_utf8_lossy(&output.stdout).trim().to_owned()
    }

    fn tip(&self, branch: &Value) -> String {
        let name = format!("refs/heads/{}", branch.as_str().unwrap_or_default());
        self.git(&["rev-parse", "--verify", "--quiet", &name])
    }

    fn view(&self, number: u64) -> Option<Value> {
        let mut item = self.items.get((number as usize).checked_sub(1)?)?.clone();
        if item["pull_request"].is_object() {
            let tip = self.tip(&item["head"]["ref"]);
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
        let list = |items: Vec<Value>, field: Option<&str>| Some(page(items, field, path, query));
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
            ["GET", "commits", _, "check-runs"] => {
                return list(self.check_runs.clone(), Some("check_runs"));
            }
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
                if exists || ["head", "base"].iter().any(|end| self.tip(&body[end]).is_empty()) {
                    return Some(refusal(422, "Validation Failed"));
                }
                let number = self.add_pull(LOGIN, body);
                (201, self.view(number)?)
            }
            ["POST", "graphql"]
                if body["query"].as_str()?.contains("convertPullRequestToDraft") =>
            {
                let id = &body["variables"]["id"];
                self.items.iter_mut().find(|item| item["node_id"] == *id)?["draft"] = json!(true);
                (
                    200,
                    json!({"data": {"convertPullRequestToDraft": {"pullRequest": {"isDraft": true}}}}),
                )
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

fn page(items: Vec<Value>, field: Option<&str>, path: &str, query: &str) -> Reply {
    let parameter = |name: &str| {
        query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse::<usize>().ok())
    };
    let (size, at) =
        (parameter("per_page=").unwrap_or(30).min(100), parameter("page=").unwrap_or(1));
    let others = query.split('&').filter(|pair| !pair.starts_with("page="));
    let others = Vec::from_iter(others).join("&");
    let next = format!("<https://api.github.com{path}?{others}&page={}>; rel=\"next\"", at + 1);
    let headers = Vec::from_iter((items.len() > size * at).then_some(("link", next)));
    let items: Value = items.into_iter().skip(size * (at - 1)).take(size).collect();
    (200, headers, if let Some(field) = field { json!({field: items}) } else { items })
}
