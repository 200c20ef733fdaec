//! Everything that agents are told, after all layers are merged.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tribunal_core::Result;

use crate::entries::{
    About, Asset, Checklist, Entries, Entry, Kind, Mode, ModeName, Role, Rule, Saved, Skill,
    missing,
};
use crate::input::nearest;

/// A run keeps a copy, so that a change cannot alter the roles that review it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Catalog {
    pub roles: Entries<Role>,
    pub skills: Entries<Skill>,
    pub rules: Entries<Rule>,
    pub checklists: Entries<Checklist>,
    pub modes: Entries<Mode>,
    pub commands: Entries<Saved>,
    pub loops: Entries<Saved>,
    pub assets: Entries<Asset>,
    /// For a prompt with no keyword; nothing means PLAN.
    pub default_mode: Option<ModeName>,
    /// Leads ACT unless the prompt names another, or is about tooling.
    pub primary_agent: Option<String>,
    /// In which agents answer; nothing means the request's.
    pub language: Option<String>,
}

/// An entry of any kind, for listing and showing.
pub struct Listed<'a> {
    pub kind: Kind,
    pub about: &'a About,
    pub text: String,
    pub fields: Value,
}

impl Listed<'_> {
    /// Without its text.
    pub fn in_brief(&self) -> Value {
        let mut fields = self.fields.clone();
        let texts = ["prompt", "content", "instructions", "request", "categories"];
        if let Some(fields) = fields.as_object_mut() {
            fields.retain(|key, _| !texts.contains(&key.as_str()));
        }
        fields
    }
}

impl Catalog {
    pub fn role(&self, name: &str) -> Result<&Role> {
        self.roles.get(Kind::Role, name)
    }

    pub fn mode(&self, name: ModeName) -> Result<&Mode> {
        self.modes.get(Kind::Mode, name.name())
    }

    pub fn rules_in(&self, mode: ModeName) -> impl Iterator<Item = &Rule> {
        self.rules
            .iter()
            .filter(move |rule| rule.modes.as_ref().is_none_or(|modes| modes.has(mode.name())))
    }

    /// By name; skills by priority.
    pub fn list(&self, kind: Kind) -> Vec<Listed<'_>> {
        fn all<T: Entry + Serialize>(
            kind: Kind,
            entries: &Entries<T>,
            text: impl Fn(&T) -> String,
        ) -> Vec<Listed<'_>> {
            let listed = entries.iter().map(|entry| Listed {
                kind,
                about: entry.about(),
                text: text(entry),
                fields: json!(entry),
            });
            listed.collect()
        }
        let mut listed = match kind {
            Kind::Role => all(kind, &self.roles, |role| role.prompt.clone()),
            Kind::Skill => all(kind, &self.skills, Skill::in_full),
            Kind::Rule => all(kind, &self.rules, |rule| rule.content.clone()),
            Kind::Checklist => all(kind, &self.checklists, Checklist::as_text),
            Kind::Mode => all(kind, &self.modes, |mode| mode.instructions.clone()),
            Kind::Command => all(kind, &self.commands, |saved| saved.request.clone()),
            Kind::Loop => all(kind, &self.loops, |saved| saved.request.clone()),
            Kind::Asset => all(kind, &self.assets, |asset| asset.content.clone()),
        };
        for entry in &mut listed {
            entry.fields["kind"] = json!(kind);
            if let (Kind::Role, Some(role)) = (kind, self.roles.find(&entry.about.name)) {
                entry.fields["enabled"] = json!(role.is_enabled());
                let foreign = role.settings.foreign_model.as_ref().map(|(_, model)| model);
                entry.fields["settings"]["model"] = json!(role.settings.model.as_ref().or(foreign));
            }
        }
        listed.sort_by_key(|entry| {
            (std::cmp::Reverse(entry.fields["priority"].as_i64()), &entry.about.name)
        });
        listed
    }

    pub fn show(&self, kind: Kind, name: &str) -> Result<Listed<'_>> {
        let mut listed = self.list(kind);
        let by_name = listed.iter().position(|entry| entry.about.name == name);
        match by_name.or_else(|| listed.iter().position(|entry| entry.about.is_called(name))) {
            Some(at) => Ok(listed.swap_remove(at)),
            None => Err(missing(kind, name, listed.iter().map(|entry| entry.about))),
        }
    }

    /// The command or loop that a request such as `/name words` calls, and those words.
    pub fn saved<'r>(&self, request: &'r str) -> Result<Option<(&Saved, &'r str)>> {
        let Some(call) = request.trim().strip_prefix('/') else { return Ok(None) };
        let (name, arguments) = call.split_once(char::is_whitespace).unwrap_or((call, ""));
        if let Some(saved) = self.commands.find(name).or(self.loops.find(name)) {
            return Ok(Some((saved, arguments.trim())));
        }
        // "/login gives a 500" is a request. A name alone, or nearly a known one, is a typo.
        let known = || self.commands.iter().chain(self.loops.iter()).map(|saved| &saved.about);
        let names: Vec<&str> = known().map(|about| about.name.as_str()).collect();
        if !name.contains('/') && (arguments.is_empty() || nearest(name, &names).is_some()) {
            let mut error = missing(Kind::Command, name, known());
            error.message += "; a plain request must not start with it";
            return Err(error);
        }
        Ok(None)
    }
}
