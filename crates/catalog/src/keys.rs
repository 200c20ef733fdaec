//! From parsed data to a type, with errors that name the file, the line and the nearest key.

use std::fmt;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_path_to_error::Segment;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};

use crate::input::{nearest, suggest};

/// A file that is being read.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub name: &'a str,
    pub text: &'a str,
    /// It belongs to another tool, so what Tribunal cannot use is listed and is no error.
    pub is_foreign: bool,
}

/// Warnings and unsupported keys.
#[derive(Debug, Default, Clone, Serialize)]
pub struct Remarks {
    pub warnings: Vec<String>,
    pub unsupported: Vec<Unsupported>,
}

/// A key in another tool's file that has no effect here.
#[derive(Debug, Clone, Serialize)]
pub struct Unsupported {
    pub file: String,
    pub line: Option<usize>,
    pub key: String,
    /// The supported key that may have been meant.
    pub nearest: Option<String>,
}

impl Remarks {
    pub(crate) fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub(crate) fn skip_file(&mut self, error: &Error) {
        self.warn(format!("{}; the file is skipped", error.message));
    }

    /// The warnings, then the unsupported keys.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().cloned().chain(self.unsupported_by_file())
    }

    /// One line for each file.
    pub fn unsupported_by_file(&self) -> Vec<String> {
        let mut by_file = std::collections::BTreeMap::<&str, Vec<String>>::new();
        for Unsupported { file, line, key, nearest } in &self.unsupported {
            let mut text = one_line(key, 80);
            if let (Some(meant), Some(line)) = (nearest, line) {
                text += &format!(" (line {line}; did you mean `{meant}`?)");
            }
            by_file.entry(file).or_default().push(text);
        }
        by_file
            .iter()
            .map(|(file, keys)| format!("{file}: not supported: {}", keys.join(", ")))
            .collect()
    }
}

impl Source<'_> {
    pub fn read<T: DeserializeOwned>(&self, mut value: Value, remarks: &mut Remarks) -> Result<T> {
        const MOST_LEFT_OUT: usize = 500;
        let mut left_out = 0;
        loop {
            let error = match serde_path_to_error::deserialize(&value) {
                Ok(read) => return Ok(read),
                Err(error) => error,
            };
            let segments: Vec<&Segment> = error.path().iter().collect();
            let keys: Vec<&str> = segments.iter().filter_map(|segment| key_of(segment)).collect();
            let (message, path) = (error.inner().to_string(), error.path().to_string());
            let explained = explain(&self.place_of(&keys), Some(&path), &message);
            left_out += 1;
            if !self.is_foreign || left_out > MOST_LEFT_OUT || !remove(&mut value, &segments) {
                return Err(explained);
            }
            match unknown(&message) {
                Some(("key", given, valid)) => remarks.unsupported.push(Unsupported {
                    file: self.name.to_owned(),
                    line: self.line_of(&keys),
                    nearest: nearest(given, &valid).map(str::to_owned),
                    key: path,
                }),
                _ => remarks.warnings.push(format!("{explained}; it is ignored")),
            }
        }
    }

    /// An error about the value of a key.
    pub fn fault(&self, key: &str, message: impl fmt::Display) -> Error {
        Error::usage(format!("{}: {message}", self.place_of(&[key])))
    }

    pub fn fault_at(&self, line: Option<usize>, message: impl fmt::Display) -> Error {
        Error::usage(format!("{}: {message}", self.place(line)))
    }

    pub fn place_of(&self, keys: &[&str]) -> String {
        self.place(self.line_of(keys))
    }

    pub fn place(&self, line: Option<usize>) -> String {
        line.map_or(self.name.to_owned(), |line| format!("{}:{line}", self.name))
    }

    pub fn line_at(&self, offset: usize) -> usize {
        self.text[..self.text.floor_char_boundary(offset)].matches('\n').count() + 1
    }

    /// Finds each key after the one before, which serves YAML, JSON and TOML alike.
    pub fn line_of(&self, keys: &[&str]) -> Option<usize> {
        let mut found = None;
        for key in keys {
            let from = found.unwrap_or(0);
            let is_key = |at: &usize| {
                let after = self.text[at + key.len()..].trim_start_matches(['"', '\'', ' ']);
                !self.text[..*at].ends_with(|c: char| c.is_alphanumeric() || c == '_')
                    && after.starts_with([':', '=', '.', ']'])
            };
            let places = self.text[from..].match_indices(key).map(|(at, _)| from + at);
            found = places.into_iter().find(is_key).or(found);
        }
        found.map(|offset| self.line_at(offset))
    }
}

