//! What format 1 stored opens in every later version. Never change these fixtures.

use std::path::Path;

use serde_json::Value;
use tribunal_testkit::World;

fn fixture(name: &str) -> String {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    std::fs::read_to_string(folder.join(name)).unwrap()
}

/// The repository, the configuration and the journal of a user of format 1, whose agent is scripted.
fn restored() -> World {
    let world = crate::bare().with_agent();
    world.program("bin/agent", &format!("exec sh {:?}", world.path("agent/agent.sh")));
    world.write("../state/config.toml", fixture("config.toml"));
    world.write("../repository", fixture("repository.txt"));
    world.sh("git fast-import --quiet <../repository && git reset -q --hard");
    let git_dir = world.repo.join(".git").display().to_string();
    let project = format!("repo-{}", &tribunal_core::ids::digest(git_dir)[..10]);
    let dump = fixture("journal.sql")
        .replace("@PROJECT@", &project)
        .replace("@MACHINE@/", &world.path("").display().to_string());
    rusqlite::Connection::open(world.path("state/journal.db"))
        .unwrap()
        .execute_batch(&dump)
        .unwrap();
    world
}

/// Later versions may add fields.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, path: &str) {
    match then {
        Value::Object(fields) => fields
            .iter()
            .for_each(|(name, it)| assert_holds(&now[name], it, &format!("{path}.{name}"))),
        Value::Array(items) if now.as_array().is_some_and(|now| now.len() == items.len()) => {
            items.iter().enumerate().for_each(|(at, it)| assert_holds(&now[at], it, path))
        }
        _ => assert_eq!(now, then, "{path}"),
    }
}

#[test]
fn every_run_opens_whole_and_gives_the_receipt_that_it_gave() {
    let world = restored();
    let runs = world.json("status").expect(0).json();
    let outcomes: Vec<&str> =
        runs.as_array().unwrap().iter().map(|run| run["outcome"].as_str().unwrap()).collect();
    assert_eq!(
        outcomes,
        [
            "paused", "waiting", "verified", "verified", "done", "failed", "planned", "planned",
            "verified"
        ]
    );
    for run in runs.as_array().unwrap() {
        let steps =
            world.json(&format!("show {} --full", run["run"])).expect(0).json()["steps"].take();
        let turns =
            steps.as_array().unwrap().iter().map(|step| step["turns"].as_array().unwrap().len());
        assert_eq!(run["usage"]["turns"], turns.sum::<usize>());
        world.json(&format!("show {} --events", run["run"])).expect(0);
        world.json(&format!("show {} --html ../page.html", run["run"])).expect(0);
    }
    let mut receipt: Value = serde_json::from_str(&fixture("receipt.json")).unwrap();
    receipt.as_object_mut().unwrap().remove("tribunal");
    assert_holds(
        &world.json(&format!("show {} --receipt", receipt["run"])).json(),
        &receipt,
        "receipt",
    );
    world.json(&format!("verify {}", receipt["run"])).expect(0);
    world.json("batch --status").ended("done");
    world.write("minutes.md", fixture("minutes.md"));
    tribunal_testkit::assert_has(
        world.json("meetings minutes.md").expect(0).stdout,
        "Scripted decision",
    );
}

#[test]
fn unfinished_runs_go_on_and_repeat_no_turn() {
    let world = restored();
    let runs = world.json("status").json();
    world.json(&format!("resume {} --max-turns 9", runs[0]["run"])).ended("verified");
    assert_eq!((world.call_count("implement"), world.call_count("review")), (0, 1));
    world.json(&format!("answer {} approve", runs[1]["questions"][0]["id"])).expect(0);
    world.json(&format!("resume {}", runs[1]["run"])).ended("verified");
    assert_eq!((world.call_count("plan"), world.call_count("plan_gate")), (0, 0));
}

#[test]
fn every_key_of_the_configuration_is_still_read() {
    let world = crate::world();
    world.write("../state/config.toml", fixture("every-key.toml"));
    let settings = world.json("config").expect(0).json();
    assert_eq!(settings["warnings"], serde_json::json!([]));
    let written: Value = toml::from_str(&fixture("every-key.toml")).unwrap();
    let mut read = settings["config"].clone();
    // The project's own replace these.
    read["gates"] = written["gates"].clone();
    assert_holds(&read, &written, "config");
}
