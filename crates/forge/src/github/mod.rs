//! GitHub, and GitHub Enterprise.

mod address;
mod gh;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tribunal_core::forge::{Ci, Recommendation, Repository};
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};

use crate::{Capabilities, Forge, ForgeContext, Issue, NewPull, NewReview, Post, Pull, State};
use gh::Gh;

pub use address::GitHubProvider;

struct GitHub {
    gh: Gh,
    /// `repos/OWNER/NAME`.
    root: String,
    login: OnceCell<String>,
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

impl GitHub {
    fn new(Repository { host, repo }: &Repository, context: ForgeContext) -> Self {
        let gh = Gh { host: host.clone(), context };
        Self { gh, root: format!("repos/{repo}"), login: OnceCell::new() }
    }

    async fn login(&self) -> Result<&String> {
        let ask = async || match self.gh.call("GET", "user", None).await? {
            // The token of a workflow is no user's.
            response if response.status == 403 => Ok("github-actions[bot]".to_owned()),
            response => Ok(text(&self.gh.accepted(response, "user")?.body["login"])),
        };
        self.login.get_or_try_init(ask).await
    }

    async fn post_of(&self, value: &Value) -> Result<Post> {
        let (author, standing) =
            (text(&value["user"]["login"]), text(&value["author_association"]));
        let trusted = ["OWNER", "MEMBER", "COLLABORATOR"].contains(&&*standing)
            || (!author.is_empty() && author == *self.login().await?);
        Ok(Post { body: text(&value["body"]), author, trusted })
    }

    async fn posts(&self, path: &str) -> Result<Vec<Post>> {
        let mut posts = Vec::new();
        for value in self.gh.pages(&format!("{}/{path}", self.root), "", None).await? {
            posts.push(self.post_of(&value).await?);
        }
        Ok(posts)
    }

    async fn issue_of(&self, value: &Value) -> Result<Issue> {
        let labels = value["labels"].as_array().into_iter().flatten();
        Ok(Issue {
            number: value["number"]
                .as_u64()
                .ok_or_else(|| Error::failed("GitHub's answer has no number"))?,
            title: text(&value["title"]),
            url: text(&value["html_url"]),
            state: match &value["state"] {
                _ if value["merged_at"].is_string() => State::Merged,
                state if state == "open" => State::Open,
                _ => State::Closed,
            },
            labels: labels.map(|label| text(label.get("name").unwrap_or(label))).collect(),
            post: self.post_of(value).await?,
            comments: Vec::new(),
        })
    }

    async fn pull_of(&self, value: &Value) -> Result<Pull> {
        let (head, base) = (&value["head"], &value["base"]);
        let theirs = text(&head["repo"]["full_name"]);
        let is_fork = theirs != text(&base["repo"]["full_name"])
            && !self.root.eq_ignore_ascii_case(&format!("repos/{theirs}"));
        Ok(Pull {
            issue: self.issue_of(value).await?,
            draft: value["draft"] == true,
            head: CommitId::new(text(&head["sha"])),
            branch: text(&head["ref"]),
            fork: is_fork.then(|| theirs.split('/').next().unwrap_or_default().to_owned()),
            onto: text(&base["ref"]),
        })
    }

    async fn pulls(&self, query: &str, is_wanted: impl Fn(&Pull) -> bool) -> Result<Vec<Pull>> {
        let mut pulls = Vec::new();
        for value in self.gh.pages(&format!("{}/pulls", self.root), query, None).await? {
            pulls.extend(Some(self.pull_of(&value).await?).filter(&is_wanted));
        }
        Ok(pulls)
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.gh.send(method, &format!("{}/{path}", self.root), Some(&body)).await
    }
}

#[async_trait]
impl Forge for GitHub {
    fn capabilities(&self) -> Capabilities {
        Capabilities { has_ci: true, has_approvals: true }
    }

    fn head_ref(&self, number: u64) -> Option<String> {
        Some(format!("refs/pull/{number}/head"))
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let value = self.gh.get(&format!("{}/issues/{number}", self.root)).await?;
        if value["pull_request"].is_object() {
            return Err(crate::is_a_pull(number));
        }
        let comments = self.posts(&format!("issues/{number}/comments")).await?;
        Ok(Issue { comments, ..self.issue_of(&value).await? })
    }

    async fn issues(&self, changed_since: Option<Timestamp>) -> Result<Vec<Issue>> {
        let query = changed_since
            .map_or("&state=open".to_owned(), |since| format!("&state=all&since={since}"));
        let mut issues = Vec::new();
        for value in self.gh.pages(&format!("{}/issues", self.root), &query, None).await? {
            if !value["pull_request"].is_object() {
                issues.push(self.issue_of(&value).await?);
            }
        }
        Ok(issues)
    }

    async fn create_issue(&self, title: &str, body: &str, labels: &[String]) -> Result<Issue> {
        let fields = json!({"title": title, "body": body, "labels": labels});
        self.issue_of(&self.send("POST", "issues", fields).await?).await
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        let path = format!("issues/{number}/comments");
        self.send("POST", &path, json!({"body": body})).await.map(drop)
    }

    async fn edit_body(
        &self,
        number: u64,
        edit: &(dyn for<'t> Fn(&'t str) -> String + Sync),
    ) -> Result<()> {
        let path = format!("{}/issues/{number}", self.root);
        // An edit that was made before a wait could undo what a person wrote meanwhile.
        for _ in 0..gh::MOST_WAITS {
            let old = text(&self.gh.get(&path).await?["body"]);
            let new = json!({"body": edit(&old)});
            if new["body"] == old {
                return Ok(());
            } else if let Some(response) = self.gh.call_or_wait("PATCH", &path, Some(&new)).await? {
                return self.gh.accepted(response, &path).map(drop);
            }
        }
        Err(self.gh.stays_limited())
    }

