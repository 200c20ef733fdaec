//! ESLint's parser, rules and presets. Presets are programs, so they are named and not opened.

mod flat;
mod legacy;

use serde_json::{Value, json};
use tribunal_core::text::list;

use crate::formats::opaque::Opaque;
use crate::globs;
use crate::reader::Reader;
use crate::settings::{Settings, entries, items};
use crate::store::Config;
use crate::target::Target;

const MAX_PRESETS: usize = 200;

/// What the blocks that apply have set so far.
#[derive(Default)]
struct Resolved {
    parser: Option<String>,
    rules: Settings,
    presets: Vec<String>,
    is_ignored: bool,
}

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

impl Resolved {
    fn add_preset(&mut self, name: &str) {
        if self.presets.len() < MAX_PRESETS && !self.presets.iter().any(|known| known == name) {
            self.presets.push(name.to_owned());
        }
    }

    /// Later patterns can take back what earlier ones ignored.
    fn ignore(&mut self, patterns: &[&str], file: &str, fits: globs::Fits) {
        self.is_ignored = globs::verdict(patterns, file, fits).unwrap_or(self.is_ignored);
    }

    fn add_opaque(&mut self, reader: &mut Reader, opaque: &Opaque) {
        if opaque.is_import { self.add_preset(opaque.code) } else { reader.warn(&opaque.warning()) }
    }

    /// Takes what a block sets itself, and names what is spread into it.
    fn add_block(&mut self, reader: &mut Reader, block: &Value) {
        let rules = &block["rules"];
        let spreads = entries(block).chain(entries(rules)).filter_map(|(key, _)| Opaque::of(key));
        for opaque in spreads.chain(Opaque::in_place_of(rules)) {
            self.add_opaque(reader, &opaque);
        }
        for parser in [&block["parser"], &block["languageOptions"]["parser"]] {
            match Opaque::in_place_of(parser).filter(|parser| parser.is_import) {
                Some(imported) => self.parser = Some(imported.code.to_owned()),
                None if parser.is_null() => {}
                None => self.parser = reader.known(parser).as_str().map(str::to_owned),
            }
        }
        for (name, rule) in entries(rules).filter(|(name, _)| Opaque::of(name).is_none()) {
            self.add_rule(reader, name, rule);
        }
    }

    fn add_rule(&mut self, reader: &mut Reader, name: &str, rule: &Value) {
        let mut known = reader.known(rule);
        // Options go by position, so those after an unknown one cannot be placed.
        let unknown = items(rule).iter().position(|item| Opaque::in_place_of(item).is_some());
        if let (Some(end), Value::Array(items)) = (unknown, &mut known) {
            items.truncate(end);
        }
        match (items(&known), self.rules.get_mut(name)) {
            ([], Some(earlier)) => *earlier = Value::Null,
            ([], None) => {}
            // A severity alone keeps the options that were set before.
            ([severity], Some(Value::Array(earlier))) if unknown.is_none() => {
                earlier[0] = severity.clone();
            }
            _ => _ = self.rules.insert(name.to_owned(), known),
        }
    }

    fn into_settings(mut self, reader: &mut Reader, kind: &str, config: &Config) -> Settings {
        if !self.presets.is_empty() {
            let presets = list(&self.presets);
            reader.warn(&format!("{}: the rules of presets are not read: {presets}", config.name));
        }
        self.rules.retain(|_, rule| !rule.is_null());
        let mut settings = Settings::from_iter([("configType".into(), kind.into())]);
        settings.extend(self.parser.map(|parser| ("parser".into(), parser.into())));
        settings.insert("extends".into(), self.presets.into());
        settings.insert("rules".into(), self.rules.into());
        settings.extend(self.is_ignored.then(|| ("ignored".into(), true.into())));
        settings
    }
}
