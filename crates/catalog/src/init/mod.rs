//! What `init` writes. All that can be detected is left out, so that it cannot go stale.

use tribunal_core::Result;

mod record;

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

/// An addition to the project's configuration.
pub struct Addition {
    file: TextFile,
    pub path: String,
    pub text: String,
}

/// Nothing if all is there already.
pub fn addition(project: &Project, has_tests: bool, tiered: bool) -> Result<Option<Addition>> {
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
    Ok((!text.is_empty()).then_some(Addition { file, path, text }))
}

impl Addition {
    pub fn write(&self, record: &Record) -> Result<()> {
        let (whole, old) = (self.file.with_added(&self.text), self.file.text.as_deref());
        record.add(Written::of(
            self.file.path(),
            whole[old.unwrap_or_default().len()..].to_owned(),
        ))?;
        self.file.write(&whole)
    }
}
