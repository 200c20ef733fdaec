//! The scripts of a `composer.json`.

use std::path::Path;

use serde_json::Value;

use crate::command_line::join;
use crate::declared::strings;
use crate::ecosystems::ScriptLine;
use crate::read_text;

pub fn spelled_out(words: &[&str], dir: &Path) -> Option<Vec<ScriptLine>> {
    let (["composer", "run" | "run-script", name, rest @ ..] | ["composer", name, rest @ ..]) =
        words
    else {
        return None;
    };
    let (arguments @ [] | ["--", arguments @ ..]) = rest else { return None };
    let manifest: Value = serde_json::from_str(&read_text(&dir.join(super::MANIFEST))).ok()?;
    let programs = dir.join(manifest["config"]["bin-dir"].as_str().unwrap_or("vendor/bin"));
    let (mut variables, mut lines) = (Vec::new(), Vec::new());
    for line in strings(&manifest["scripts"][name]) {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        let line = match first.strip_prefix('@') {
            Some("putenv") => {
                variables.push(rest.to_owned());
                continue;
            }
            Some("php" | "composer") => line[1..].to_owned(),
            Some(other) => format!("composer run {other} -- {rest}"),
            None if first.ends_with("::disableProcessTimeout") => continue,
            // Only Composer can call a method.
            None if first.contains("::") => return None,
            None => line.to_owned(),
        };
        let line = format!("{line} {}", join(arguments));
        lines.push(ScriptLine {
            variables: variables.clone(),
            programs: Some(programs.clone()),
            line,
        });
    }
    Some(lines).filter(|lines| !lines.is_empty())
}
