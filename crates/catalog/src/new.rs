//! `new`: adding an entry or a hook. Nothing is written unless the catalog loads with it.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tribunal_core::turn::Access;
use tribunal_core::{Context, Error, MIB, Result};

use crate::Project;
use crate::config::{self, Hook};
use crate::entries::{Kind, checked_name, first_line};
use crate::front_matter;
use crate::keys::Source;
use crate::layers::File;
use crate::output::TextFile;
use crate::places::Places;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NewEntry {
    pub kind: Kind,
    pub name: String,
    /// Its text, with or without front matter.
    pub content: String,
    pub description: Option<String>,
    /// Words of a request that call for it.
    pub triggers: Vec<String>,
    pub access: Option<Access>,
    pub check: Option<String>,
    pub max_iterations: Option<u32>,
    /// For all of the user's projects.
    pub for_user: bool,
    /// Replace a file of that name.
    pub force: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Added {
    pub kind: String,
    pub name: String,
    pub path: String,
    /// How to use it.
    pub usage: String,
    pub notes: Vec<String>,
}

impl NewEntry {
    pub fn add(&self, places: &Places, dir: &Path) -> Result<Added> {
        let (file, text, added) = self.prepare(places, dir)?;
        file.write(&text)?;
        Ok(added)
    }

    /// Whether it could be added, so that no draft is paid for in vain.
    pub fn try_out(&self, places: &Places, dir: &Path) -> Result<()> {
        self.prepare(places, dir).map(drop)
    }

    fn prepare(&self, places: &Places, dir: &Path) -> Result<(TextFile, String, Added)> {
        let (kind, name) = (self.kind, self.checked_name()?);
        let root = places.project_folders(dir).pop().unwrap_or(dir.to_owned());
        let (path, file) = if self.for_user {
            let path = places.user_folder().join(kind.path(&name));
            (path.display().to_string(), TextFile::open(&path)?)
        } else {
            let path = format!(".tribunal/{}", kind.path(&name));
            let file = TextFile::open_within(&root, &path)?;
            (path, file)
        };
        let text = self.text(&name, &path)?;
        if !self.force && file.text.as_ref().is_some_and(|old| *old != text) {
            return Err(Error::usage(format!("{path} exists"))
                .hint("edit it, choose another name, or replace it with --force"));
        }
        let candidate = || Some(File::new(kind, &name, &path, text.clone()));
        let after = Project::load_with(places, dir, candidate())?;
        let Ok(entry) = after.catalog.show(kind, &name) else {
            return Err(Error::usage("the front matter gives it another name")
                .hint(format!("write `name: {name}`")));
        };
        if self.for_user {
            // It must load in the user's other projects too.
            Project::load_with(places, places.user_folder(), candidate())?;
        }
        let before = Project::load(places, dir).ok();
        let lower = before.as_ref().and_then(|before| before.catalog.show(kind, &name).ok());
        let mut notes = after.loaded.remarks.warnings.clone();
        notes.retain(|warning| warning.starts_with(&path));
        notes.extend(lower.filter(|lower| lower.about.source != path).map(|lower| {
            let (what, source) = (kind.name(), &lower.about.source);
            if self.for_user && source.starts_with('.') {
                format!("in this project, {source} lies over it")
            } else {
                format!("it replaces the {what} `{}` ({source})", lower.about.name)
            }
        }));
        let usage = usage(kind, &name, &entry.fields);
        Ok((file, text, Added { kind: kind.name().to_owned(), name, path, usage, notes }))
    }

    fn checked_name(&self) -> Result<String> {
        let name = checked_name(&self.name)?;
        let plain = if self.kind == Kind::Skill { name.replace('_', "-") } else { name };
        if ["readme", "list", "show"].contains(&plain.as_str()) {
            return Err(
                Error::usage(format!("`{plain}` is a reserved name")).hint("choose another")
            );
        } else if plain != self.name {
            return Err(Error::usage(format!("`{}` cannot be a name", self.name))
                .hint(format!("use `{plain}`")));
        }
        Ok(plain)
    }

    /// The given front matter stays as written, and the options add to it.
    fn text(&self, name: &str, path: &str) -> Result<String> {
        let source = Source { name: path, text: &self.content, is_foreign: false };
        // An asset is any text, and may well start with front matter of its own.
        let (yaml, body) = if self.kind == Kind::Asset {
            (None, &*self.content)
        } else {
            front_matter::split(&self.content)
        };
        if yaml.is_none() && body.trim().is_empty() {
            return Err(Error::usage(format!("the {} has no text", self.kind.name()))
                .hint("give it with --content or --from"));
        } else if yaml.is_none() && self.kind != Kind::Asset && body.trim_start().starts_with("---")
        {
            return Ok(self.content.clone());
        }
        let given =
            yaml.as_deref().map_or(Ok(Value::Null), |yaml| front_matter::parse(yaml, &source))?;
        let mut lines = yaml.map_or(String::new(), |yaml| yaml.trim_start_matches('\n').to_owned());
        let mut fields = self.fields()?;
        if let Some((key, _)) = fields.iter().find(|(key, _)| !given[key].is_null()) {
            return Err(Error::usage(format!("`{key}` is given twice"))
                .hint("keep the option or the line of front matter"));
        }
        // The Agent Skills format requires these two.
        if self.kind == Kind::Skill {
            let required =
                [("description", first_line(body.trim(), name)), ("name", name.to_owned())];
            for (key, value) in required {
                if given[key].is_null() && fields.iter().all(|(own, _)| *own != key) {
                    fields.insert(0, (key, json!(value)));
                }
            }
        }
        lines.extend(fields.iter().filter_map(|(key, value)| front_matter::line(key, value)));
        let text = format!("---\n{lines}---\n{}\n", front_matter::trimmed(body));
        if text.len() > MIB {
            return Err(
                Error::usage(format!("{path} would be over the limit of 1 MiB")).hint("shorten it")
            );
        }
        Ok(text)
    }

    fn fields(&self) -> Result<Vec<(&'static str, Value)>> {
        let words = Some(self.triggers.join(", ")).filter(|words| !words.is_empty());
        let (trigger_key, triggers) = match self.kind {
            Kind::Role => ("triggers", words.map(|words| json!({"words": words}))),
            Kind::Skill => ("metadata", words.map(|words| json!({"when": words}))),
            _ => ("when", words.map(Value::from)),
        };
        let mut options = vec![
            ("--description", &Kind::ALL[..], "description", json!(self.description)),
            ("--access", &[Kind::Role], "access", json!(self.access)),
            ("--trigger", &[Kind::Role, Kind::Skill, Kind::Asset], trigger_key, json!(triggers)),
            ("--check", &[Kind::Loop], "check", json!(self.check)),
            ("--max-iterations", &[Kind::Loop], "max_iterations", json!(self.max_iterations)),
        ];
        options.retain(|(.., value)| !value.is_null());
        if let Some((option, ..)) =
            options.iter().find(|(_, kinds, ..)| !kinds.contains(&self.kind))
        {
            return Err(Error::usage(format!("{option} does not apply to a {}", self.kind.name()))
                .hint("leave it out"));
        }
        Ok(options.into_iter().map(|(.., key, value)| (key, value)).collect())
    }
}

fn usage(kind: Kind, name: &str, fields: &Value) -> String {
    match kind {
        Kind::Role if fields["access"] == "write" => {
            format!("tribunal run \"@{name} your request\"")
        }
        Kind::Role if fields["serves"] == "specialist" => {
            format!("tribunal route \"EVAL with @{name}\"")
        }
        Kind::Skill => format!("tribunal run \"your request, with the {name} skill\""),
        Kind::Asset => format!("tribunal run \"your request, following {name}\""),
        Kind::Command | Kind::Loop => format!("tribunal run /{name}"),
        _ => "tribunal sync".to_owned(),
    }
}

/// Hooks run outside the sandbox, so they live in the user's configuration alone.
pub fn add_hook(places: &Places, hook: &Hook) -> Result<Added> {
    checked_name(&hook.name)?;
    hook.check()?;
    let path = places.user_config.display().to_string();
    if config::load_with(places, None)?.config.hooks.iter().any(|known| known.name == hook.name) {
        return Err(Error::usage(format!("there is a hook `{}` already", hook.name))
            .hint(format!("edit it in {path}")));
    }
    let file = TextFile::open(&places.user_config)?;
    let text = file
        .with_added(&format!("[[hooks]]\n{}", toml::to_string(hook).could_not("encode the hook")?));
    config::parse(&Source { name: &path, text: &text, is_foreign: false })?;
    file.write(&text)?;
    Ok(Added {
        kind: "hook".to_owned(),
        name: hook.name.clone(),
        path,
        usage: "tribunal run \"your request\"".to_owned(),
        notes: Vec::new(),
    })
}
