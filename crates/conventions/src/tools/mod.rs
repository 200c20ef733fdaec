//! The tools whose settings are read.

mod biome;
mod editorconfig;
mod eslint;
mod markdownlint;
mod prettier;
mod ruff;
mod typescript;

use std::path::Path;

use serde::Serialize;

use crate::reader::Reader;
use crate::settings::{Settings, except};
use crate::target::{Target, extension};

const SCRIPTS: &str = "js jsx cjs mjs ts tsx cts mts vue svelte astro";
const WEB_DATA: &str = "json jsonc css graphql gql html";

/// In the order in which an agent is told of them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tool {
    TypeScript,
    Eslint,
    Prettier,
    Biome,
    Rustfmt,
    Ruff,
    Markdownlint,
    EditorConfig,
}

impl Tool {
    pub const ALL: [Self; 8] = [
        Self::TypeScript,
        Self::Eslint,
        Self::Prettier,
        Self::Biome,
        Self::Rustfmt,
        Self::Ruff,
        Self::Markdownlint,
        Self::EditorConfig,
    ];

    /// Its name in a sentence.
    pub fn title(self) -> &'static str {
        match self {
            Self::TypeScript => "TypeScript",
            Self::Eslint => "ESLint",
            Self::Prettier => "Prettier",
            Self::Biome => "Biome",
            Self::Rustfmt => "rustfmt",
            Self::Ruff => "Ruff",
            Self::Markdownlint => "markdownlint",
            Self::EditorConfig => "EditorConfig",
        }
    }

    pub fn handles(self, file: &Path) -> bool {
        let extensions: &[&str] = match self {
            Self::TypeScript | Self::Eslint => &[SCRIPTS],
            Self::Prettier => &[SCRIPTS, WEB_DATA, "json5 scss less md markdown mdx yaml yml hbs"],
            Self::Biome => &[SCRIPTS, WEB_DATA],
            Self::Rustfmt => &["rs"],
            Self::Ruff => &["py pyi ipynb"],
            Self::Markdownlint => &["md markdown"],
            Self::EditorConfig => return true,
        };
        extensions.iter().flat_map(|list| list.split(' ')).any(|known| known == extension(file))
    }

    /// Its settings, and the files that they came from.
    pub fn resolve(self, reader: &mut Reader, target: &Target) -> (Option<Settings>, Vec<String>) {
        (self.read(reader, target), reader.take_sources())
    }

    /// Nothing if the tool has no config.
    fn read(self, reader: &mut Reader, target: &Target) -> Option<Settings> {
        match self {
            Self::TypeScript => typescript::read(reader, target),
            Self::Eslint => eslint::read(reader, target),
            Self::Prettier => prettier::read(reader, target),
            Self::Biome => biome::read(reader, target),
            Self::Rustfmt => {
                let config = reader.nearest(&target.folder, &[".rustfmt.toml", "rustfmt.toml"])?;
                Some(except(&config.value, &[]))
            }
            Self::Ruff => ruff::read(reader, target),
            Self::Markdownlint => markdownlint::read(reader, target),
            Self::EditorConfig => editorconfig::read(reader, target),
        }
    }

    /// With the settings that follow from those that are set.
    pub fn with_implied(self, settings: Settings) -> Settings {
        match self {
            Self::TypeScript => typescript::with_implied(settings),
            _ => settings,
        }
    }

    /// What matters to someone who writes code.
    pub fn essentials(self, settings: Settings) -> Settings {
        match self {
            Self::TypeScript => typescript::essentials(settings),
            Self::Eslint => eslint::essentials(settings),
            Self::Biome => except(&settings.into(), &["files", "vcs"]),
            _ => settings,
        }
    }
}
