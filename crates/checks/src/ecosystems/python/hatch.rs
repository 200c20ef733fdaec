//! What Hatch's settings say about the environment for tests.

use serde_json::Value;

use super::test_env::{TestEnv, commands_in};
use crate::command_line::join;
use crate::declared::{Folder, keys, strings};
use crate::runner::started_by;

const BUILT_IN: &str = "hatch-test";
/// Of what `hatch test` installs unasked, the plugins that tests can depend on.
const PLUGINS: &[&str] = &["pytest-mock", "pytest-rerunfailures", "pytest-xdist"];
const DEEPEST_SCRIPT: usize = 5;

pub fn read(folder: &Folder, found: &mut TestEnv) {
    let mut envs = folder.toml("pyproject.toml")["tool"]["hatch"]["envs"].clone();
    for (name, env) in folder.toml("hatch.toml")["envs"].as_object().into_iter().flatten() {
        if envs.is_object() || envs.is_null() {
            envs[name] = env.clone();
        }
    }
    let is_run =
        || folder.commands().iter().any(|it| it.starts_with(&["hatch", "test"].map(Into::into)));
    let named = keys(&envs).filter(|name| name.contains("test")).min_by_key(|name| name.len());
    let name = match named {
        _ if envs[BUILT_IN].is_object() => BUILT_IN,
        Some(name) => name,
        None if is_run() => BUILT_IN,
        None => "default",
    };
    let own = &envs[name];
    let template = &envs[own["template"].as_str().unwrap_or("default")];
    let mut scripts = serde_json::Map::new();
    for env in [template, own].into_iter().skip(usize::from(name == "default")) {
        let list = |key: &str| strings(&env[key]).into_iter().map(str::to_owned);
        list("dependencies").chain(list("extra-dependencies")).for_each(|it| found.require(&it));
        found.extras.extend(list("features"));
        found.groups.extend(list("dependency-groups"));
        for name in keys(&env["env-vars"]) {
            found.set(name, env["env-vars"][name].as_str().unwrap_or_default());
        }
        scripts.extend(env["scripts"].as_object().cloned().unwrap_or_default());
    }
    let scripts = Value::Object(scripts);
    let names = ["test", "run"].into_iter().chain(keys(&scripts));
    let mut all = names.map(|name| script(&scripts, name, "", DEEPEST_SCRIPT));
    let runs_tests =
        |commands: &Vec<Vec<String>>| commands.iter().any(|it| started_by(it).is_some());
    found.script.commands = all.find(runs_tests).unwrap_or_default();
    if name == BUILT_IN {
        PLUGINS.iter().filter(|_| own["dependencies"].is_null()).for_each(|it| found.require(it));
        if own["scripts"]["run"].is_null() {
            let words =
                [vec!["pytest"], strings(&own["extra-args"]), strings(&own["default-args"])];
            found.script.commands = commands_in(&join(&words.concat()));
        }
    }
}

/// A script's line may start with the name of another.
fn script(scripts: &Value, name: &str, arguments: &str, depth: usize) -> Vec<Vec<String>> {
    let of_line = |line: &str| {
        let place = crate::pattern!(r"\{args(:[^{}]*)?\}");
        let line = match arguments {
            "" => line.to_owned(),
            _ if place.is_match(line) => place.replace(line, regex::NoExpand(arguments)).into(),
            _ => format!("{line} {arguments}"),
        };
        commands_in(&line)
    };
    let expanded = |words: Vec<String>| match depth.checked_sub(1) {
        Some(depth) if words[0] != name && !scripts[&words[0]].is_null() => {
            script(scripts, &words[0], &join(&words[1..]), depth)
        }
        _ => vec![words],
    };
    strings(&scripts[name]).into_iter().flat_map(of_line).flat_map(expanded).collect()
}
