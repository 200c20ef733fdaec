//! `[review]`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::{Context, Result, Span};

use super::{load_with, set};
use crate::output::TextFile;
use crate::places::Places;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewSettings {
    /// The most that `review` reads.
    pub max_files: Option<NonZeroU32>,
    /// Reviews in `review --fix`.
    pub max_passes: Option<NonZeroU32>,
    /// Whether reviews go to another vendor than the author's, where there is one.
    pub other_vendor: Option<bool>,
    pub outside: Option<Vec<OutsideReviewer>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutsideReviewer {
    /// Shown with its findings.
    pub name: String,
    /// A program that joins the panel.
    pub command: String,
    /// For the command.
    pub timeout: Option<Span>,
}

impl ReviewSettings {
    pub(super) fn overlay(&mut self, over: Self) {
        let Self { max_files, max_passes, other_vendor, outside } = over;
        set(&mut self.max_files, max_files);
        set(&mut self.max_passes, max_passes);
        set(&mut self.outside, outside);
        // A repository must not send code to a vendor that the user has ruled out.
        if self.other_vendor != Some(false) {
            set(&mut self.other_vendor, other_vendor);
        }
    }
}

/// In the user's configuration, which keeps its comments and its order.
pub fn set_review_max_files(places: &Places, most: NonZeroU32) -> Result<()> {
    load_with(places, None)?;
    let file = TextFile::open(&places.user_config)?;
    let text = file.text.as_deref().unwrap_or_default().replace("\r\n", "\n");
    let mut document: toml_edit::DocumentMut = text.parse().could_not("read the configuration")?;
    let setting = &mut document.entry("review").or_insert(toml_edit::table())["max_files"];
    let decor = setting.as_value().map(|old| old.decor().clone()).unwrap_or_default();
    *setting = toml_edit::value(i64::from(most.get()));
    setting.as_value_mut().into_iter().for_each(|new| *new.decor_mut() = decor.clone());
    file.write(&file.styled(&document.to_string()))
}
