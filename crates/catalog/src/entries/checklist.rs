//! A review checklist for one domain. The shape is CodingBuddy's, in TOML or JSON.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::finding::Severity;

use super::About;
use crate::keys::{Remarks, Source};
use crate::triggers::{Changed, Triggers};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Checklist {
    #[serde(flatten)]
    pub about: About,
    pub icon: Option<String>,
    pub categories: Vec<Category>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Category {
    pub name: String,
    /// With none, it applies to every change.
    #[serde(default)]
    pub triggers: Triggers,
    pub items: Vec<Item>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Item {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    pub text: String,
    #[serde(default = "medium")]
    pub priority: Severity,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
}

fn medium() -> Severity {
    Severity::Medium
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ChecklistFile {
    domain: Option<String>,
    icon: Option<String>,
    description: Option<String>,
    categories: Vec<Category>,
}

impl Checklist {
    pub(crate) fn read(
        stem: &str,
        data: Value,
        source: &Source,
        remarks: &mut Remarks,
    ) -> Result<Self> {
        let file: ChecklistFile = source.read(data, remarks)?;
        let name = file.domain.as_deref().unwrap_or(stem);
        let about = About::over(None, name, file.description, "", source)?;
        Ok(Self { about, icon: file.icon, categories: file.categories })
    }

    pub fn items_for(&self, files: &[Changed]) -> Vec<&Item> {
        let applies =
            |category: &&Category| category.triggers.is_empty() || category.triggers.any(files);
        self.categories.iter().filter(applies).flat_map(|category| &category.items).collect()
    }

    pub fn as_text(&self) -> String {
        let line = |item: &Item| format!("- {}: {}\n", item.priority.name(), item.text);
        let category = |category: &Category| {
            format!("{}\n{}", category.name, category.items.iter().map(line).collect::<String>())
        };
        self.categories.iter().map(category).collect::<Vec<_>>().join("\n")
    }
}
