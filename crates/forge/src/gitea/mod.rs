//! Gitea, and Forgejo, which has the same API.

mod address;
mod watch;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tribunal_core::forge::{Ci, Recommendation};
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};

use crate::api::{Api, items, text};
use crate::{
    BodyEdit, Capabilities, Check, Forge, Issue, NewPull, NewReview, Post, Pull, State, Watched,
};

pub use address::GiteaProvider;

/// A title that starts with one of these makes a draft.
const DRAFT: [&str; 2] = ["WIP:", "[WIP]"];

struct Gitea {
    api: Api,
    /// `repos/OWNER/NAME`.
    root: String,
    /// The user first.
    writers: OnceCell<Vec<String>>,
}

impl Gitea {
    fn new(api: Api, repo: &str) -> Self {
        Self { api, root: format!("repos/{repo}"), writers: OnceCell::new() }
    }

    /// Only an admin may ask for somebody's permission, but anyone may ask who can be assigned.
    async fn writers(&self) -> Result<&Vec<String>> {
        let ask = async || {
            let (user, others) = (self.api.get("user").await?, self.get("assignees").await?);
            Ok([&user].into_iter().chain(items(&others)).map(|it| text(&it["login"])).collect())
        };
        self.writers.get_or_try_init(ask).await
    }

    async fn get(&self, path: &str) -> Result<Value> {
        self.api.get(&format!("{}/{path}", self.root)).await
    }

    async fn list(&self, path: &str, query: &str) -> Result<Vec<Value>> {
        self.api.pages(&format!("{}/{path}", self.root), query, None).await
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.api.send(method, &format!("{}/{path}", self.root), Some(&body)).await
    }

    async fn post_of(&self, value: &Value) -> Result<Post> {
        let author = text(&value["user"]["login"]);
        // Reviews and comments are counted apart.
        let id = format!("{} {}", value["id"], value.get("state").is_some());
        Ok(Post {
            id,
            body: text(&value["body"]),
            trusted: self.writers().await?.contains(&author),
            author,
        })
    }

    async fn posts_of(&self, values: &[Value]) -> Result<Vec<Post>> {
        let mut posts = Vec::new();
        for value in values {
            posts.push(self.post_of(value).await?);
        }
        Ok(posts)
    }

    async fn issue_of(&self, value: &Value) -> Result<Issue> {
        let number = value["number"].as_u64();
        Ok(Issue {
            number: number.ok_or_else(|| Error::failed("Gitea's answer has no number"))?,
            title: text(&value["title"]),
            url: text(&value["html_url"]),
            state: match &value["state"] {
                _ if value["merged"] == true => State::Merged,
                state if state == "open" => State::Open,
                _ => State::Closed,
            },
            labels: items(&value["labels"]).iter().map(|it| text(&it["name"])).collect(),
            post: self.post_of(value).await?,
            comments: Vec::new(),
        })
    }

    async fn pull_of(&self, value: &Value) -> Result<Pull> {
        let (head, base, issue) = (&value["head"], &value["base"], self.issue_of(value).await?);
        let is_fork = head["repo_id"] != base["repo_id"];
        Ok(Pull {
            draft: value["draft"] == true
                || crate::without_prefix(&issue.title, &DRAFT) != issue.title,
            issue,
            head: CommitId::new(text(&head["sha"])),
            // Once the branch is deleted, only `label` still names it.
            branch: text(&head["label"]),
            fork: is_fork.then(|| text(&head["repo"]["owner"]["login"])),
            onto: text(&base["ref"]),
        })
    }

    async fn pulls(&self, state: &str) -> Result<Vec<Pull>> {
        let mut pulls = Vec::new();
        for value in self.list("pulls", &format!("&state={state}")).await? {
            pulls.push(self.pull_of(&value).await?);
        }
        Ok(pulls)
    }

    async fn set_draft(&self, number: u64, is_draft: bool) -> Result<()> {
        let path = format!("{}/pulls/{number}", self.root);
        self.api.edit("PATCH", &path, "title", &|title| titled(title, is_draft)).await
    }

    /// Without those that their authors have yet to send.
    async fn sent_reviews(&self, number: u64) -> Result<Vec<Value>> {
        let mut reviews = self.list(&format!("pulls/{number}/reviews"), "").await?;
        reviews.retain(|review| review["state"] != "PENDING");
        Ok(reviews)
    }
}

fn titled(title: &str, is_draft: bool) -> String {
    format!("{}{}", if is_draft { "WIP: " } else { "" }, crate::without_prefix(title, &DRAFT))
}

#[async_trait]
impl Forge for Gitea {
    fn capabilities(&self) -> Capabilities {
        Capabilities { has_ci: true, has_approvals: true }
    }

    fn head_ref(&self, number: u64) -> Option<String> {
        Some(format!("refs/pull/{number}/head"))
    }

