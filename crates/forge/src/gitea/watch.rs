//! Following a pull request on Gitea.

use std::collections::BTreeMap;

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::Result;

use super::Gitea;
use crate::api::{encoded, items, text};
use crate::{Check, Forge, Pull, Standing, Thread, Watched};

impl Gitea {
    /// A status of Actions links to its job's page.
    async fn job_of(&self, check: &Check) -> Result<Option<Value>> {
        let page = check.id.split_once(' ').map_or("", |(_, page)| page);
        let run = page.split_once("/actions/runs/").and_then(|(_, rest)| rest.split('/').next());
        let Some(run) = run.and_then(|run| run.parse::<u64>().ok()) else { return Ok(None) };
        // The number in the link is not always the run's id.
        for list in [format!("actions/runs/{run}/jobs"), "actions/jobs?status=failure".to_owned()] {
            let jobs = self.api.get_if_allowed(&format!("{}/{list}", self.root)).await?;
            let mut jobs = jobs.iter().flat_map(|it| items(&it.body["jobs"]));
            if let Some(job) = jobs.find(|job| text(&job["html_url"]).ends_with(page)) {
                return Ok(Some(job.clone()));
            }
        }
        Ok(None)
    }

    /// Gitea does not say so. The commented line is the last of its hunk.
    async fn is_outdated(&self, comment: &Value, pull: &Pull) -> Result<bool> {
        let (repo, hunk) = (&self.api.context.repo, text(&comment["diff_hunk"]));
        let line = hunk.lines().last().and_then(|line| line.strip_prefix(['+', ' ']));
        let Some((line, head)) = line.zip(repo.resolve(pull.head.as_str()).await?) else {
            return Ok(false);
        };
        let path = text(&comment["path"]);
        let files = repo.read_all(&head.tree, &[&path]).await?;
        Ok(files
            .get(&path)
            .is_none_or(|it| String::from_utf8_lossy(it).lines().all(|it| it != line)))
    }
}

#[async_trait]
impl Watched for Gitea {
    async fn user(&self) -> Result<String> {
        Ok(self.writers().await?[0].clone())
    }

    async fn standing(&self, pull: &Pull) -> Result<Standing> {
        let branch = self.get(&format!("branches/{}", encoded(&pull.onto))).await?;
        // Only an admin is told the rule's name, and may read it.
        let rule = match &*text(&branch["effective_branch_protection_name"]) {
            "" => None,
            name => {
                let path = format!("{}/branch_protections/{}", self.root, encoded(name));
                self.api.get_if_allowed(&path).await?
            }
        };
        let mut reviews = self.sent_reviews(pull.issue.number).await?;
        reviews.retain(|it| {
            it["state"] != "COMMENT" && it["dismissed"] != true && it["official"] == true
        });
        let last = BTreeMap::from_iter(
            reviews.iter().map(|it| (text(&it["user"]["login"]), &it["state"])),
        );
        let approvals = last.values().filter(|state| **state == "APPROVED").count();
        let checks = self.checks(&pull.head).await?;
        // Each is a pattern, of which only the start is compared.
        let is_missing = |required: &Value| {
            let required = text(required);
            let start = required.split(['*', '?', '[', '{', '(']).next().unwrap_or_default().trim();
            !checks.iter().any(|check| check.name.starts_with(start))
        };
        let lacks_a_check = branch["enable_status_check"] == true
            && items(&branch["status_check_contexts"]).iter().any(is_missing);
        Ok(Standing {
            checks,
            must_be_up_to_date: rule.is_some_and(|it| it.body["block_on_outdated_branch"] == true),
            awaits_approval: lacks_a_check
                || approvals < last.len()
                || branch["required_approvals"].as_u64() > Some(approvals as u64),
        })
    }

    async fn log(&self, check: &Check) -> Result<String> {
        let Some(job) = self.job_of(check).await? else { return Ok(String::new()) };
        let path = format!("{}/actions/jobs/{}/logs", self.root, job["id"]);
        Ok(self.api.get_if_allowed(&path).await?.map(|it| it.text).unwrap_or_default())
    }

    /// Since Gitea 1.26.
    async fn rerun(&self, checks: &[Check]) -> Result<bool> {
        let mut is_rerun = false;
        for check in checks {
            let Some(job) = self.job_of(check).await? else { continue };
            let path =
                format!("{}/actions/runs/{}/jobs/{}/rerun", self.root, job["run_id"], job["id"]);
            is_rerun |= self.api.call("POST", &path, Some(&json!({}))).await?.is_success();
        }
        Ok(is_rerun)
    }

    /// A thread is all the comments at one place.
    async fn threads(&self, pull: &Pull) -> Result<Vec<Thread>> {
        let (number, mut comments) = (pull.issue.number, Vec::new());
        let mut loose = self.list(&format!("issues/{number}/comments"), "").await?;
        for review in self.sent_reviews(number).await? {
            if review["comments_count"].as_u64() > Some(0) {
                let own =
                    self.get(&format!("pulls/{number}/reviews/{}/comments", review["id"])).await?;
                comments.extend_from_slice(items(&own));
            }
            loose.extend((review["dismissed"] != true).then_some(review));
        }
        let place = |it: &Value| {
            json!({"path": it["path"], "new_position": it["position"], "old_position": it["original_position"]})
                .to_string()
        };
        comments.sort_by_cached_key(|it| (place(it), it["id"].as_u64()));
        let mut threads = vec![Thread::of_loose(self.posts_of(&loose).await?)];
        for thread in comments.chunk_by(|a, b| place(a) == place(b)) {
            let (first, posts) = (&thread[0], self.posts_of(thread).await?);
            // A later comment at the same place may be about a newer line.
            let newest = thread.iter().zip(&posts).rfind(|(_, post)| post.marker().is_none());
            let is_resolved = thread.iter().any(|it| it["resolver"].is_object());
            let is_open =
                !is_resolved && !self.is_outdated(newest.map_or(first, |it| it.0), pull).await?;
            let at = format!("{}:{}", text(&first["path"]), first["position"]);
            threads.push(Thread { id: place(first), place: at, is_open, posts });
        }
        Ok(threads)
    }

    async fn reply(&self, number: u64, thread: &str, body: &str) -> Result<()> {
        let Ok(mut comment) = serde_json::from_str::<Value>(thread) else {
            return self.comment(number, body).await;
        };
        comment["body"] = json!(body);
        let review = json!({"event": "COMMENT", "comments": [comment]});
        self.send("POST", &format!("pulls/{number}/reviews"), review).await.map(drop)
    }

    async fn make_ready(&self, number: u64) -> Result<()> {
        self.set_draft(number, false).await
    }

    async fn auto_merge(&self, pull: &Pull) -> Result<()> {
        const IS_SCHEDULED: u16 = 409;
        let (number, settings) = (pull.issue.number, self.api.get(&self.root).await?);
        let fields = json!({"Do": settings["default_merge_style"], "merge_when_checks_succeed": true, "head_commit_id": pull.head});
        let path = format!("{}/pulls/{number}/merge", self.root);
        let mut response = self.api.call("POST", &path, Some(&fields)).await?;
        // It works out in the background whether the head can be merged.
        for _ in 0..10 {
            if !response.complaint().contains("try again later") {
                break;
            }
            tokio::time::sleep(std::time::Duration::from_secs(2)).await;
            self.pull(number).await?;
            response = self.api.call("POST", &path, Some(&fields)).await?;
        }
        match response.status {
            IS_SCHEDULED if response.complaint().contains("already") => Ok(()),
            _ => self.api.accepted(response, &path).map(drop),
        }
    }
}
