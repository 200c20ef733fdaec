//! GitHub, and GitHub Enterprise.

mod address;
mod checks;
mod gh;
mod watch;

use async_trait::async_trait;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tribunal_core::forge::{Recommendation, Repository};
use tribunal_core::time::Timestamp;
use tribunal_core::{CommitId, Error, Result};

use crate::api::{Api, text};
use crate::{BodyEdit, Check, Watched};
use crate::{Capabilities, Forge, ForgeContext, Issue, NewPull, NewReview, Post, Pull, State};
use gh::Gh;

pub use address::GitHubProvider;

struct GitHub {
    api: Api,
    /// `repos/OWNER/NAME`.
    root: String,
    login: OnceCell<String>,
    /// Whether each user that has been asked about can write.
    writers: std::sync::Mutex<std::collections::BTreeMap<String, Option<bool>>>,
}

/// The token of a workflow is no user's.
const WORKFLOW: &str = "github-actions[bot]";

impl GitHub {
    fn new(Repository { host, repo }: &Repository, context: ForgeContext) -> Self {
        let (host, transport) = (host.clone(), Box::new(Gh { host: host.clone() }));
        let api = Api { host, context, transport, page_size: "per_page=100" };
        Self {
            api,
            root: format!("repos/{repo}"),
            login: OnceCell::new(),
            writers: Default::default(),
        }
    }

    async fn login(&self) -> Result<&String> {
        let ask = async || match self.api.call("GET", "user", None).await? {
            response if response.status == 403 => Ok(WORKFLOW.to_owned()),
            response => Ok(text(&self.api.accepted(response, "user")?.body["login"])),
        };
        self.login.get_or_try_init(ask).await
    }

    async fn post_of(&self, value: &Value) -> Result<Post> {
        let (author, standing) =
            (text(&value["user"]["login"]), text(&value["author_association"]));
        let trusted = ["OWNER", "MEMBER", "COLLABORATOR"].contains(&&*standing)
            || (!author.is_empty() && author == *self.login().await?)
            // A workflow cannot see who is a private member.
            || (self.login().await? == WORKFLOW && self.can_write(&author).await? == Some(true));
        Ok(Post { id: text(&value["node_id"]), body: text(&value["body"]), author, trusted })
    }

    async fn posts(&self, path: &str) -> Result<Vec<Post>> {
        let mut posts = Vec::new();
        for value in self.api.pages(&format!("{}/{path}", self.root), "", None).await? {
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
        for value in self.api.pages(&format!("{}/pulls", self.root), query, None).await? {
            pulls.extend(Some(self.pull_of(&value).await?).filter(&is_wanted));
        }
        Ok(pulls)
    }

    /// Its data, or what GitHub has against it.
    async fn graphql(&self, query: &str, variables: Value) -> Result<Result<Value, String>> {
        let request = json!({"query": query, "variables": variables});
        let mut answer = self.api.send("POST", "graphql", Some(&request)).await?;
        Ok(match answer["errors"][0]["message"].as_str() {
            Some(why) => Err(tribunal_core::text::one_line(why, 300)),
            None => Ok(answer["data"].take()),
        })
    }

    /// The REST API can neither make a draft nor end one.
    async fn set_draft(&self, number: u64, is_draft: bool) -> Result<()> {
        let (mutation, state) = match is_draft {
            true => ("convertPullRequestToDraft", "a draft"),
            false => ("markPullRequestReadyForReview", "ready"),
        };
        let id = self.api.get(&format!("{}/pulls/{number}", self.root)).await?["node_id"].take();
        let query = format!(
            "mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ pullRequest {{ isDraft }} }} }}"
        );
        self.graphql(&query, json!({"id": id})).await?.map(drop).map_err(|why| {
            Error::failed(format!("could not make #{number} {state}: {why}"))
                .hint(format!("make it {state} yourself, then `tribunal resume`"))
        })
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        self.api.send(method, &format!("{}/{path}", self.root), Some(&body)).await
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

    fn watched(&self) -> Option<&dyn Watched> {
        Some(self)
    }

    async fn issue(&self, number: u64) -> Result<Issue> {
        let value = self.api.get(&format!("{}/issues/{number}", self.root)).await?;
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
        for value in self.api.pages(&format!("{}/issues", self.root), &query, None).await? {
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

    async fn edit_body(&self, number: u64, edit: BodyEdit<'_>) -> Result<()> {
        self.api.edit("PATCH", &format!("{}/issues/{number}", self.root), "body", edit).await
    }

    async fn close(&self, number: u64) -> Result<()> {
        let fields = json!({"state": "closed", "state_reason": "completed"});
        self.send("PATCH", &format!("issues/{number}"), fields).await.map(drop)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.pull_of(&self.api.get(&format!("{}/pulls/{number}", self.root)).await?).await
    }

    async fn open_pulls(&self) -> Result<Vec<Pull>> {
        self.pulls("&state=open", |pull| pull.issue.state == State::Open).await
    }

    async fn pulls_of(&self, branch: &str, fork: Option<&str>) -> Result<Vec<Pull>> {
        let head = format!("{}:{branch}", fork.or(self.root.split('/').nth(1)).unwrap_or_default());
        let head = crate::api::encoded(&head);
        self.pulls(&format!("&state=all&head={head}"), |pull| pull.branch == branch).await
    }

    async fn create_pull(&self, pull: &NewPull<'_>) -> Result<Pull> {
        let head =
            pull.fork.map_or(pull.branch.to_owned(), |owner| format!("{owner}:{}", pull.branch));
        let fields = json!({"title": pull.title, "body": pull.body, "head": head, "base": pull.onto, "draft": pull.draft});
        self.pull_of(&self.send("POST", "pulls", fields).await?).await
    }

    async fn make_draft(&self, number: u64) -> Result<()> {
        self.set_draft(number, true).await
    }

    async fn checks(&self, commit: &CommitId) -> Result<Vec<Check>> {
        self.newest_checks(commit).await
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
            let response = self.api.call("POST", &path, Some(&fields)).await?;
            let said = response.complaint().to_lowercase();
            let is_about_lines =
                !comments.is_empty() && !said.contains("approve") && !said.contains("your own");
            match response.status {
                // The body has every finding too.
                422 if is_about_lines => comments.clear(),
                422 if event != Recommendation::Comment => event = Recommendation::Comment,
                _ => return self.api.accepted(response, &path).map(|_| event),
            }
        }
    }

    async fn withdraw_approval(&self, number: u64, marker: &str, why: &str) -> Result<()> {
        let path = format!("pulls/{number}/reviews");
        for review in self.api.pages(&format!("{}/{path}", self.root), "", None).await? {
            if review["state"] == "APPROVED" && self.post_of(&review).await?.is_posting(marker) {
                let id = review["id"].as_u64().unwrap_or_default();
                self.send("PUT", &format!("{path}/{id}/dismissals"), json!({"message": why}))
                    .await?;
            }
        }
        Ok(())
    }
}
