//! A tool's settings: picking from them, merging them and writing them out.

use serde_json::{Map, Value};

use crate::formats::opaque::Opaque;

pub type Settings = Map<String, Value>;

/// Configs may give one item in place of a list.
pub fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

pub fn strings(value: &Value) -> Vec<&str> {
    items(value)
        .iter()
        .filter_map(Value::as_str)
        .filter(|text| Opaque::of(text).is_none())
        .collect()
}

pub fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// The entries of an object, without some keys and without the pointer to its schema.
pub fn except(value: &Value, keys: &[&str]) -> Settings {
    let kept = entries(value).filter(|(key, _)| *key != "$schema" && !keys.contains(&key.as_str()));
    kept.map(|(key, value)| (key.clone(), value.clone())).collect()
}

/// Objects merge at every depth, and lists under the keys that `accumulate` are joined.
pub fn merge(below: &mut Settings, above: Settings, accumulate: fn(&str) -> bool) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Object(old)), Value::Object(new)) => merge(old, new, accumulate),
            (Some(Value::Array(old)), Value::Array(new)) if accumulate(&key) => old.extend(new),
            (_, value) => _ = below.insert(key, value),
        }
    }
}

/// Each setting as its dotted name and its value in short.
pub fn pairs(settings: &Settings) -> Vec<(String, String)> {
    let of_entry = |(key, value): (&String, &Value)| match value {
        Value::Object(inner) => {
            pairs(inner).into_iter().map(|(name, text)| (format!("{key}.{name}"), text)).collect()
        }
        Value::Array(items) if items.is_empty() => vec![(key.clone(), "[]".to_owned())],
        value => vec![(key.clone(), short(value))],
    };
    settings.iter().flat_map(of_entry).collect()
}

fn short(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(short).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
