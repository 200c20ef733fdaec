//! The commands that a project runs itself: in GitHub Actions, GitLab CI, a Makefile or a justfile.

use std::path::Path;

use serde_json::Value;

use super::folder::{Folder, strings};
use crate::command_line::commands;
use crate::ecosystems::matches;

pub(crate) const MAKEFILES: &[&str] = &["GNUmakefile", "Makefile", "makefile"];
pub(crate) const JUSTFILES: &[&str] = &[".justfile", "Justfile", "justfile"];
const WORKFLOWS: &str = ".github/workflows/*.{yml,yaml}";
const GITLAB: &str = ".gitlab-ci.yml";

pub(super) fn is_ci_file(path: &str) -> bool {
    matches(&[WORKFLOWS], path) || path == GITLAB
}

/// A `run` step of a GitHub Actions job.
pub(super) struct Step<'a> {
    pub script: &'a str,
    pub dir: &'a str,
    pub env: &'a Value,
}

/// Without those whose failure the job ignores.
pub(super) fn steps<'a>(workflow: &'a Value, job: &'a Value) -> impl Iterator<Item = Step<'a>> {
    let step = move |step: &'a Value| {
        let places = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
        let dir = places.iter().find_map(|place| place["working-directory"].as_str());
        // A variable there stands for wherever CI has put the repository.
        let dir = dir.filter(|dir| !dir.starts_with('$')).unwrap_or_default();
        let counts = step["continue-on-error"] != true && job["continue-on-error"] != true;
        let dir = dir.trim_start_matches("./").trim_end_matches('.');
        Some(Step { script: step["run"].as_str().filter(|_| counts)?, dir, env: &step["env"] })
    };
    job["steps"].as_array().into_iter().flatten().filter_map(step)
}

/// Those of the CI jobs that mention tests come first.
pub(super) fn run_in(folder: &Folder) -> Vec<Vec<String>> {
    let root = Folder { project: folder.project, prefix: "" };
    let mut jobs: Vec<Vec<Vec<String>>> = Vec::new();
    let mut add = |scripts: Vec<(&str, &str)>| {
        let here = |(dir, script): (&str, &str)| in_script(script, Path::new(dir), folder.dir());
        jobs.push(scripts.into_iter().flat_map(here).collect());
    };
    for file in folder.project.contents.keys().filter(|file| is_ci_file(file)) {
        let document = root.yaml(file);
        let listed = if file == GITLAB { &document } else { &document["jobs"] };
        for job in listed.as_object().into_iter().flat_map(|jobs| jobs.values()) {
            add(steps(&document, job).map(|step| (step.dir, step.script)).collect());
            if file == GITLAB && job["allow_failure"] != true {
                let lines = [strings(&job["before_script"]), strings(&job["script"])].concat();
                add(vec![("", &lines.join("\n"))]);
            }
        }
    }
    for file in MAKEFILES.iter().chain(JUSTFILES) {
        let text = joined(folder.read(file));
        let lines = text.lines().filter(|line| line.starts_with([' ', '\t']));
        add(lines.map(|line| (folder.prefix, line.trim_start().trim_start_matches('@'))).collect());
    }
    jobs.sort_by_key(|job| !job.iter().flatten().any(|word| word.contains("test")));
    jobs.concat()
}

fn joined(script: &str) -> String {
    script.replace("\r\n", "\n").replace("\\\n", " ")
}

/// The commands that run in `wanted`, as far as they can be told without a shell.
fn in_script(script: &str, start: &Path, wanted: &Path) -> Vec<Vec<String>> {
    let (mut dir, mut found) = (start.to_owned(), Vec::new());
    // After `||`, the project does not mind the failure.
    for words in joined(script).lines().filter(|line| !line.contains("||")).flat_map(commands) {
        if words[0] == "cd" {
            dir.push(words.get(1).map_or("/", |to| to.trim_start_matches("./")));
        } else if dir == wanted && !words.iter().any(|it| it.contains('$') || it.contains("{{")) {
            found.push(words);
        }
    }
    found
}
