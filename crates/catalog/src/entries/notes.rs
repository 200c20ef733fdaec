//! Text for agents: rules, which always apply, and assets, which come when called for.

use serde::{Deserialize, Serialize};
use tribunal_core::Result;

use super::{About, Entries, TURNS, text_over};
use crate::front_matter;
use crate::keys::{Names, Remarks, Source};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    #[serde(flatten)]
    pub about: About,
    /// The modes for which routing gives it; nothing means all.
    pub modes: Option<Names>,
    /// The kinds of turn that it goes into; nothing means all.
    pub turns: Option<Names>,
    pub content: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RuleFile {
    description: Option<String>,
    aliases: Names,
    modes: Option<Names>,
    turns: Option<Names>,
}

impl Rule {
    pub(crate) fn read(
        stem: &str,
        source: &Source,
        rules: &Entries<Self>,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let (file, body): (RuleFile, _) = front_matter::read(source, remarks)?;
        file.modes
            .iter()
            .try_for_each(|modes| modes.check(source, "modes", &["plan", "act", "eval", "auto"]))?;
        file.turns.iter().try_for_each(|turns| turns.check(source, "turns", TURNS))?;
        let lower = rules.find(stem);
        let mut about =
            About::over(lower.map(|rule| &rule.about), stem, file.description, &body, source)?;
        about.aliases.0.extend(file.aliases.0);
        // A project's own facts matter to its reviewers too.
        let lower_turns =
            lower.filter(|_| about.name != "project").and_then(|rule| rule.turns.clone());
        Ok(Self {
            modes: file.modes.or(lower.and_then(|rule| rule.modes.clone())),
            turns: file.turns.or(lower_turns),
            content: text_over(lower.map(|rule| &*rule.content), body, source)?,
            about,
        })
    }
}

/// A template, an example or a reference.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asset {
    #[serde(flatten)]
    pub about: About,
    /// Words of a request that call for it, besides its name.
    pub when: Names,
    pub content: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct AssetFile {
    description: Option<String>,
    when: Names,
}

impl Asset {
    pub(crate) fn read(stem: &str, source: &Source, remarks: &mut Remarks) -> Result<Self> {
        let (file, body): (AssetFile, _) = front_matter::read(source, remarks)?;
        Ok(Self {
            about: About::over(None, stem, file.description, &body, source)?,
            when: file.when,
            content: text_over(None, body, source)?,
        })
    }
}
