//! GitLab, whose merge requests stand for pull requests.

mod address;
mod watch;

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OnceCell};
use tribunal_core::forge::{Ci, Recommendation};
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};

use crate::api::{Api, encoded, items, text};
use crate::{
    BodyEdit, Capabilities, Check, Forge, Issue, NewPull, NewReview, Post, Pull, State, Watched,
};

pub use address::GitLabProvider;

/// A title that starts with one of these makes a draft.
const DRAFT: [&str; 3] = ["Draft:", "[Draft]", "(Draft)"];
const DEVELOPER: u64 = 30;

struct GitLab {
    api: Api,
    /// `projects/PATH`.
    root: String,
    login: OnceCell<String>,
    /// Whether each user that has been met can write.
    writers: Mutex<BTreeMap<String, bool>>,
}

/// GitLab runs a line such as `/merge` as a command, so none that `old` lacks may start like one.
fn without_commands(text: &str, old: &str) -> String {
    let line = |line: &str| match line.trim_start_matches('\r').starts_with('/') {
        true if !old.lines().any(|it| it == line.trim_end_matches(['\r', '\n'])) => {
            format!("\u{200b}{line}")
        }
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(line).collect()
}

fn titled(title: &str, is_draft: bool) -> String {
    format!("{}{}", if is_draft { "Draft: " } else { "" }, crate::without_prefix(title, &DRAFT))
}

impl GitLab {
    fn new(api: Api, project: &str) -> Self {
        let root = format!("projects/{}", encoded(project));
        Self { api, root, login: OnceCell::new(), writers: Mutex::default() }
    }

    async fn login(&self) -> Result<&String> {
        self.login
            .get_or_try_init(async || Ok(text(&self.api.get("user").await?["username"])))
            .await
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

    async fn add_note(&self, item: &str, body: &str) -> Result<()> {
        let fields = json!({"body": without_commands(body, "")});
        self.send("POST", &format!("{item}/notes"), fields).await.map(drop)
    }

    async fn edit_description(&self, item: &str, edit: BodyEdit<'_>) -> Result<()> {
        let (path, edit) =
            (format!("{}/{item}", self.root), |old: &str| without_commands(&edit(old), old));
        self.api.edit("PUT", &path, "description", &edit).await
    }

    async fn set_draft(&self, number: u64, is_draft: bool) -> Result<()> {
        let path = format!("{}/merge_requests/{number}", self.root);
        self.api.edit("PUT", &path, "title", &|title| titled(title, is_draft)).await
    }

    async fn post_of(&self, value: &Value) -> Result<Post> {
        let (author, id) = (text(&value["author"]["username"]), &value["author"]["id"]);
        let mut writers = self.writers.lock().await;
        if !writers.contains_key(&author) {
            let member =
                self.api.get_if_allowed(&format!("{}/members/all/{id}", self.root)).await?;
            let level = member.and_then(|it| it.body["access_level"].as_u64());
            writers
                .insert(author.clone(), level >= Some(DEVELOPER) || author == *self.login().await?);
        }
        let body = text(value.get("body").unwrap_or(&value["description"]));
        Ok(Post { id: value["id"].to_string(), body, trusted: writers[&author], author })
    }

    /// Without the server's own, and those that only members may read: an answer would repeat them.
    async fn posts_of(&self, notes: &[Value]) -> Result<Vec<Post>> {
        let mut posts = Vec::new();
        for note in notes.iter().filter(|it| it["system"] != true && it["internal"] != true) {
            posts.push(self.post_of(note).await?);
        }
        Ok(posts)
    }

    async fn notes(&self, item: &str) -> Result<Vec<Post>> {
        self.posts_of(&self.list(&format!("{item}/notes"), "&sort=asc&order_by=created_at").await?)
            .await
    }

    async fn issue_of(&self, value: &Value) -> Result<Issue> {
        let number = value["iid"].as_u64();
        Ok(Issue {
            number: number.ok_or_else(|| Error::failed("GitLab's answer has no number"))?,
            title: text(&value["title"]),
            url: text(&value["web_url"]),
            state: match value["state"].as_str() {
                Some("merged") => State::Merged,
                Some("closed") => State::Closed,
                _ => State::Open,
            },
            labels: items(&value["labels"]).iter().map(text).collect(),
            post: self.post_of(value).await?,
            comments: Vec::new(),
        })
    }

    async fn pull_of(&self, value: &Value) -> Result<Pull> {
        let (source, mut fork) = (&value["source_project_id"], None);
        if *source != value["target_project_id"] {
            let project = self.api.get_if_allowed(&format!("projects/{source}")).await?;
            fork =
                Some(project.map(|it| text(&it.body["path_with_namespace"])).unwrap_or_default());
        }
        Ok(Pull {
            issue: self.issue_of(value).await?,
            draft: value["draft"] == true,
            head: CommitId::new(text(&value["sha"])),
            branch: text(&value["source_branch"]),
            fork,
            onto: text(&value["target_branch"]),
        })
    }

    async fn pulls(&self, query: &str) -> Result<Vec<Pull>> {
        let mut pulls = Vec::new();
        for value in self.list("merge_requests", query).await? {
            pulls.push(self.pull_of(&value).await?);
        }
        Ok(pulls)
    }

    /// Each job is a status too, under the same id.
    async fn checks_in(&self, project: &str, commit: &str) -> Result<Vec<Check>> {
        let path = format!("{project}/repository/commits/{commit}/statuses");
        let mut all = self.api.pages(&path, "", None).await?;
        // The job that is asking cannot have finished.
        all.retain(|it| Some(it["id"].to_string()) != crate::variable("CI_JOB_ID"));
        all.sort_by_key(|it| (text(&it["name"]), std::cmp::Reverse(it["id"].as_u64())));
        all.dedup_by_key(|it| text(&it["name"]));
        let check = |status: &Value| Check {
            name: text(&status["name"]),
            state: match status["status"].as_str() {
                Some("success") => Ci::Pass,
                Some("skipped") => Ci::None,
                _ if status["allow_failure"] == true => Ci::None,
                Some("failed" | "canceled") => Ci::Fail,
                _ => Ci::Pending,
            },
            id: format!("{project}/jobs/{}", status["id"]),
            summary: text(&status["description"]),
        };
        Ok(all.iter().map(check).collect())
    }
}

#[async_trait]
impl Forge for GitLab {
    fn capabilities(&self) -> Capabilities {
        Capabilities { has_ci: true, has_approvals: true }
    }

    fn head_ref(&self, number: u64) -> Option<String> {
        Some(format!("refs/merge-requests/{number}/head"))
    }

    fn watched(&self) -> Option<&dyn Watched> {
        Some(self)
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let item = format!("issues/{number}");
        let issue = self.issue_of(&self.get(&item).await?).await?;
        Ok(Issue { comments: self.notes(&item).await?, ..issue })
    }

    async fn issues(&self, changed_since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let since = |since: Timestamp| format!("&updated_after={}", encoded(&since.to_string()));
        let mut issues = Vec::new();
        for value in
            self.list("issues", &changed_since.map_or("&state=opened".into(), since)).await?
        {
            issues.push(self.issue_of(&value).await?);
        }
        Ok(issues)
    }

    async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let fields = json!({"title": title, "description": without_commands(body, ""), "labels": labels.join(",")});
        self.issue_of(&self.send("POST", "issues", fields).await?).await
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.add_note(&format!("issues/{number}"), body).await
    }

    async fn edit_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()> {
        self.edit_description(&format!("issues/{number}"), edit).await
    }

    async fn close(&self, number: u64) -> Result<()> {
        self.send("PUT", &format!("issues/{number}"), json!({"state_event": "close"}))
            .await
            .map(drop)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.pull_of(&self.get(&format!("merge_requests/{number}")).await?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls("&state=opened").await
    }

    async fn pulls_of(&self, branch: &str, fork: Option<&str>) -> Result<Vec<Pull>> {
        let mut pulls = self.pulls(&format!("&source_branch={}", encoded(branch))).await?;
        pulls.retain(|pull| pull.branch == branch && pull.fork.as_deref() == fork);
        Ok(pulls)
    }

    /// One from a fork is made in the fork.
    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let source =
            pull.fork.map_or(self.root.clone(), |fork| format!("projects/{}", encoded(fork)));
        let fields = json!({
            "title": titled(pull.title, pull.draft), "description": without_commands(pull.body, ""),
            "source_branch": pull.branch, "target_branch": pull.onto,
            "target_project_id": self.api.get(&self.root).await?["id"],
        });
        let path = format!("{source}/merge_requests");
        self.pull_of(&self.api.send("POST", &path, Some(&fields)).await?).await
    }

    async fn edit_pull_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()> {
        self.edit_description(&format!("merge_requests/{number}"), edit).await
    }

    async fn make_draft(&self, number: u64) -> Result<()> {
        self.set_draft(number, true).await
    }

    async fn checks(&self, commit: &CommitId) -> Result<Vec<Check>> {
        self.checks_in(&self.root, commit.as_str()).await
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Post>> {
        self.notes(&format!("merge_requests/{number}")).await
    }

    /// It takes several requests, and the body goes last: once that is there, all is.
    async fn review(&self, pull: &Pull, review: &NewReview<'_>) -> Result<Recommendation> {
        let item = format!("merge_requests/{}", pull.issue.number);
        let (now, posted) = (self.get(&item).await?, self.notes(&item).await?);
        let post = async |path: &str, fields: Value| {
            self.api.call("POST", &format!("{}/{item}/{path}", self.root), Some(&fields)).await
        };
        for (path, line, body) in review.inline.iter().filter(|_| pull.head == *review.commit) {
            let (body, commits) = (without_commands(body, ""), &now["diff_refs"]);
            let position = json!({"position_type": "text", "old_path": path, "new_path": path, "new_line": line,
                "base_sha": commits["base_sha"], "start_sha": commits["start_sha"], "head_sha": commits["head_sha"]});
            if posted.iter().all(|it| it.body.trim() != body.trim()) {
                // It refuses a line that the change did not add, and the body has every finding too.
                post("discussions", json!({"body": body, "position": position})).await?;
            }
        }
        let is_approved = review.event == Recommendation::Approve
            && pull.issue.post.author != *self.login().await?
            && post("approve", json!({"sha": review.commit})).await?.is_success();
        self.add_note(&item, review.body).await?;
        Ok(if is_approved { Recommendation::Approve } else { Recommendation::Comment })
    }

    async fn withdraw_approval(&self, number: u64, _: &str, why: &str) -> Result<()> {
        const WAS_NOT_APPROVED: u16 = 404;
        let item = format!("merge_requests/{number}");
        let path = format!("{}/{item}/unapprove", self.root);
        match self.api.call("POST", &path, Some(&json!({}))).await? {
            response if response.status == WAS_NOT_APPROVED => Ok(()),
            response => {
                self.api.accepted(response, &path)?;
                self.add_note(&item, why).await
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_new_line_is_a_command_and_the_users_own_stay() {
        let safe = without_commands("/usr/bin\r\na /b\n/merge\n\r/close", "/usr/bin\r\n");
        assert_eq!(safe, "/usr/bin\r\na /b\n\u{200b}/merge\n\u{200b}\r/close");
    }
}