    fn watched(&self) -> Option<&dyn Watched> {
        Some(self)
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let value = self.get(&format!("issues/{number}")).await?;
        if value["pull_request"].is_object() {
            return Err(crate::is_a_pull(number));
        }
        let comments =
            self.posts_of(&self.list(&format!("issues/{number}/comments"), "").await?).await?;
        Ok(Issue { comments, ..self.issue_of(&value).await? })
    }

    async fn issues(&self, changed_since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let state = changed_since.map_or("open".to_owned(), |since| format!("all&since={since}"));
        let mut issues = Vec::new();
        for value in self.list("issues", &format!("&type=issues&state={state}")).await? {
            issues.push(self.issue_of(&value).await?);
        }
        Ok(issues)
    }

    /// It takes labels by their ids, and so only those that the repository has.
    async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let known = self.list("labels", "").await?;
        let wanted = known.iter().filter(|it| labels.contains(&text(&it["name"])));
        let ids = Vec::from_iter(wanted.map(|it| &it["id"]));
        if ids.len() < labels.len() {
            (self.api.context.notice)(
                "labels that the repository does not have are left out".into(),
            );
        }
        let fields = json!({"title": title, "body": body, "labels": ids});
        self.issue_of(&self.send("POST", "issues", fields).await?).await
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.send("POST", &format!("issues/{number}/comments"), json!({"body": body}))
            .await
            .map(drop)
    }

    async fn edit_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()> {
        self.api.edit("PATCH", &format!("{}/issues/{number}", self.root), "body", edit).await
    }

    async fn close(&self, number: u64) -> Result<()> {
        self.send("PATCH", &format!("issues/{number}"), json!({"state": "closed"})).await.map(drop)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.pull_of(&self.get(&format!("pulls/{number}")).await?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls("open").await
    }

    async fn pulls_of(&self, branch: &str, fork: Option<&str>) -> Result<Vec<Pull>> {
        let mut pulls = self.pulls("all").await?;
        pulls.retain(|pull| pull.branch == branch && pull.fork.as_deref() == fork);
        Ok(pulls)
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let head =
            pull.fork.map_or(pull.branch.to_owned(), |owner| format!("{owner}:{}", pull.branch));
        let title = titled(pull.title, pull.draft);
        let fields = json!({"title": title, "body": pull.body, "head": head, "base": pull.onto});
        self.pull_of(&self.send("POST", "pulls", fields).await?).await
    }

    async fn make_draft(&self, number: u64) -> Result<()> {
        self.set_draft(number, true).await
    }

    async fn checks(&self, commit: &CommitId) -> Result<Vec<Check>> {
        let mut all = self.list(&format!("commits/{commit}/statuses"), "").await?;
        all.sort_by_key(|it| (text(&it["context"]), std::cmp::Reverse(it["id"].as_u64())));
        all.dedup_by_key(|it| text(&it["context"]));
        let check = |status: &Value| Check {
            // Actions adds the event, which differs between a branch and its target.
            name: text(&status["context"]).replace(" (pull_request)", "").replace(" (push)", ""),
            state: match status["status"].as_str() {
                Some("success") => Ci::Pass,
                Some("pending") => Ci::Pending,
                Some("skipped" | "warning") => Ci::None,
                _ => Ci::Fail,
            },
            id: format!("{} {}", status["id"], text(&status["target_url"])),
            summary: text(&status["description"]),
        };
        Ok(all.iter().map(check).collect())
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Post>> {
        self.posts_of(&self.sent_reviews(number).await?).await
    }

    async fn review(&self, pull: &Pull, review: &NewReview<'_>) -> Result<Recommendation> {
        let is_own = self.writers().await?.first() == Some(&pull.issue.post.author);
        let event = if is_own { Recommendation::Comment } else { review.event };
        let name = if event == Recommendation::Approve { "APPROVED" } else { event.name() };
        let inline =
            |(path, line, body): &_| json!({"path": path, "new_position": line, "body": body});
        let comments = Vec::from_iter(review.inline.iter().map(inline));
        let fields = json!({"commit_id": review.commit, "event": name, "body": review.body, "comments": comments});
        self.send("POST", &format!("pulls/{}/reviews", pull.issue.number), fields)
            .await
            .map(|_| event)
    }

    /// Only an admin may dismiss one, but a request for changes takes its place.
    async fn withdraw_approval(&self, number: u64, marker: &str, why: &str) -> Result<()> {
        let reviews = self.sent_reviews(number).await?;
        let user = &self.writers().await?[0];
        let is_own = |it: &&Value| it["user"]["login"] == *user;
        let last = reviews.iter().filter(is_own).rfind(|it| it["state"] != "COMMENT");
        match last.filter(|it| it["state"] == "APPROVED") {
            Some(approval) if self.post_of(approval).await?.is_posting(marker) => {
                let fields = json!({"event": "REQUEST_CHANGES", "body": why});
                self.send("POST", &format!("pulls/{number}/reviews"), fields).await.map(drop)
            }
            _ => Ok(()),
        }
    }
}
