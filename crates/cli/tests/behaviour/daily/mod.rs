//! Walking away, steering, following up and tidying.

mod away;
mod following_up;
mod housekeeping;
mod steering;
mod subscriptions;

use serde_json::Value;

fn id(run: &Value) -> &str {
    run["run"].as_str().unwrap()
}
