//! The fields and types of what `--json` prints.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::is_on_record;

#[derive(Default)]
struct Shapes(BTreeMap<String, BTreeSet<&'static str>>);

impl Shapes {
    fn add(&mut self, path: &str, value: &Value) {
        let kind = match value {
            Value::Null => "null",
            Value::Bool(_) => "boolean",
            Value::Number(_) => "number",
            Value::String(_) => "string",
            Value::Array(items) => {
                items.iter().for_each(|item| self.add(&format!("{path}[]"), item));
                "list"
            }
            Value::Object(fields) => {
                fields.iter().for_each(|(name, field)| self.add(&format!("{path}.{name}"), field));
                return;
            }
        };
        self.0.entry(path.to_owned()).or_default().insert(kind);
    }
}

#[test]
fn the_json_outputs() {
    let (world, mut shapes) = (crate::world(), Shapes::default());
    world.write("../batch.txt", "fix the answer\n{bad\n").write("../text.md", "A draft.\n");
    world
        .on("plan", &[r#"plan medium "$(task a answer.txt)""#])
        .on("fix", &["echo why >note.txt; finish"]);
    world.on("review", &["if [ -e note.txt ]; then approve; else find_fault high Note; fi"]);
    world
        .on("judge", &["rank 1 2 3"])
        .on("synthesize", &["keep_text"])
        .on("pull_request", &["describe"]);
    world.write("notes.md", "Notes.\n").commit("Add notes");
    // Those with one name print the same object.
    for (name, command) in [
        ("error", "show"),
        ("run", "run fix --effort standard"),
        ("answer", "answer q1 approve"),
        ("run", "resume"),
        ("show", "show"),
        ("receipt", "show --receipt"),
        ("receipt", "verify"),
        ("backtest", "backtest --last 1"),
        ("diff", "diff"),
        ("cost", "cost"),
        ("open", "open"),
        ("batch", "batch ../batch.txt --effort quick"),
        ("run", "meet rounding"),
        ("meetings", "meetings"),
        ("run", "refine ../text.md --max-rounds 1"),
        ("run", "issue new -R local -t Fix -b '- [ ] It is 42'"),
        ("issue", "issue show 1 -R local"),
        ("run", "issue all 1 -R local --effort quick --yes"),
        ("apply", "apply --uncommitted"),
        ("review", "review"),
        ("clean", "clean"),
        ("route", "route 'PLAN a login form with tests'"),
        ("roles", "roles"),
        ("skills", "skills"),
        ("conventions", "conventions"),
        ("config", "config"),
        ("doctor", "doctor"),
        ("init", "init --dry-run"),
        ("sync", "sync --check"),
    ] {
        let printed = world.json(command).json();
        assert_eq!(printed["error"].is_object(), name == "error", "{command}: {printed}");
        shapes.add(name, &printed);
        if command == "show" && name != "error" {
            let events = world.tribunal(&["show", "--events"]).stdout;
            events
                .lines()
                .for_each(|line| shapes.add("event", &serde_json::from_str(line).unwrap()));
        }
    }
    world.json("status").json().as_array().unwrap().iter().for_each(|run| shapes.add("run", run));
    let is_new = |path: &str| {
        !path.strip_prefix("show").is_some_and(|it| shapes.0.contains_key(&format!("run{it}")))
    };
    let line = |(path, kinds): (&String, &BTreeSet<&str>)| {
        format!("{path}: {}\n", Vec::from_iter(kinds.iter().copied()).join(" or "))
    };
    let lines = shapes.0.iter().filter(|(path, _)| is_new(path)).map(line);
    is_on_record("crates/cli/tests/snapshots/json.txt", &String::from_iter(lines));
}
