//! What `init` writes.

use tribunal_core::Result;

mod addition;
mod hosts;
mod recipe;
mod record;

pub use addition::Addition;
pub use hosts::Host;
pub use recipe::Recipe;
pub use record::{Record, Removal};

use crate::Project;
use crate::config;
use crate::keys::Source;
use crate::output::TextFile;

const START: &str = "# Tribunal's settings for this project. None is needed; `tribunal config` shows what is in force.\n";
/// The architect is `deep` and the explorer `fast`, which gives AutoDev's split.
const TIERS: &str = "[tiers.claude]\ndeep = \"opus\"\nstandard = \"sonnet\"\nfast = \"haiku\"\n";

/// `recipe` is nothing if the gates are configured. Also gives why some host's file cannot be changed.
pub fn additions(
    project: &Project,
    recipe: Option<Recipe>,
    tiered: bool,
    hosts: &[Host],
) -> Result<(Vec<Addition>, Vec<String>)> {
    let (mut all, mut warnings) = (configuration(project, recipe, tiered)?, Vec::new());
    for host in hosts {
        match host.addition(&project.root) {
            Ok(addition) => all.extend(addition),
            Err(error) => warnings.push(error.to_string()),
        }
    }
    Ok((all, warnings))
}

fn configuration(project: &Project, recipe: Option<Recipe>, tiered: bool) -> Result<Vec<Addition>> {
    let (file, path) = match &project.loaded.project_file {
        Some(file) => (
            TextFile::open(file)?,
            file.strip_prefix(&project.root).unwrap_or(file).display().to_string(),
        ),
        None => (
            TextFile::open_within(&project.root, ".tribunal/config.toml")?,
            ".tribunal/config.toml".to_owned(),
        ),
    };
    let parse = |text: &str| {
        config::parse(&Source { name: &path, text: &text.replace("\r\n", "\n"), is_foreign: false })
    };
    let has_tiers = parse(file.text.as_deref().unwrap_or_default())?.tiers.contains_key("claude");
    let before = file.text.as_deref().unwrap_or_default();
    // A recipe's folders start at the repository's root; what is there already is not written again.
    let is_at_root = crate::places::repository_root(&project.root) == Some(&project.root);
    let recipe = recipe.filter(|it| {
        is_at_root
            && !before.contains(&it.gates())
            && (file.text.is_none() || (it.works && it.checks.has_tests()))
    });
    let (setup, gates) = recipe.map(|it| (it.setup(), it.gates())).unwrap_or_default();
    let start = if file.text.is_none() { START } else { "" };
    let tiers = if tiered && !has_tiers { TIERS } else { "" };
    // After a table, the key would belong to that table.
    let is_setup_first =
        !setup.is_empty() && before.lines().any(|line| line.trim_start().starts_with('['));
    let parts = [start, if is_setup_first { "" } else { &setup }, &gates, tiers];
    let text = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n");
    let first = if is_setup_first { format!("{setup}\n") } else { String::new() };
    parse(&(first.clone() + &file.with_added(&text)))?;
    let at_the_start = |file| Addition { file, path: path.clone(), text: first, at: 0 };
    let at_the_start =
        is_setup_first.then(|| TextFile::open(file.path()).map(at_the_start)).transpose()?;
    let at_the_end = (!text.is_empty()).then(|| Addition::at_the_end(file, path, &text));
    Ok(at_the_end.into_iter().chain(at_the_start).collect())
}
