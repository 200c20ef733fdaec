//! `.claude/pr-config.json`, and issue ids in the forms of its trackers.

use std::path::Path;

use regex::Regex;
use tribunal_core::forge::{PrStyle, Tracker};
use tribunal_core::{Context, Result};

use crate::input::read_file;
use crate::keys::{Remarks, Source};
use crate::output::TextFile;

pub const FILE: &str = ".claude/pr-config.json";

pub fn load(root: &Path, remarks: &mut Remarks) -> Result<PrStyle> {
    if !root.join(FILE).exists() {
        return Ok(PrStyle::default());
    }
    let source = Source { name: FILE, text: &read_file(&root.join(FILE))?, is_foreign: true };
    let mut style: PrStyle = source.read(super::json(&source)?, remarks)?;
    if let Some(Err(fault)) = style.issue_pattern.as_deref().map(Regex::new) {
        let fault = fault.to_string();
        return Err(source
            .fault("issuePattern", fault.lines().last().unwrap_or_default())
            .hint("fix that regular expression"));
    }
    style.issue_tracker.get_or_insert_default();
    Ok(style)
}

/// A file that has come to be meanwhile stays.
pub fn save(root: &Path, style: &PrStyle) -> Result<()> {
    let file = TextFile::open_within(root, FILE)?;
    let text = serde_json::to_string_pretty(style).could_not("encode the settings")? + "\n";
    if file.text.is_none() { file.write(&text) } else { Ok(()) }
}

pub fn is_pattern(text: &str) -> bool {
    !text.trim().is_empty() && Regex::new(text).is_ok()
}

pub fn usual_pattern(tracker: Tracker) -> Option<&'static str> {
    match tracker {
        // A date such as 2026-01-05 is no issue.
        Tracker::Github | Tracker::Gitlab => {
            Some(r"(?i)(?:^|/|#|\b(?:issue|gh)[-_]?)(\d+)(?:$|/|[-_]\D)")
        }
        Tracker::Jira => Some(r"[A-Z][A-Z0-9]+-\d+"),
        Tracker::Linear => Some(r"(?i)(?:^|/)([a-z][a-z0-9]{1,6}-\d+)"),
        Tracker::Custom => None,
    }
}

/// In a branch's name or an argument: the pattern's first group, or else all that it matches.
pub fn issue_in(text: &str, style: &PrStyle) -> Option<String> {
    let tracker = style.issue_tracker.unwrap_or_default();
    let find = |pattern: &str| {
        let found = Regex::new(pattern).ok()?.captures(text)?;
        Some(found.get(1).unwrap_or(found.get_match()).as_str().to_owned())
            .filter(|id| !id.is_empty())
    };
    let id =
        style.issue_pattern.as_deref().and_then(find).or_else(|| find(usual_pattern(tracker)?))?;
    Some(if tracker == Tracker::Linear { id.to_uppercase() } else { id })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tracker_has_its_form() {
        for (tracker, pattern, branch, id) in [
            (Tracker::Github, Some(r"#\d+"), "feat/12-login", Some("12")),
            (Tracker::Github, None, "fix/issue-7", Some("7")),
            (Tracker::Github, None, "release/2026-01-05", None),
            (Tracker::Github, None, "oauth2-login", None),
            (Tracker::Gitlab, None, "34-cart", Some("34")),
            (Tracker::Jira, None, "feature/PROJ-123-cart", Some("PROJ-123")),
            (Tracker::Linear, None, "me/eng-42-cart", Some("ENG-42")),
            (Tracker::Custom, Some(r"T(\d+)"), "x/T99", Some("99")),
        ] {
            let style = PrStyle {
                issue_tracker: Some(tracker),
                issue_pattern: pattern.map(String::from),
                ..PrStyle::default()
            };
            assert_eq!(issue_in(branch, &style).as_deref(), id, "{branch}");
        }
    }
}
