//! What CI and colleagues do, on each forge.

use serde_json::{Value, json};
use tribunal_testkit::gitea::Gitea;
use tribunal_testkit::github::GitHub;
use tribunal_testkit::gitlab::GitLab;

/// With one issue and one pull request.
pub trait Server: Sync {
    /// The pull request's.
    fn number(&self) -> u64 {
        2
    }
    /// Whether it is a draft, and its body, once it is there.
    fn pull(&self) -> Option<(bool, String)>;
    /// The job `lint` fails if it has a log.
    fn report(&self, commit: &str, log: Option<&str>);
    fn comment(&self, user: &str, text: &str);
    /// On the first line of `answer.txt`.
    fn review(&self, user: &str, commit: &str, text: &str);
    /// Each comment on the pull request, with whether it is at a line.
    fn posts(&self) -> Vec<(bool, String)>;
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn items(list: &Value) -> Vec<Value> {
    list.as_array().cloned().unwrap_or_default()
}

impl Server for GitHub {
    fn pull(&self) -> Option<(bool, String)> {
        self.state().items.get(1).map(|it| (it["draft"] == true, text(&it["body"])))
    }

    fn report(&self, commit: &str, log: Option<&str>) {
        let lines = [
            "##[group]Run make lint",
            log.unwrap_or_default(),
            "##[error]Exit code 1.",
            "Cleaning up",
        ];
        let lines = String::from_iter(lines.map(|line| format!("2026-01-01T00:00:00.0Z {line}\n")));
        self.state().add_job(commit, "lint", log.map_or("success", |_| "failure"), &lines);
    }

    fn comment(&self, user: &str, text: &str) {
        self.state().add_comment(2, user, text);
    }

    fn review(&self, user: &str, _: &str, text: &str) {
        self.state().add_thread(user, "answer.txt", text);
    }

    fn posts(&self) -> Vec<(bool, String)> {
        let (loose, state) = (self.comments(2), self.state());
        let threads = state.threads.iter().flat_map(|it| items(&it["comments"]["nodes"]));
        let reviews = state.reviews.values().flatten().flat_map(|it| items(&it["comments"]));
        let inline = threads.chain(reviews).map(|it| (true, text(&it["body"])));
        loose.into_iter().map(|body| (false, body)).chain(inline).collect()
    }
}

impl Server for GitLab {
    fn number(&self) -> u64 {
        1
    }

    fn pull(&self) -> Option<(bool, String)> {
        let pull = &self.state().merge_request;
        Some((pull["title"].as_str()?.starts_with("Draft:"), text(&pull["description"])))
    }

    fn report(&self, commit: &str, log: Option<&str>) {
        let trace = format!("\x1b[32;1m$ make lint\x1b[0;m\n{}\n", log.unwrap_or_default());
        self.state().add_job(commit, "lint", log.map_or("success", |_| "failed"), &trace);
    }

    fn comment(&self, user: &str, text: &str) {
        self.state().add_discussion(user, &json!(text), &Value::Null);
    }

    fn review(&self, user: &str, commit: &str, text: &str) {
        let position = json!({"new_path": "answer.txt", "new_line": 1, "head_sha": commit});
        self.state().add_discussion(user, &json!(text), &position);
    }

    fn posts(&self) -> Vec<(bool, String)> {
        let posts = |discussion: &Value| {
            let is_inline = discussion["notes"][0]["position"].is_object();
            items(&discussion["notes"]).into_iter().map(move |it| (is_inline, text(&it["body"])))
        };
        self.state().discussions.iter().flat_map(posts).collect()
    }
}

fn get(gitea: &Gitea, path: &str) -> Vec<Value> {
    items(&gitea.call("teammate", &format!("GET {path}"), &Value::Null))
}

impl Server for Gitea {
    fn pull(&self) -> Option<(bool, String)> {
        get(self, "pulls?state=all").first().map(|it| (it["draft"] == true, text(&it["body"])))
    }

    /// As a CI outside Gitea does, which leaves no log there.
    fn report(&self, commit: &str, log: Option<&str>) {
        let status = json!({"context": "lint", "state": log.map_or("success", |_| "failure"), "description": log});
        self.call("teammate", &format!("POST statuses/{commit}"), &status);
    }

    fn comment(&self, user: &str, text: &str) {
        self.call(user, "POST issues/2/comments", &json!({"body": text}));
    }

    fn review(&self, user: &str, commit: &str, text: &str) {
        let comments = json!([{"path": "answer.txt", "new_position": 1, "body": text}]);
        self.call(
            user,
            "POST pulls/2/reviews",
            &json!({"event": "COMMENT", "commit_id": commit, "comments": comments}),
        );
    }

    fn posts(&self) -> Vec<(bool, String)> {
        let pages = (1..).map(|page| get(self, &format!("pulls/2/reviews?page={page}")));
        let reviews = pages.take_while(|page| !page.is_empty()).flatten();
        let inline =
            reviews.flat_map(|it| get(self, &format!("pulls/2/reviews/{}/comments", it["id"])));
        let loose = get(self, "issues/2/comments").into_iter().map(|it| (false, text(&it["body"])));
        loose.chain(inline.map(|it| (true, text(&it["body"])))).collect()
    }
}
