//! What entries of every kind share.

use serde::{Deserialize, Serialize};
use tribunal_core::text::{name_of, one_line};
use tribunal_core::{Error, Result};

use crate::input::suggest;
use crate::keys::{Names, Source, at_place};

pub const BUILT_IN: &str = "built-in";
/// What `turns` can name.
pub const TURNS: &[&str] = &["plan", "implement", "fix", "review", "validate", "none"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Role,
    Skill,
    Rule,
    Checklist,
    Mode,
    Command,
    Loop,
    Asset,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Role,
        Self::Skill,
        Self::Rule,
        Self::Checklist,
        Self::Mode,
        Self::Command,
        Self::Loop,
        Self::Asset,
    ];

    pub fn name(self) -> &'static str {
        name_of(&self)
    }

    pub fn folder(self) -> String {
        format!("{}s", self.name())
    }

    /// Where in a layer an entry is kept.
    pub fn path(self, name: &str) -> String {
        match self {
            Self::Skill => format!("skills/{name}/SKILL.md"),
            Self::Checklist => format!("checklists/{name}.toml"),
            _ => format!("{}/{name}.md", self.folder()),
        }
    }
}

/// What every entry has.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct About {
    pub name: String,
    pub description: String,
    pub aliases: Names,
    /// The last file that set it, or `built-in`.
    pub source: String,
}

impl About {
    /// Of an entry that overrides `lower`, if there is one. With no description, `body` gives one.
    pub(super) fn over(
        lower: Option<&Self>,
        name: &str,
        description: Option<String>,
        body: &str,
        source: &Source,
    ) -> Result<Self> {
        let mut about = match lower {
            Some(lower) => lower.clone(),
            None => Self {
                name: checked_name(name).map_err(|error| at_place(source.name, error))?,
                description: first_line(body, name),
                ..Self::default()
            },
        };
        if let Some(description) = description.filter(|text| !text.trim().is_empty()) {
            about.description = description.split_whitespace().collect::<Vec<_>>().join(" ");
        }
        about.source = source.name.to_owned();
        Ok(about)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        [self.name.as_str()].into_iter().chain(self.aliases.iter())
    }

    pub fn is_called(&self, name: &str) -> bool {
        self.names().any(|own| same_name(own, name.trim()))
    }

    pub fn is_built_in(&self) -> bool {
        self.source == BUILT_IN
    }
}

/// It describes an entry that has no description.
pub(crate) fn first_line(body: &str, name: &str) -> String {
    one_line(body.lines().next().unwrap_or(name).trim_start_matches('#'), 200)
}

/// Case does not matter, nor does `-` against `_` or a space.
pub(crate) fn same_name(a: &str, b: &str) -> bool {
    let plain = |c: char| if matches!(c, '_' | ' ' | '.') { '-' } else { c };
    let letters = |name: &str| name.to_lowercase().chars().map(plain).collect::<String>();
    a.len() == b.len() && letters(a) == letters(b)
}

/// A name becomes part of a path, so it holds nothing else than letters, digits, `-` and `_`.
pub fn checked_name(name: &str) -> Result<String> {
    let plain = name.trim().to_lowercase().replace([' ', '.'], "-");
    let is_fit = plain.starts_with(char::is_alphanumeric)
        && plain.len() <= 64
        && plain.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    is_fit.then_some(plain).ok_or_else(|| {
        Error::usage(format!("`{}` cannot be a name", one_line(name, 80)))
            .hint("use up to 64 letters, digits and hyphens")
    })
}

pub trait Entry {
    fn about(&self) -> &About;
}

/// The entries of one kind.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entries<T>(Vec<T>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Entry> Entries<T> {
    pub fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub(crate) fn iter_mut(&mut self) -> std::slice::IterMut<'_, T> {
        self.0.iter_mut()
    }

    /// By name or alias.
    pub fn find(&self, name: &str) -> Option<&T> {
        let by_name = self.iter().find(|entry| entry.about().name == name);
        by_name.or_else(|| self.iter().find(|entry| entry.about().is_called(name)))
    }

    pub fn get(&self, kind: Kind, name: &str) -> Result<&T> {
        self.find(name).ok_or_else(|| missing(kind, name, self.iter().map(Entry::about)))
    }

    /// Replaces the entry of that name, if there is one.
    pub(crate) fn put(&mut self, entry: T) {
        match self.0.iter_mut().find(|old| old.about().name == entry.about().name) {
            Some(old) => *old = entry,
            None => self.0.push(entry),
        }
    }
}

pub(crate) fn missing<'a>(kind: Kind, name: &str, known: impl Iterator<Item = &'a About>) -> Error {
    let names: Vec<&str> = known.flat_map(About::names).collect();
    let hint = match names[..] {
        [] => format!("add one with `tribunal new {}`", kind.name()),
        _ => suggest(name, &names),
    };
    Error::usage(format!("there is no {} `{}`", kind.name(), one_line(name, 80))).hint(hint)
}

/// A file that only has front matter keeps the text of the entry below it.
pub fn text_over(lower: Option<&str>, body: String, source: &Source) -> Result<String> {
    Some(body).filter(|body| !body.is_empty()).or(lower.map(str::to_owned)).ok_or_else(|| {
        source.fault_at(None, "it has no text").hint("write the text below the front matter")
    })
}
