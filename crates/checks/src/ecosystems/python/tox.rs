//! What tox's settings say about the usual test environment, and the commands of all of them.

use std::collections::BTreeMap;

use configparser::ini::Ini;
use serde_json::Value;

use crate::command_line::commands;
use crate::declared::{Folder, strings};
use crate::pattern;

#[derive(Default)]
pub struct Tox {
    pub deps: Vec<String>,
    pub extras: Vec<String>,
    pub groups: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Those of the usual environment first.
    pub commands: Vec<Vec<String>>,
}

impl Tox {
    pub fn of(folder: &Folder) -> Self {
        let table = match folder.has("tox.toml") {
            true => folder.toml("tox.toml"),
            false => folder.toml("pyproject.toml")["tool"]["tox"].clone(),
        };
        match table["legacy_tox_ini"].as_str() {
            _ if folder.has("tox.ini") => Self::of_ini(folder.read("tox.ini")),
            Some(text) => Self::of_ini(text),
            None => Self::of_table(&table),
        }
    }

    fn of_table(tox: &Value) -> Self {
        let usual = &tox["env_run_base"];
        let list = |key: &str| strings(&usual[key]).into_iter().filter_map(filled_in).collect();
        let all = [usual]
            .into_iter()
            .chain(tox["env"].as_object().into_iter().flat_map(|it| it.values()));
        let lines = all.flat_map(|env| env["commands"].as_array().into_iter().flatten());
        let words = |line| Vec::from_iter(strings(line).into_iter().filter_map(filled_in));
        let variables = usual["set_env"].as_object().into_iter().flatten();
        Self {
            deps: list("deps"),
            extras: list("extras"),
            groups: list("dependency_groups"),
            env: variables.filter_map(|(name, value)| variable(name, value.as_str()?)).collect(),
            commands: lines.map(words).filter(|words| !words.is_empty()).collect(),
        }
    }

    fn of_ini(text: &str) -> Self {
        let mut ini = Ini::new_cs();
        ini.set_multiline(true);
        // A semicolon starts a requirement's marker.
        ini.set_inline_comment_symbols(Some(&['#']));
        if ini.read(text.replace("\r\n", "\n").replace("\\\n", " ")).is_err() {
            return Self::default();
        }
        let get = |section: &str, keys: &[&str]| {
            keys.iter().find_map(|key| ini.get(section, key)).unwrap_or_default()
        };
        let factors = usual_factors(&get("tox", &["envlist", "env_list"]));
        let lines = |section: &str, keys: &[&str]| {
            let from_other = |found: &regex::Captures| get(&found[1], &[&found[2]]);
            let text = get(section, keys);
            let applying =
                Vec::from_iter(text.lines().filter_map(|line| applying(line, &factors))).join("\n");
            let text = pattern!(r"\{\[([^\]]+)\](\w+)\}").replace_all(&applying, from_other);
            Vec::from_iter(
                text.lines().map(|line| line.trim().to_owned()).filter(|line| !line.is_empty()),
            )
        };
        let list =
            |key| Vec::from_iter(lines("testenv", &[key]).iter().filter_map(|it| filled_in(it)));
        let names = |key| {
            list(key).iter().flat_map(|it| it.split(',')).map(|it| it.trim().to_owned()).collect()
        };
        let mut sections = ini.sections();
        sections.sort();
        let command_lines = sections.iter().flat_map(|section| lines(section, &["commands"]));
        let assignment = |line: &String| {
            line.split_once('=').and_then(|(name, value)| variable(name.trim(), value.trim()))
        };
        Self {
            deps: list("deps"),
            extras: names("extras"),
            groups: names("dependency_groups"),
            env: lines("testenv", &["setenv", "set_env"]).iter().filter_map(assignment).collect(),
            commands: command_lines.flat_map(|line| words_of(&line)).collect(),
        }
    }
}

/// The parts of the name of the first environment that is for a version of Python.
fn usual_factors(list: &str) -> Vec<String> {
    let first_choices = pattern!(r"\{([^,{}-]*)[^{}]*\}").replace_all(list, "$1");
    let mut names = first_choices.split([',', '\n']).map(str::trim);
    let usual =
        names.find(|name| pattern!(r"^(py)?\d|^py(-|$)").is_match(name)).unwrap_or_default();
    usual.split('-').map(str::to_owned).collect()
}

/// A line without its condition, such as `django52:`, if the usual environment meets that.
fn applying<'a>(line: &'a str, factors: &[String]) -> Option<&'a str> {
    let Some(found) = pattern!(r"^\s*([\w!{},. -]+):\s+(.*)").captures(line) else {
        return Some(line);
    };
    let condition = found.get(1)?.as_str().replace(", ", ",");
    if condition.contains(' ') {
        return Some(line);
    }
    let holds = |factor: &str| match factor.strip_prefix('!') {
        Some(other) => factors.iter().all(|it| it != other),
        None => factors.iter().any(|it| fast_glob::glob_match(factor, it)),
    };
    let mut alternatives = pattern!(r"(?:\{[^}]*\}|[^,])+").find_iter(&condition);
    alternatives.any(|it| it.as_str().split('-').all(holds)).then_some(found.get(2)?.as_str())
}

fn words_of(line: &str) -> Vec<Vec<String>> {
    let line = pattern!(r"\{posargs:?([^}]*)\}").replace_all(line, "$1");
    let line = pattern!(r"\{env_?python\}").replace_all(&line, "python");
    let known =
        |words: Vec<String>| Vec::from_iter(words.iter().filter_map(|word| filled_in(word)));
    commands(&line).into_iter().map(known).filter(|words| !words.is_empty()).collect()
}

/// Nothing if it holds a value that only tox knows.
fn filled_in(text: &str) -> Option<String> {
    let text = pattern!(r"\{(toxinidir|tox_root)\}").replace_all(text, ".");
    (!text.contains('{')).then(|| text.into_owned())
}

/// Only those that say where the code and its settings are; others serve tox's own way of running.
fn variable(name: &str, value: &str) -> Option<(String, String)> {
    let is_needed = name == "PYTHONPATH" || name.starts_with("DJANGO_");
    Some((name.to_owned(), filled_in(value).filter(|_| is_needed)?))
}
