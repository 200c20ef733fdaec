//! ESLint's parser, rules and presets. Presets are programs, so they are named and not opened.

mod flat;
mod legacy;
mod resolved;

use serde_json::{Value, json};

use crate::reader::Reader;
use crate::settings::{Settings, entries, items};
use crate::target::Target;
use resolved::Resolved;

pub fn read(reader: &mut Reader, target: &Target) -> Option<Settings> {
    let mut resolved = Resolved::default();
    let (kind, config) = match flat::read(reader, target, &mut resolved) {
        Some(config) => ("flat", config),
        None => ("legacy", legacy::read(reader, target, &mut resolved)?),
    };
    Some(resolved.into_settings(reader, kind, &config))
}

/// The presets, then the rules that are on.
pub fn essentials(settings: Settings) -> Settings {
    let settings = Value::Object(settings);
    let mut essentials = Settings::new();
    if settings["ignored"] == true {
        return essentials;
    }
    if !items(&settings["extends"]).is_empty() {
        essentials.insert("extends".into(), settings["extends"].clone());
    }
    for (name, rule) in entries(&settings["rules"]) {
        let Some((severity, options)) = items(rule).split_first() else { continue };
        let severity = match severity.as_u64() {
            Some(0) => continue,
            Some(1) => json!("warn"),
            Some(_) => json!("error"),
            None if severity == "off" => continue,
            None => severity.clone(),
        };
        let with_options = || std::iter::once(&severity).chain(options).cloned().collect();
        essentials.insert(name.clone(), if options.is_empty() { severity } else { with_options() });
    }
    essentials
}
