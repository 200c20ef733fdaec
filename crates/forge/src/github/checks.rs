//! A commit's check runs and statuses.

use serde_json::Value;
use tribunal_core::forge::Ci;
use tribunal_core::{CommitId, Result};

use super::GitHub;
use crate::api::text;
use crate::{Check, variable};

impl GitHub {
    pub(super) async fn newest_checks(&self, commit: &CommitId) -> Result<Vec<Check>> {
        let path = format!("commits/{commit}/check-runs");
        let mut runs = match self.list_if_allowed(&path, "", "check_runs").await? {
            Some(runs) => runs,
            // A fine-grained token cannot read check runs, but may read those that are Actions' jobs.
            None => self.jobs_of(commit).await?,
        };
        self.drop_superseded(&mut runs, commit).await?;
        self.drop_own_job(&mut runs).await?;
        let path = format!("commits/{commit}/status");
        let statuses = self.list_if_allowed(&path, "", "statuses").await?;
        let statuses =
            statuses.map_or(vec![of_run(&unreadable())], |it| it.iter().map(of_status).collect());
        Ok(runs.iter().map(of_run).chain(statuses).collect())
    }

    async fn list_if_allowed(
        &self,
        path: &str,
        query: &str,
        field: &str,
    ) -> Result<Option<Vec<Value>>> {
        let path = format!("{}/{path}", self.root);
        match self.api.pages(&path, query, Some(field)).await {
            Err(_) if self.api.get_if_allowed(&path).await?.is_none() => Ok(None),
            list => list.map(Some),
        }
    }

    async fn workflow_runs(&self, commit: &CommitId) -> Result<Option<Vec<Value>>> {
        self.list_if_allowed("actions/runs", &format!("&head_sha={commit}"), "workflow_runs").await
    }

    async fn jobs_of(&self, commit: &CommitId) -> Result<Vec<Value>> {
        let Some(workflows) = self.workflow_runs(commit).await? else {
            return Ok(vec![unreadable()]);
        };
        let mut all = Vec::new();
        for workflow in workflows {
            let path = format!("{}/actions/runs/{}/jobs", self.root, workflow["id"]);
            for mut job in self.api.pages(&path, "", Some("jobs")).await? {
                job["check_suite"]["id"] = workflow["check_suite_id"].clone();
                all.push(job);
            }
        }
        Ok(all)
    }

    /// Only the newest counts for each name, workflow and event.
    async fn drop_superseded(&self, runs: &mut Vec<Value>, commit: &CommitId) -> Result<()> {
        let names = std::collections::BTreeSet::from_iter(runs.iter().map(|it| text(&it["name"])));
        if names.len() == runs.len() {
            return Ok(());
        }
        let workflows = self.workflow_runs(commit).await?.unwrap_or_default();
        let identity = |run: &Value| {
            let suite = &run["check_suite"]["id"];
            let workflow = workflows.iter().find(|it| it["check_suite_id"] == *suite);
            let source = workflow.map(|it| format!("{} {}", it["workflow_id"], it["event"]));
            (text(&run["name"]), source.unwrap_or(suite.to_string()))
        };
        runs.sort_by_cached_key(|run| (identity(run), std::cmp::Reverse(run["id"].as_u64())));
        runs.dedup_by_key(|run| identity(run));
        Ok(())
    }

    /// The job that is asking cannot have finished.
    async fn drop_own_job(&self, runs: &mut Vec<Value>) -> Result<()> {
        let Some(workflow) = variable("GITHUB_RUN_ID") else { return Ok(()) };
        let is_at_work = |run: &Value| {
            let urls = text(&run["details_url"]) + &text(&run["html_url"]);
            run["status"] == "in_progress" && urls.contains(&format!("/runs/{workflow}/"))
        };
        let at_work = runs.iter().filter(|run| is_at_work(run)).count();
        let path = format!("actions/runs/{workflow}/jobs");
        let jobs = if at_work > 1 { self.list_if_allowed(&path, "", "jobs").await? } else { None };
        let (runner, id) = (variable("RUNNER_NAME"), variable("GITHUB_JOB").unwrap_or_default());
        let is_here =
            |job: &&Value| is_at_work(job) && job["runner_name"].as_str() == runner.as_deref();
        let name = jobs.iter().flatten().find(is_here).map_or(id, |job| text(&job["name"]));
        runs.retain(|run| !is_at_work(run) || (at_work > 1 && run["name"] != name));
        Ok(())
    }
}

/// CI that cannot be seen is not green.
fn unreadable() -> Value {
    serde_json::json!({"name": "checks that the token may not read"})
}

fn of_run(run: &Value) -> Check {
    let state = match run["conclusion"].as_str() {
        _ if run["status"] != "completed" => Ci::Pending,
        Some("success") => Ci::Pass,
        Some("neutral" | "skipped") => Ci::None,
        _ => Ci::Fail,
    };
    let summary = ["title", "summary", "text"].map(|part| text(&run["output"][part])).join("\n");
    Check { name: text(&run["name"]), state, id: run["id"].to_string(), summary }
}

fn of_status(status: &Value) -> Check {
    let state = match status["state"].as_str() {
        Some("success") => Ci::Pass,
        Some("pending") => Ci::Pending,
        _ => Ci::Fail,
    };
    let (id, summary) = (format!("status {}", status["id"]), text(&status["description"]));
    Check { name: text(&status["context"]), state, id, summary }
}
