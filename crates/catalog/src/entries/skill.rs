//! A skill, in the Agent Skills format. What is Tribunal's own stands under `metadata`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tribunal_core::Result;

use super::{About, Entries, TURNS, text_over};
use crate::front_matter;
use crate::input::nearest;
use crate::keys::{Names, Remarks, Source};
use crate::words::Words;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Skill {
    #[serde(flatten)]
    pub about: About,
    pub priority: i64,
    /// The kinds of turn that it goes into when it matches.
    pub turns: Names,
    pub hands_over_to: Names,
    pub concepts: Vec<Concept>,
    /// Where its scripts and references are, if it has any.
    pub folder: Option<String>,
    /// Fields of the format that only an editor acts on.
    pub for_editors: Map<String, Value>,
    pub content: String,
    #[serde(default)]
    is_foreign: bool,
}

/// One idea, in the words of several languages.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Concept {
    pub name: String,
    pub words: Names,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    High,
    Medium,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct SkillFile {
    name: Option<String>,
    description: Option<String>,
    metadata: Option<Map<String, Value>>,
    license: Value,
    compatibility: Value,
    allowed_tools: Value,
    argument_hint: Value,
    disable_model_invocation: Option<bool>,
}

impl Skill {
    pub(crate) fn read(
        folder_name: &str,
        folder: Option<String>,
        source: &Source,
        skills: &Entries<Self>,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (file, body): (SkillFile, _) = front_matter::read(source, remarks)?;
        let lower = skills.find(folder_name);
        let lower_about = lower.map(|skill| &skill.about);
        let about = About::over(lower_about, folder_name, file.description, &body, source)?;
        if !source.is_foreign && file.name.is_some_and(|name| !about.is_called(&name)) {
            return Err(source
                .fault("name", "a skill's name must be that of its folder")
                .hint(format!("write `name: {}`", about.name)));
        }
        let for_editors = [
            ("license", file.license),
            ("compatibility", file.compatibility),
            ("allowed-tools", file.allowed_tools),
            ("argument-hint", file.argument_hint),
            ("disable-model-invocation", file.disable_model_invocation.into()),
        ];
        let mut skill = Self {
            content: text_over(lower.map(|skill| &*skill.content), body, source)?,
            priority: lower.map_or(15, |skill| skill.priority),
            turns: lower.map_or(Names::split("implement, fix"), |skill| skill.turns.clone()),
            hands_over_to: lower.map(|skill| skill.hands_over_to.clone()).unwrap_or_default(),
            concepts: Vec::new(),
            for_editors: for_editors
                .into_iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(key, value)| (key.to_owned(), value))
                .collect(),
            about,
            folder,
            is_foreign: source.is_foreign,
        };
        if file.disable_model_invocation == Some(true) {
            skill.turns = Names::default();
        }
        for (key, value) in file.metadata.unwrap_or_default() {
            skill.take(&key, &value, source, remarks)?;
        }
        if skill.concepts.is_empty() {
            skill.concepts = lower.map(|skill| skill.concepts.clone()).unwrap_or_default();
        }
        Ok(skill)
    }

    /// Other tools keep their own keys in `metadata`, so an unknown one is no error.
    fn take(
        &mut self,
        key: &str,
        value: &Value,
        source: &Source,
        remarks: &mut Remarks,
    ) -> Result<()> {
        let names = || Names::deserialize(value).map_err(|cause| source.fault(key, cause));
        match (key, key.strip_prefix("when-").or((key == "when").then_some(key))) {
            ("priority", _) => {
                let number =
                    value.as_i64().or(value.as_str().and_then(|text| text.trim().parse().ok()));
                let number = number.or(source.is_foreign.then_some(self.priority));
                self.priority =
                    number.ok_or_else(|| source.fault(key, "`priority` is a whole number"))?;
            }
            ("turns", _) => {
                self.turns = names()?;
                self.turns.check(source, key, TURNS)?;
            }
            ("hands-over-to", _) => self.hands_over_to = names()?,
            (_, Some(name)) => {
                self.concepts.push(Concept { name: name.to_owned(), words: names()? })
            }
            _ if let Some(meant) =
                nearest(key, &["priority", "turns", "hands-over-to", "when"]) =>
            {
                let place = source.place_of(&[key]);
                remarks.warn(format!("{place}: `{key}` has no effect; did you mean `{meant}`?"));
            }
            _ => {}
        }
        Ok(())
    }

    /// The words of a prompt that call for it. Its name, or three concepts, make that sure.
    pub(crate) fn matches(&self, words: &Words) -> Option<(Confidence, Vec<&str>)> {
        let name = self.about.name.as_str();
        let by_concept = self.concepts.iter().map(|concept| words.matching(concept.words.iter()));
        let mut found: Vec<Vec<&str>> = by_concept.filter(|terms| !terms.is_empty()).collect();
        let is_named = self.is_named_in(words);
        // An editor's `deploy` or `fix` is for calling by hand, not for each request with that word.
        let goes_by_name = self.concepts.is_empty() && (name.contains('-') || !self.is_foreign);
        if is_named || (goes_by_name && name.split('-').all(|part| words.has(part))) {
            found.insert(0, vec![name]);
        }
        let confidence =
            if is_named || found.len() >= 3 { Confidence::High } else { Confidence::Medium };
        (!found.is_empty()).then(|| (confidence, found.concat()))
    }

    pub(crate) fn concepts_in(&self, words: &Words) -> usize {
        self.concepts.iter().filter(|it| !words.matching(it.words.iter()).is_empty()).count()
    }

    /// A one-word name is also an everyday word.
    pub(crate) fn is_named_in(&self, words: &Words) -> bool {
        let name = &self.about.name;
        let forms = [format!("{name} skill"), format!("skill {name}")];
        words.has(name) && (name.contains('-') || forms.iter().any(|form| words.has(form)))
    }

    /// Its text, with where its files are and what follows it.
    pub fn in_full(&self) -> String {
        let mut text = self.content.clone();
        if let Some(folder) = &self.folder {
            text += &format!("\n\nThe files that this skill names are in `{folder}`.");
        }
        for next in self.hands_over_to.iter() {
            text += &format!("\n\nHand over to the skill `{next}`. Its own gates hold in full.");
        }
        text
    }
}
