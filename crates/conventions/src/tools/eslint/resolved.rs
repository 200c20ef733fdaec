//! The blocks of either kind of config, merged in order.

use serde_json::Value;
use tribunal_core::text::list;

use crate::formats::opaque::Opaque;
use crate::globs;
use crate::reader::Reader;
use crate::settings::{Settings, entries, items};
use crate::store::Config;

const MAX_PRESETS: usize = 200;

/// What the blocks that apply have set so far.
#[derive(Default)]
pub struct Resolved {
    parser: Option<String>,
    rules: Settings,
    presets: Vec<String>,
    pub is_ignored: bool,
}

impl Resolved {
    pub fn add_preset(&mut self, name: &str) {
        if self.presets.len() < MAX_PRESETS && !self.presets.iter().any(|known| known == name) {
            self.presets.push(name.to_owned());
        }
    }

    /// Later patterns can take back what earlier ones ignored.
    pub fn ignore(&mut self, patterns: &[&str], file: &str, matcher: globs::Matcher) {
        self.is_ignored = globs::last_match(patterns, file, matcher).unwrap_or(self.is_ignored);
    }

    pub fn add_opaque(&mut self, reader: &mut Reader, opaque: &Opaque) {
        if opaque.is_import { self.add_preset(opaque.code) } else { reader.warn(&opaque.warning()) }
    }

    /// Takes what a block sets itself, and names what is spread into it.
    pub fn add_block(&mut self, reader: &mut Reader, block: &Value) {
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

    pub fn into_settings(mut self, reader: &mut Reader, kind: &str, config: &Config) -> Settings {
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
