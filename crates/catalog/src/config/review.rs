//! `[review]`.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tribunal_core::HumanDuration;

use super::set;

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
    pub timeout: Option<HumanDuration>,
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
