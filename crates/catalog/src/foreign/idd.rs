//! `.claude/.idd`: Issue-Driven Development's configuration, and its unattended signals.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::Deserialize;
use tribunal_core::Result;

use crate::input::read_file;
use crate::keys::{Names, Remarks, Source};
use crate::output::TextFile;
use crate::places::repository_root;

pub const FOLDER: &str = ".claude/.idd";
const LEGACY: &str = ".claude/issue-driven-dev.local.json";

#[derive(Debug, Default)]
pub struct Idd {
    /// The folder that holds `.claude`.
    pub home: PathBuf,
    pub config: Config,
    pub remarks: Remarks,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    pub github_repo: Option<String>,
    pub candidates: Vec<RepositoryChoice>,
    pub pr_policy: PrPolicy,
}

#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PrPolicy {
    Always,
    Never,
    #[default]
    Ask,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RepositoryChoice {
    #[serde(default, rename = "label")]
    _label: serde::de::IgnoredAny,
    pub github_repo: String,
    #[serde(default)]
    pub when: Option<When>,
}

/// All of its conditions must hold.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct When {
    path_contains: Option<String>,
    path_matches: Option<String>,
    git_remote_matches: Option<String>,
    git_branch_matches: Option<String>,
    title_matches: Option<String>,
    body_matches: Option<String>,
    label_in: Option<Names>,
    type_in: Option<Names>,
    priority_in: Option<Names>,
    all: Option<Vec<When>>,
    any: Option<Vec<When>>,
    not: Option<Box<When>>,
}

/// What a candidate's conditions are matched against. Only a new issue has a title, a body and labels.
#[derive(Default)]
pub struct Facts<'a> {
    pub path: &'a str,
    pub remote: &'a str,
    pub branch: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub labels: &'a [String],
}

impl When {
    pub fn holds(&self, facts: &Facts) -> bool {
        let finds = |pattern: &Option<String>, text: &str| {
            pattern.as_ref().map(|pattern| {
                regex::Regex::new(pattern).is_ok_and(|it| !text.is_empty() && it.is_match(text))
            })
        };
        let labelled = |names: &Option<Names>| {
            names.as_ref().map(|names| facts.labels.iter().any(|label| names.has(label)))
        };
        let conditions = [
            self.path_contains.as_ref().map(|part| facts.path.contains(part)),
            self.path_matches.as_ref().map(|glob| {
                [facts.path, &format!("{}/", facts.path)]
                    .iter()
                    .any(|path| fast_glob::glob_match(glob, path))
            }),
            finds(&self.git_remote_matches, facts.remote),
            finds(&self.git_branch_matches, facts.branch),
            finds(&self.title_matches, facts.title),
            finds(&self.body_matches, facts.body),
            labelled(&self.label_in),
            labelled(&self.type_in),
            labelled(&self.priority_in),
            self.all.as_ref().map(|all| all.iter().all(|when| when.holds(facts))),
            self.any.as_ref().map(|any| any.iter().any(|when| when.holds(facts))),
            self.not.as_ref().map(|when| !when.holds(facts)),
        ];
        conditions.contains(&Some(true)) && !conditions.contains(&Some(false))
    }
}

impl Idd {
    /// With no configuration.
    pub fn at(dir: &Path) -> Self {
        let root = repository_root(dir).unwrap_or(dir);
        let nearest = dir
            .ancestors()
            .take_while(|it| it.starts_with(root))
            .find(|it| it.join(FOLDER).is_dir());
        Self { home: nearest.unwrap_or(root).to_owned(), ..Self::default() }
    }

    /// The first file at or above `dir`, as far as the home folder.
    pub fn load(dir: &Path) -> Result<Self> {
        let (users, mut idd) = (std::env::home_dir(), Self::at(dir));
        for folder in dir.ancestors() {
            let is_last = users.as_deref() == Some(folder);
            let names = [format!("{FOLDER}/local.json"), LEGACY.to_owned()];
            if let Some(name) = names.iter().find(|name| folder.join(name).is_file()) {
                let source =
                    Source { name, text: &read_file(&folder.join(name))?, is_foreign: true };
                idd.config = source.read(super::json(&source)?, &mut idd.remarks)?;
                let hint = format!("{LEGACY} is the old place; move it to {FOLDER}/local.json");
                idd.remarks.warnings.extend((name == LEGACY).then_some(hint));
                // The home folder's file serves many repositories, whose state must stay apart.
                if !is_last {
                    idd.home = folder.to_owned();
                }
                break;
            } else if is_last {
                break;
            }
        }
        Ok(idd)
    }

    /// The signal that says so, if nobody attends.
    pub fn unattended(&self) -> Option<&'static str> {
        const FILE: &str = ".claude/.idd/state/unattended.json";
        if std::env::var_os("IDD_ALL_UNATTENDED").is_some_and(|value| value == "1") {
            return Some("IDD_ALL_UNATTENDED");
        }
        let state: serde_json::Value =
            serde_json::from_str(&read_file(&self.home.join(FILE)).ok()?).ok()?;
        let started = state["started_at"].as_str()?.replace("+00:00", "Z");
        let age =
            SystemTime::now().duration_since(humantime::parse_rfc3339_weak(&started).ok()?).ok()?;
        (state["active"] == true && age < Duration::from_secs(24 * 3600)).then_some(FILE)
    }
}

/// A file in one of the state's folders. A folder that is new is kept out of git, so that no
/// commit sweeps it up and no switch of branches changes it.
pub fn state_file(home: &Path, folder: &str, name: &str) -> Result<TextFile> {
    if !home.join(folder).exists() {
        TextFile::open_within(home, &format!("{folder}/.gitignore"))?
            .write("# Delete this file to share the folder through git.\n*\n")?;
    }
    TextFile::open_within(home, &format!("{folder}/{name}"))
}
