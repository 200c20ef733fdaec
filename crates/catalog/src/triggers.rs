//! What calls for a role, an asset or a part of a checklist.

use serde::{Deserialize, Serialize};

use crate::keys::Names;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Triggers {
    /// In the request.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub words: Names,
    /// Globs. One with no slash is matched against a file's name alone.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub files: Names,
    /// Text in the changed lines.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub patterns: Names,
    /// As `patterns`; CodingBuddy's checklists keep the two apart.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub imports: Names,
    /// In the project's manifests.
    #[serde(skip_serializing_if = "Names::is_empty")]
    pub dependencies: Names,
}

/// A file at hand, in lower case.
pub struct Changed {
    path: String,
    lines: String,
}

impl Changed {
    pub fn new(path: &str, patch: &str) -> Self {
        let lines = patch.split_inclusive('\n').filter(|line| line.starts_with(['+', '-']));
        let mut lines: String = lines.collect();
        lines.make_ascii_lowercase();
        Self { path: path.to_lowercase(), lines }
    }

    fn is(&self, glob: &str) -> bool {
        glob_matches(glob, &self.path)
    }
}

/// A glob with no slash is matched against the file's name.
pub fn glob_matches(glob: &str, path: &str) -> bool {
    let subject = if glob.contains('/') { path } else { tribunal_core::gate::file_name(path) };
    fast_glob::glob_match(glob.trim_start_matches("./").trim_start_matches('/'), subject)
}

impl Triggers {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether each file calls for it.
    pub fn each<'a>(&self, files: &'a [Changed]) -> impl Iterator<Item = bool> + 'a {
        let globs: Vec<String> = self.files.iter().map(str::to_lowercase).collect();
        let texts: Vec<String> =
            self.patterns.iter().chain(self.imports.iter()).map(str::to_ascii_lowercase).collect();
        files.iter().map(move |file| {
            globs.iter().any(|glob| file.is(glob))
                || texts.iter().any(|text| file.lines.contains(text))
        })
    }

    pub fn any(&self, files: &[Changed]) -> bool {
        self.each(files).any(|is_called_for| is_called_for)
    }
}
