//! GitHub Actions: jobs, their logs and their reruns.

use serde_json::{Value, json};

use super::State;
use crate::http::{Reply, page};

impl State {
    /// In a workflow run of its own.
    pub fn add_job(&mut self, commit: &str, name: &str, conclusion: &str, log: &str) -> &mut Value {
        let id = self.jobs.len() + 1;
        self.jobs.push(json!({
            "id": id, "run_id": id, "check_suite": {"id": id}, "head_sha": commit, "name": name,
            "status": "completed", "conclusion": conclusion, "log": log,
        }));
        self.jobs.last_mut().unwrap()
    }

    pub(super) fn actions(&mut self, method: &str, parts: &[&str], url: &str) -> Option<Reply> {
        let job = parts
            .get(1)
            .and_then(|id| self.jobs.get(id.parse::<usize>().ok()?.checked_sub(1)?))
            .cloned();
        let body = match (method, parts) {
            ("GET", ["runs"]) => {
                let jobs =
                    self.jobs.iter().filter(|job| url.contains(job["head_sha"].as_str().unwrap()));
                let run = |job: &Value| json!({"id": job["run_id"], "check_suite_id": job["id"], "workflow_id": 1, "event": "pull_request"});
                return Some(page(jobs.map(run).collect(), Some("workflow_runs"), url, 100));
            }
            ("GET", ["runs", _, "jobs"]) => json!({"jobs": [job?]}),
            ("GET", ["jobs", _]) => job?,
            ("GET", ["jobs", _, "logs"]) => job?["log"].take(),
            ("POST", ["runs", _, "rerun-failed-jobs"]) => {
                let job = job?;
                let [commit, name, log] =
                    ["head_sha", "name", "log"].map(|it| job[it].as_str().unwrap());
                self.add_job(
                    commit,
                    name,
                    if job["is_flaky"] == true { "success" } else { "failure" },
                    log,
                );
                json!({})
            }
            _ => return None,
        };
        Some((200, Vec::new(), body))
    }
}
