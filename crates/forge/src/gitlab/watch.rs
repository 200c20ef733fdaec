//! Following a merge request on GitLab.

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::Result;

use super::GitLab;
use crate::api::{items, text};
use crate::{Check, Forge, Pull, Standing, Thread, Watched};

/// The states in which GitLab waits for something that no commit can bring.
const WITH_PEOPLE: &str = "approvals_syncing checking discussions_not_resolved merge_request_blocked \
    ci_must_pass ci_still_running status_checks_must_pass not_approved preparing requested_changes unchecked";

impl GitLab {
    /// Its pipeline may run in a fork, or on the result of merging the head.
    async fn checks_of(&self, pull: &Pull, pipeline: &Value) -> Result<Vec<Check>> {
        let (project, commit) =
            (format!("projects/{}", pipeline["project_id"]), text(&pipeline["sha"]));
        if !commit.is_empty() && commit != pull.head.as_str() {
            let path = format!("{project}/repository/commits/{commit}");
            let merge = self.api.get_if_allowed(&path).await?;
            let mut parents = merge.iter().flat_map(|it| items(&it.body["parent_ids"]));
            if parents.any(|it| *it == pull.head.as_str()) {
                return self.checks_in(&project, &commit).await;
            }
        } else if !commit.is_empty() && pull.fork.is_some() {
            return self.checks_in(&project, &commit).await;
        }
        self.checks(&pull.head).await
    }
}

#[async_trait]
impl Watched for GitLab {
    async fn user(&self) -> Result<String> {
        self.login().await.cloned()
    }

    async fn standing(&self, pull: &Pull) -> Result<Standing> {
        let now = self.get(&format!("merge_requests/{}", pull.issue.number)).await?;
        let state = text(&now["detailed_merge_status"]);
        Ok(Standing {
            checks: self.checks_of(pull, &now["head_pipeline"]).await?,
            must_be_up_to_date: state == "need_rebase",
            awaits_approval: WITH_PEOPLE.split_whitespace().any(|it| it == state),
        })
    }

    async fn log(&self, check: &Check) -> Result<String> {
        let trace = self.api.get_if_allowed(&format!("{}/trace", check.id)).await?;
        Ok(trace.map(|it| it.text).unwrap_or_default())
    }

    async fn rerun(&self, checks: &[Check]) -> Result<bool> {
        let mut is_rerun = false;
        for check in checks {
            let path = format!("{}/retry", check.id);
            is_rerun |= self.api.call("POST", &path, Some(&json!({}))).await?.is_success();
        }
        Ok(is_rerun)
    }

    /// A reply to a comment that stands alone makes a thread of the two.
    async fn threads(&self, pull: &Pull) -> Result<Vec<Thread>> {
        let mut threads = Vec::new();
        let path = format!("merge_requests/{}/discussions", pull.issue.number);
        for discussion in self.list(&path, "").await? {
            let (first, position) = (&discussion["notes"][0], &discussion["notes"][0]["position"]);
            // A push moves each thread along whose line is still there.
            let is_outdated =
                position["head_sha"].as_str().is_some_and(|it| it != pull.head.as_str());
            let line =
                position["new_line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
            threads.push(Thread {
                id: text(&discussion["id"]),
                place: text(&position["new_path"]) + &line,
                is_open: first["resolved"] != true && !is_outdated,
                posts: self.posts_of(items(&discussion["notes"])).await?,
            });
        }
        Ok(threads)
    }

    async fn reply(&self, number: u64, thread: &str, body: &str) -> Result<()> {
        let thread = crate::api::encoded(thread);
        self.add_note(&format!("merge_requests/{number}/discussions/{thread}"), body).await
    }

    async fn make_ready(&self, number: u64) -> Result<()> {
        self.set_draft(number, false).await
    }

    async fn auto_merge(&self, pull: &Pull) -> Result<()> {
        let item = format!("merge_requests/{}", pull.issue.number);
        let now = self.get(&item).await?;
        if now["merge_when_pipeline_succeeds"] == true || now["state"] != "opened" {
            return Ok(());
        }
        // GitLab 17.11 renamed it.
        let fields =
            json!({"sha": pull.head, "auto_merge": true, "merge_when_pipeline_succeeds": true});
        self.send("PUT", &format!("{item}/merge"), fields).await.map(drop)
    }
}
