//! The reference pages come from the binary.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has, assert_lacks};

use super::is_on_record;

const GENERATED: &str = "<!-- Generated from the binary; see CONTRIBUTING.md. -->";

#[test]
fn the_command_line() {
    fn pages(world: &World, path: &[&str]) -> String {
        let help = world.tribunal(&[path, &["-h"]].concat()).expect(0).stdout;
        let first = if path.is_empty() { "Every day:" } else { "Commands:" };
        let listed = help.lines().skip_while(|line| *line != first);
        let names = listed
            .take_while(|line| !["Options:", "Arguments:"].contains(line))
            .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
            .filter(|name| !["", "help"].contains(name));
        let below: String = names.map(|name| pages(world, &[path, &[name]].concat())).collect();
        let lines: Vec<&str> = help.trim_end().lines().map(str::trim_end).collect();
        let title = [&["tribunal"], path].concat().join(" ");
        format!("\n## {title}\n\n```\n{}\n```\n{below}", lines.join("\n"))
    }
    let page = format!("# Command reference\n\n{GENERATED}\n{}", pages(&crate::bare(), &[]));
    is_on_record("docs/reference/commands.md", &page);
}

#[test]
fn each_command_is_in_a_group_and_has_an_example_that_parses() {
    let world = crate::bare();
    let (help, script) = (world.sh("$TRIBUNAL --help"), world.sh("$TRIBUNAL completions fish"));
    let names = script
        .lines()
        .filter(|it| it.contains("needs_command"))
        .filter_map(|it| it.split(" -a \"").nth(1)?.split('"').next());
    let names = Vec::from_iter(names.filter(|name| !["auto", "eval", "help"].contains(name)));
    assert!(names.len() > 40, "{script}");
    for name in names {
        assert!(
            help.lines()
                .any(|line| line.starts_with("  ") && line.split_whitespace().next() == Some(name)),
            "{name}"
        );
        let own = world.sh(&format!("$TRIBUNAL {name} --help"));
        // A wrong word before it would be refused first.
        world.sh(&format!(
            "$TRIBUNAL {} --help",
            own.rsplit_once("Example:\n  tribunal ").unwrap().1
        ));
    }
}

#[test]
fn the_configuration() {
    fn rows(key: &str, schema: &Value) -> String {
        let variants = schema["anyOf"].as_array().into_iter().flatten();
        let inner = variants.into_iter().find(|it| it["type"] != "null").unwrap_or(schema);
        let fields = |key: &str, table: &Value| -> Option<String> {
            let fields = table["properties"].as_object()?.iter();
            Some(
                fields
                    .map(|(name, field)| {
                        rows(format!("{key}.{name}").trim_start_matches('.'), field)
                    })
                    .collect(),
            )
        };
        let below = fields(key, inner)
            .or_else(|| fields(&format!("{key}[]"), &inner["items"]))
            .or_else(|| fields(&format!("{key}.NAME"), &inner["additionalProperties"]));
        // A table with no comments on its keys is described as a whole.
        if let Some(below) = below.filter(|rows| !rows.is_empty()) {
            return below;
        }
        let Some(meaning) = schema["description"].as_str() else {
            assert!(key.starts_with("tiers."), "{key} needs a doc comment");
            return String::new();
        };
        format!("| `{key}` | {} | {} |\n", kind(inner), meaning.replace('\n', " "))
    }
    fn kind(schema: &Value) -> String {
        let variants = [schema].into_iter().chain(schema["oneOf"].as_array().into_iter().flatten());
        let words = variants
            .flat_map(|it| it["enum"].as_array().into_iter().flatten().chain([&it["const"]]));
        let words: Vec<String> =
            words.filter_map(|word| Some(format!("`{}`", word.as_str()?))).collect();
        match schema["type"].as_str().or(schema["type"][0].as_str()).unwrap_or_default() {
            _ if !words.is_empty() => words.join(", "),
            "array" => format!("list of {}", kind(&schema["items"])),
            "object" => "table".to_owned(),
            name => schema["format"]
                .as_str()
                .filter(|it| *it == "time-span")
                .map_or(name, |_| "time")
                .to_owned(),
        }
    }
    let schema = crate::bare().tribunal(&["config", "--schema"]).expect(0).json();
    let page = format!(
        "# Configuration reference\n\n{GENERATED}\n\nEvery key of `config.toml`. [Configuration](../configuration.md) says where the files are. A time is `90s`, `30m` or `1h 30m`.\n`tribunal config --schema` prints the same as a JSON Schema, for editors.\n\n| Key | Takes | Meaning |\n|---|---|---|\n{}",
        rows("", &schema)
    );
    is_on_record("docs/reference/config.md", &page);
}

#[test]
fn the_mcp_schemas() {
    let world = crate::bare();
    let mut client = world.mcp();
    let mut lines = String::new();
    for kind in ["tools", "prompts", "resources"] {
        let listed = client.request(&format!("{kind}/list"), json!({}))["result"][kind].take();
        for entry in listed.as_array().unwrap() {
            let name = entry["uri"].as_str().or(entry["name"].as_str()).unwrap();
            lines += &format!("{kind} {name}\n");
            let arguments = entry["arguments"].as_array().into_iter().flatten();
            arguments
                .for_each(|it| lines += &format!("  {} required={}\n", it["name"], it["required"]));
            let Some(mut schema) = entry["inputSchema"].as_object().cloned() else { continue };
            let fields = schema.remove("properties").unwrap_or_default();
            fields
                .as_object()
                .into_iter()
                .flatten()
                .for_each(|(name, it)| lines += &format!("  {name}: {it}\n"));
            lines += &format!("  {}\n", json!(schema));
        }
    }
    is_on_record("crates/cli/tests/snapshots/mcp.txt", &lines);
}

#[test]
fn completions_and_man_pages_know_the_commands_that_are_for_people() {
    let world = crate::bare();
    let offered = |words: &str| {
        let (count, last) = (words.split(' ').count(), words.rsplit(' ').next().unwrap());
        world.install("bash").sh(&format!(
            r#"bash -c 'eval "$($TRIBUNAL completions bash)"; COMP_WORDS=(tribunal {words}) COMP_CWORD={count}; _tribunal tribunal {last}; echo ${{COMPREPLY[*]}}'"#
        ))
    };
    assert_eq!((offered("bat"), offered("run --eff")), ("batch".to_owned(), "--effort".to_owned()));
    assert_lacks(world.tribunal(&["completions", "zsh"]).expect(0).stdout, "__detached");
    world.tribunal(&["completions", "--man", "../man"]).expect(0);
    assert_has(world.read("../man/tribunal-issue-new.1"), r"\-\-body\-file");
}
