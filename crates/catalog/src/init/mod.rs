//! What `init` writes. All that can be detected is left out, so that it cannot go stale.

use tribunal_core::Result;

mod hosts;
mod record;

pub use hosts::Host;
use record::Written;
pub use record::{Record, Removal};

use crate::Project;
use crate::config;
use crate::keys::Source;
use crate::output::TextFile;

const START: &str = "# Tribunal's settings for this project. None is needed; `tribunal config` shows what is in force.\n";
const SAMPLE_GATE: &str = "# No test command was found. Name yours, or no run can end verified:\n# [[gates]]\n# name = \"test\"\n# command = \"make test\"\n";
/// The architect is `deep` and the explorer `fast`, which gives AutoDev's split.
const TIERS: &str = "[tiers.claude]\ndeep = \"opus\"\nstandard = \"sonnet\"\nfast = \"haiku\"\n";

/// Text that goes into a file, whose other bytes stay.
pub struct Addition {
    file: TextFile,
    pub path: String,
    pub text: String,
    at: usize,
}

/// And why some host's file cannot be changed.
pub fn additions(
    project: &Project,
    has_tests: bool,
    tiered: bool,
    hosts: &[Host],
) -> Result<(Vec<Addition>, Vec<String>)> {
    let (mut all, mut warnings) =
        (Vec::from_iter(configuration(project, has_tests, tiered)?), Vec::new());
    for host in hosts {
        match host.addition(&project.root) {
            Ok(addition) => all.extend(addition),
            Err(error) => warnings.push(error.to_string()),
        }
    }
    Ok((all, warnings))
}

fn configuration(project: &Project, has_tests: bool, tiered: bool) -> Result<Option<Addition>> {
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
    let is_new = file.text.is_none();
    let parts =
        [(START, is_new), (SAMPLE_GATE, is_new && !has_tests), (TIERS, tiered && !has_tiers)];
    let text = parts
        .iter()
        .filter(|(_, is_wanted)| *is_wanted)
        .map(|(part, _)| *part)
        .collect::<Vec<_>>()
        .join("\n");
    parse(&file.with_added(&text))?;
    Ok((!text.is_empty()).then(|| Addition::at_the_end(file, path, &text)))
}

impl Addition {
    fn at_the_end(file: TextFile, path: String, paragraph: &str) -> Self {
        let at = file.text.as_ref().map_or(0, String::len);
        Self { text: file.with_added(paragraph).split_off(at), file, path, at }
    }

    pub fn write(&self, record: &Record) -> Result<()> {
        let (before, after) = self.file.text.as_deref().unwrap_or_default().split_at(self.at);
        record.add(Written::of(self.file.path(), self.text.clone()))?;
        self.file.write(&[before, &self.text, after].concat())
    }
}