    async fn close(&self, number: u64) -> Result<()> {
        let fields = json!({"state": "closed", "state_reason": "completed"});
        self.send("PATCH", &format!("issues/{number}"), fields).await.map(drop)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.pull_of(&self.gh.get(&format!("{}/pulls/{number}", self.root)).await?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls("&state=open", |pull| pull.issue.state == State::Open).await
    }

    async fn pulls_of(&self, branch: &str, fork: Option<&str>) -> Result<Vec<Pull>> {
        let head = format!("{}:{branch}", fork.or(self.root.split('/').nth(1)).unwrap_or_default());
        let head: String = head.bytes().map(|byte| format!("%{byte:02X}")).collect();
        self.pulls(&format!("&state=all&head={head}"), |pull| pull.branch == branch).await
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let head =
            pull.fork.map_or(pull.branch.to_owned(), |owner| format!("{owner}:{}", pull.branch));
        let fields = json!({"title": pull.title, "body": pull.body, "head": head, "base": pull.onto, "draft": pull.draft});
        self.pull_of(&self.send("POST", "pulls", fields).await?).await
    }

    /// The REST API cannot do this.
    async fn make_draft(&self, number: u64) -> Result<()> {
        let id = self.gh.get(&format!("{}/pulls/{number}", self.root)).await?["node_id"].take();
        let query = "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { pullRequest { isDraft } } }";
        let request = json!({"query": query, "variables": {"id": id}});
        let answer = self.gh.send("POST", "graphql", Some(&request)).await?;
        if answer["data"]["convertPullRequestToDraft"]["pullRequest"]["isDraft"] == true {
            return Ok(());
        }
        let why = tribunal_core::text::one_line(&text(&answer["errors"][0]["message"]), 300);
        Err(Error::failed(format!("could not make #{number} a draft: {why}"))
            .hint("make it a draft or close it yourself, then `tribunal resume`"))
    }

    async fn ci(&self, commit: &CommitId) -> Result<(Ci, Vec<String>)> {
        let path = |what: &str| format!("{}/commits/{commit}/{what}", self.root);
        let runs = self.gh.pages(&path("check-runs"), "", Some("check_runs")).await?;
        let statuses = self.gh.pages(&path("status"), "", Some("statuses")).await?;
        // The job that is asking cannot have finished.
        let own =
            ["GITHUB_JOB", "GITHUB_RUN_ID"].map(|name| std::env::var(name).unwrap_or_default());
        let is_own = |run: &Value| {
            run["name"] == own[0]
                && run["status"] != "completed"
                && text(&run["details_url"]).contains(&format!("/runs/{}/", own[1]))
        };
        let of_run = |run: &Value| match run["conclusion"].as_str() {
            _ if run["status"] != "completed" => Ci::Pending,
            Some("success") => Ci::Pass,
            Some("neutral" | "skipped") => Ci::None,
            _ => Ci::Fail,
        };
        let of_status = |status: &Value| match status["state"].as_str() {
            Some("success") => Ci::Pass,
            Some("pending") => Ci::Pending,
            _ => Ci::Fail,
        };
        let checks: Vec<(Ci, String)> =
            (runs.iter().filter(|run| !is_own(run)).map(|run| (of_run(run), text(&run["name"]))))
                .chain(statuses.iter().map(|status| (of_status(status), text(&status["context"]))))
                .collect();
        let worst = [Ci::Fail, Ci::Pending, Ci::Pass]
            .into_iter()
            .find(|ci| checks.iter().any(|(own, _)| own == ci));
        let others = checks.into_iter().filter(|(ci, _)| matches!(ci, Ci::Fail | Ci::Pending));
        Ok((worst.unwrap_or(Ci::None), others.map(|(_, name)| name).collect()))
    }

    async fn reviews(&self, number: u64) -> Result<Vec<Post>> {
        self.posts(&format!("pulls/{number}/reviews")).await
    }

    async fn review(&self, pull: &Pull, review: &NewReview<'_>) -> Result<Recommendation> {
        let path = format!("{}/pulls/{}/reviews", self.root, pull.issue.number);
        let is_own = pull.issue.post.author == *self.login().await?;
        let mut event = if is_own { Recommendation::Comment } else { review.event };
        let inline = |(path, line, body): &(String, u32, String)| json!({"path": path, "line": line, "side": "RIGHT", "body": body});
        let mut comments: Vec<Value> = review.inline.iter().map(inline).collect();
        loop {
            let fields = json!({"commit_id": review.commit, "event": event, "body": review.body, "comments": comments});
            let response = self.gh.call("POST", &path, Some(&fields)).await?;
            let said = response.complaint().to_lowercase();
            let is_about_lines =
                !comments.is_empty() && !said.contains("approve") && !said.contains("your own");
            match response.status {
                // The body has every finding too.
                422 if is_about_lines => comments.clear(),
                422 if event != Recommendation::Comment => event = Recommendation::Comment,
                _ => return self.gh.accepted(response, &path).map(|_| event),
            }
        }
    }

    async fn withdraw_approval(&self, number: u64, marker: &str, why: &str) -> Result<()> {
        let path = format!("pulls/{number}/reviews");
        for review in self.gh.pages(&format!("{}/{path}", self.root), "", None).await? {
            if review["state"] == "APPROVED" && self.post_of(&review).await?.is_posting(marker) {
                let id = review["id"].as_u64().unwrap_or_default();
                self.send("PUT", &format!("{path}/{id}/dismissals"), json!({"message": why}))
                    .await?;
            }
        }
        Ok(())
    }
}
