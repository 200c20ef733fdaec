//! The dashboard's server, over bare HTTP. What needs a browser is among the end-to-end tests.

mod access;
mod acting;
mod pages;

use serde_json::Value;
use tribunal_testkit::dashboard::Dashboard;
use tribunal_testkit::eventually;

fn path_of(run: &Value) -> String {
    format!("/runs/{}", run["run"].as_str().unwrap())
}

fn project_of(dashboard: &Dashboard) -> String {
    format!("/projects/{}", dashboard.get("/api/projects").json()[0]["id"].as_str().unwrap())
}

#[track_caller]
fn until_it_is(dashboard: &Dashboard, run: &Value, outcome: &str) -> Value {
    let now = || dashboard.get(&format!("/api{}", path_of(run))).json();
    eventually("the run stops", || now()["outcome"] != "running");
    assert_eq!(now()["outcome"], outcome, "{:#}", now());
    now()
}
