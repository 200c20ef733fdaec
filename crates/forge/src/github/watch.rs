//! Following a pull request on GitHub.

use std::collections::BTreeSet;

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::{Error, Result};

use super::GitHub;
use crate::api::{encoded, items, text, turn_the_page};
use crate::{Check, Forge, Post, Pull, Standing, Thread, Watched};

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved isOutdated path line comments(last: 100) { nodes { id body authorAssociation author { login } } } }
} } } }";
const REPLY: &str = "mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { comment { id } } }";
const AUTO_MERGE: &str = "mutation($id: ID!, $method: PullRequestMergeMethod!, $head: GitObjectID!) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, mergeMethod: $method, expectedHeadOid: $head}) { clientMutationId } }";

impl GitHub {
    /// Nothing if GitHub does not say, as to someone who cannot push there.
    pub(super) async fn can_write(&self, user: &str) -> Result<Option<bool>> {
        if let Some(known) = self.writers.lock().ok().and_then(|it| it.get(user).copied()) {
            return Ok(known);
        // GraphQL names a bot without its suffix.
        } else if user.is_empty()
            || self.login().await?.trim_end_matches("[bot]") == user.trim_end_matches("[bot]")
        {
            return Ok(Some(!user.is_empty()));
        }
        let path = format!("{}/collaborators/{}/permission", self.root, encoded(user));
        let can = match self.api.call("GET", &path, None).await? {
            response if response.status == 403 => None,
            response if response.status == 404 => Some(false),
            response => {
                let permission = text(&self.api.accepted(response, &path)?.body["permission"]);
                Some(["admin", "maintain", "write"].contains(&&*permission))
            }
        };
        self.writers.lock().iter_mut().for_each(|all| _ = all.insert(user.to_owned(), can));
        Ok(can)
    }

    /// From either API.
    async fn post_by(&self, post: &Value) -> Result<Post> {
        let author = text(&post.get("user").unwrap_or(&post["author"])["login"]);
        let (id, body) = (text(post.get("node_id").unwrap_or(&post["id"])), text(&post["body"]));
        let tie = text(post.get("author_association").unwrap_or(&post["authorAssociation"]));
        let is_of_the_team = ["COLLABORATOR", "MEMBER", "OWNER"].contains(&&*tie);
        Ok(Post {
            trusted: self.can_write(&author).await?.unwrap_or(is_of_the_team),
            id,
            body,
            author,
        })
    }

    /// Nothing for a check that is no job of Actions.
    async fn of_the_job(&self, check: &Check, part: &str) -> Result<Option<crate::api::Response>> {
        let Ok(id) = check.id.parse::<u64>() else { return Ok(None) };
        self.api.get_if_allowed(&format!("{}/actions/jobs/{id}{part}", self.root)).await
    }

    fn refused(&self, why: String) -> Error {
        Error::failed(format!("{} refused: {why}", self.api.host))
    }
}

#[async_trait]
impl Watched for GitHub {
    async fn user(&self) -> Result<String> {
        self.login().await.cloned()
    }

    async fn standing(&self, pull: &Pull) -> Result<Standing> {
        let now = self.api.get(&format!("{}/pulls/{}", self.root, pull.issue.number)).await?;
        let state = text(&now["mergeable_state"]);
        let is_asked = ["requested_reviewers", "requested_teams"].map(|it| items(&now[it]).len());
        Ok(Standing {
            checks: self.checks(&pull.head).await?,
            must_be_up_to_date: state == "behind",
            awaits_approval: ["blocked", "unknown"].contains(&&*state) || is_asked != [0, 0],
        })
    }

    async fn log(&self, check: &Check) -> Result<String> {
        Ok(self.of_the_job(check, "/logs").await?.map(|it| it.text).unwrap_or_default())
    }

    /// By workflow run, since GitHub refuses a second job while the first one runs.
    async fn rerun(&self, checks: &[Check]) -> Result<bool> {
        let (mut runs, mut is_rerun) = (BTreeSet::new(), false);
        for check in checks {
            runs.extend(
                self.of_the_job(check, "").await?.and_then(|it| it.body["run_id"].as_u64()),
            );
        }
        for run in runs {
            let path = format!("{}/actions/runs/{run}/rerun-failed-jobs", self.root);
            is_rerun |= self.api.call("POST", &path, Some(&json!({}))).await?.is_success();
        }
        Ok(is_rerun)
    }

    async fn threads(&self, pull: &Pull) -> Result<Vec<Thread>> {
        let (number, mut loose) = (pull.issue.number, Vec::new());
        for list in [format!("issues/{number}/comments"), format!("pulls/{number}/reviews")] {
            let all = self.api.pages(&format!("{}/{list}", self.root), "", None).await?;
            for post in
                all.iter().filter(|it| it["state"] != "PENDING" && it["state"] != "DISMISSED")
            {
                loose.push(self.post_by(post).await?);
            }
        }
        let (mut threads, parts) =
            (vec![Thread::of_loose(loose)], Vec::from_iter(self.root.split('/')));
        let mut variables = json!({"owner": parts[1], "name": parts[2], "number": number});
        loop {
            let data =
                self.graphql(THREADS, variables.clone()).await?.map_err(|it| self.refused(it))?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            for thread in items(&page["nodes"]) {
                let mut posts = Vec::new();
                for post in items(&thread["comments"]["nodes"]) {
                    posts.push(self.post_by(post).await?);
                }
                let line =
                    thread["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
                let is_open = thread["isResolved"] == false && thread["isOutdated"] == false;
                let (id, place) = (text(&thread["id"]), text(&thread["path"]) + &line);
                threads.push(Thread { id, place, is_open, posts });
            }
            if !turn_the_page(page, &mut variables) {
                return Ok(threads);
            }
        }
    }

    async fn reply(&self, number: u64, thread: &str, body: &str) -> Result<()> {
        if thread.is_empty() {
            return self.comment(number, body).await;
        }
        let answer = self.graphql(REPLY, json!({"id": thread, "body": body})).await?;
        answer.map(drop).map_err(|why| self.refused(why))
    }

    async fn make_ready(&self, number: u64) -> Result<()> {
        self.set_draft(number, false).await
    }

    async fn auto_merge(&self, pull: &Pull) -> Result<()> {
        let path = format!("{}/pulls/{}", self.root, pull.issue.number);
        let (now, settings) = (self.api.get(&path).await?, self.api.get(&self.root).await?);
        if now["auto_merge"].is_object() || now["state"] != "open" {
            return Ok(());
        }
        let ways = [("merge", "allow_merge_commit"), ("squash", "allow_squash_merge")];
        let way = ways.iter().find(|(_, key)| settings[key] != false).map_or("rebase", |it| it.0);
        let variables =
            json!({"id": now["node_id"], "method": way.to_uppercase(), "head": pull.head});
        match self.graphql(AUTO_MERGE, variables).await? {
            // Nothing is left to wait for, and so GitHub wants to be asked directly.
            Err(why) if why.contains("clean status") => {
                let fields = json!({"sha": pull.head, "merge_method": way});
                self.api.send("PUT", &format!("{path}/merge"), Some(&fields)).await.map(drop)
            }
            answer => answer.map(drop).map_err(|why| {
                self.refused(why)
                    .hint("allow auto-merge in the repository's settings, then `tribunal resume`")
            }),
        }
    }
}
