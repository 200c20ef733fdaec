//! JSON, YAML and TOML.

use std::fmt::Display;

use serde_json::Value;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fault {
    pub line: Option<usize>,
    pub message: String,
}

impl Fault {
    pub(crate) fn new(line: Option<usize>, message: impl Display) -> Self {
        Self { line, message: message.to_string() }
    }

    pub(crate) fn in_file(&self, name: &str) -> String {
        match self.line {
            Some(line) => format!("{name}:{line}: {}", self.message),
            None => format!("{name}: {}", self.message),
        }
    }
}

/// JSON with comments and trailing commas, or JSON5. An empty text is null.
pub fn json(text: &str) -> Result<Value, Fault> {
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(text, &options)
        .map_err(|error| Fault::new(Some(error.line_display()), error.kind()))
}

pub(crate) fn yaml(text: &str) -> Result<Value, Fault> {
    // ESLint's `off` is a word, not `false`.
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        Fault::new(error.location().and_then(|place| place.line().try_into().ok()), error)
    })
}

pub(crate) fn toml(text: &str) -> Result<Value, Fault> {
    toml::from_str(text).map_err(|error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        Fault::new(before.map(|before| before.matches('\n').count() + 1), error.message())
    })
}

/// For files with no extension. YAML would make some sense of broken JSON, so it is not asked.
pub(crate) fn json_or_yaml(text: &str) -> Result<Value, Fault> {
    if !text.trim_start().starts_with(['{', '/']) {
        return yaml(text);
    }
    json(text).or_else(|fault| if text.contains('"') { Err(fault) } else { yaml(text) })
}
