//! The languages that configs are written in, each read into a JSON value.

mod calls;
mod expressions;
pub(crate) mod opaque;
mod statements;

use std::fmt::Display;

use serde_json::Value;

pub(crate) use statements::evaluate;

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

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exported {
    /// Without the parts that could not be read; null if that is all of it.
    pub value: Value,
    /// A sentence for each of them, which starts with its line.
    pub unread: Vec<String>,
}

/// JSON with comments and trailing commas, or JSON5. An empty text is null.
pub fn json(text: &str) -> Result<Value, Fault> {
    let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
    jsonc_parser::parse_to_serde_value(text, &options)
        .map_err(|error| Fault::new(Some(error.line_display()), error.kind()))
}

/// The `export default` or `module.exports` of JavaScript or TypeScript, which is never run.
pub fn script(text: &str) -> Result<Exported, Fault> {
    let Exported { value, mut unread } = evaluate(text, None, &mut |_| None)?;
    let value = opaque::without_opaque(&value, &mut |opaque| unread.push(opaque.warning()));
    Ok(Exported { value: value.unwrap_or_default(), unread })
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
