//! Warning of a misspelt key or a value of the wrong type.

use serde_json::Value;

use crate::formats::opaque::Opaque;
use crate::reader::Reader;
use crate::settings::entries;
use crate::store::Config;

/// Finding a key's line takes a pass over the file.
const MAX_MISTAKES: usize = 20;

#[derive(Clone, Copy)]
pub enum Kind {
    Flag,
    Number,
    Text,
    Texts,
    List,
    Object,
}

/// Keys of one kind, with spaces between them.
pub type Known = [(Kind, &'static str)];

impl Kind {
    fn wanted_in_place_of(self, value: &Value) -> Option<&'static str> {
        let (fits, wanted) = match self {
            Self::Flag => (value.is_boolean(), "true or false"),
            Self::Number => (value.is_number(), "a number"),
            Self::Text => (value.is_string(), "a string"),
            Self::Texts => (value.is_string() || value.is_array(), "a string or a list"),
            Self::List => (value.is_array(), "a list"),
            Self::Object => (value.is_object(), "an object"),
        };
        (!fits && !value.is_null() && Opaque::in_place_of(value).is_none()).then_some(wanted)
    }
}

pub fn check(reader: &mut Reader, config: &Config, object: &Value, known: &Known) {
    let mistake = |key: &str, value: &Value| match known
        .iter()
        .find(|(_, names)| names.split(' ').any(|name| name == key))
    {
        Some((kind, _)) => Some(format!("`{key}` must be {}", kind.wanted_in_place_of(value)?)),
        None => misspelling(key, known.iter().flat_map(|(_, names)| names.split(' '))),
    };
    let mistakes = entries(object).filter_map(|(key, value)| Some((key, mistake(key, value)?)));
    for (key, mistake) in mistakes.take(MAX_MISTAKES) {
        reader.warn_at(config, key, &mistake);
    }
}

/// Plugins and newer versions add keys, so only one that is nearly a known key is a mistake.
pub fn misspelling<'a>(key: &str, known: impl Iterator<Item = &'a str>) -> Option<String> {
    let alike_in_length = known.filter(|name| name.len().abs_diff(key.len()) <= 2);
    let (edits, nearest) =
        alike_in_length.map(|name| (strsim::osa_distance(key, name), name)).min()?;
    let allowed = if key.len() > 7 { 2 } else { 1 };
    (1..=allowed)
        .contains(&edits)
        .then(|| format!("unknown key `{key}`; did you mean `{nearest}`?"))
}