pub fn at_place(place: &str, error: Error) -> Error {
    Error { message: format!("{place}: {}", error.message), ..error }
}

/// Words one of serde's messages for a person.
pub fn explain(place: &str, key: Option<&str>, message: &str) -> Error {
    match (unknown(message), key.filter(|key| *key != ".")) {
        (Some((what, given, valid)), _) => {
            Error::usage(format!("{place}: unknown {what} `{}`", one_line(given, 80)))
                .hint(suggest(given, &valid))
        }
        (None, Some(key)) => Error::usage(format!("{place}: `{key}`: {}", one_line(message, 300))),
        (None, None) => Error::usage(format!("{place}: {}", one_line(message, 300))),
    }
}

/// Serde words these as "unknown field `a`, expected one of `b`, `c`".
fn unknown(message: &str) -> Option<(&'static str, &str, Vec<&str>)> {
    let kinds = [("unknown field", "key"), ("unknown variant", "value")];
    let (_, what) = kinds.into_iter().find(|(start, _)| message.starts_with(start))?;
    let mut quoted = message.split('`').skip(1).step_by(2);
    Some((what, quoted.next()?, quoted.collect()))
}

fn key_of(segment: &Segment) -> Option<&str> {
    match segment {
        Segment::Map { key } => Some(key),
        _ => None,
    }
}

fn remove(value: &mut Value, path: &[&Segment]) -> bool {
    match (value, path) {
        (Value::Object(map), [Segment::Map { key }]) => map.shift_remove(key).is_some(),
        (Value::Array(items), [Segment::Seq { index }]) if *index < items.len() => {
            items.remove(*index);
            true
        }
        (Value::Object(map), [Segment::Map { key }, rest @ ..]) => {
            map.get_mut(key).is_some_and(|inner| remove(inner, rest))
        }
        (Value::Array(items), [Segment::Seq { index }, rest @ ..]) => {
            items.get_mut(*index).is_some_and(|inner| remove(inner, rest))
        }
        _ => false,
    }
}

/// A list that may also be written as one string with commas.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Names(pub Vec<String>);

impl Names {
    /// Commas inside brackets belong to a glob or a tool's pattern.
    pub fn split(text: &str) -> Self {
        let mut depth = 0_usize;
        let names = text.split(|c| {
            depth = match c {
                '(' | '{' => depth + 1,
                ')' | '}' => depth.saturating_sub(1),
                _ => depth,
            };
            depth == 0 && matches!(c, ',' | '，' | '、' | '\n')
        });
        names.collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn has(&self, name: &str) -> bool {
        self.iter().any(|own| own.eq_ignore_ascii_case(name))
    }

    pub(crate) fn check(&self, source: &Source, key: &str, valid: &[&str]) -> Result<()> {
        match self.iter().find(|name| !valid.contains(&name.to_lowercase().as_str())) {
            Some(name) => Err(source
                .fault(key, format_args!("unknown value `{}` in `{key}`", one_line(name, 80)))
                .hint(suggest(name, valid))),
            None => Ok(()),
        }
    }
}

impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(names: I) -> Self {
        let names = names.into_iter().map(str::trim).filter(|name| !name.is_empty());
        Self(names.map(str::to_owned).collect())
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let word = |item: Value| match item {
            Value::String(word) => Some(word).filter(|word| !word.trim().is_empty()),
            Value::Number(number) => Some(number.to_string()),
            _ => None,
        };
        match Value::deserialize(deserializer)? {
            Value::Null => Some(Self::default()),
            Value::Array(items) => items.into_iter().map(word).collect::<Option<_>>().map(Self),
            Value::String(text) => Some(Self::split(&text)),
            other => word(other).map(|word| Self(vec![word])),
        }
        .ok_or_else(|| serde::de::Error::custom("expected a list of words, or words with commas"))
    }
}
