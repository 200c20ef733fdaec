//! `tribunal review`, and the review stage of `run`.

mod fixes;
mod formats;
mod panel;
mod scopes;

use serde_json::Value;
use tribunal_testkit::{Ran, World};

use crate::suite_world;

/// Green tests, and one uncommitted change of 40 lines in `app.txt`.
fn edited() -> World {
    let world = suite_world();
    world.write("answer.txt", "42\n").write("app.txt", "old\n").commit("Answer");
    world.write("app.txt", (1..=40).map(|number| format!("line {number}\n")).collect::<String>());
    world
}

fn review(world: &World, flags: &[&str]) -> Ran {
    world.tribunal(&[&["review", "--json"], flags].concat())
}

/// The report, if the review stopped for this reason and with this exit code.
#[track_caller]
fn stopped(ran: &Ran, reason: &str, code: i32) -> Value {
    let report = ran.json();
    assert_eq!(
        (report["stop_reason"].as_str(), ran.code),
        (Some(reason), Some(code)),
        "{report:#}\n{}",
        ran.stderr
    );
    report
}

/// A reviewer's script with one high finding in `app.txt`.
fn finds(line: u32, category: &str, title: &str) -> String {
    format!("report \"$(finding app.txt {line} high {category} '{title}')\"")
}

fn strings(list: &Value, field: &str) -> Vec<String> {
    let text = |item: &Value| {
        if field.is_empty() { item.as_str() } else { item[field].as_str() }.unwrap().to_owned()
    };
    list.as_array().unwrap().iter().map(text).collect()
}
