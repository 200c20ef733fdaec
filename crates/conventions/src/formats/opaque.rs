//! The parts of a script's value that only running it would tell.
//!
//! Each travels inside the JSON value as a string that starts with NUL, and as such a key where it
//! was spread into an object. So a tool warns only of the parts that it needs.

use serde_json::Value;

pub struct Opaque<'a> {
    /// The file and line.
    pub place: &'a str,
    /// The expression, or for an import `package#member.member`.
    pub code: &'a str,
    pub is_import: bool,
}

impl<'a> Opaque<'a> {
    pub fn of(text: &'a str) -> Option<Self> {
        let (kind, rest) = text.strip_prefix('\0')?.split_once('\0')?;
        let (place, code) = rest.split_once('\0')?;
        Some(Self { place, code, is_import: kind == "import" })
    }

    pub fn in_place_of(value: &'a Value) -> Option<Self> {
        Self::of(value.as_str()?)
    }

    pub fn encode(&self) -> String {
        let kind = if self.is_import { "import" } else { "code" };
        format!("\0{kind}\0{}\0{}", self.place, self.code)
    }

    pub fn warning(&self) -> String {
        format!("{}: `{}` cannot be read without running it", self.place, self.code)
    }
}

pub fn without_opaque(value: &Value, left_out: &mut dyn FnMut(Opaque)) -> Option<Value> {
    if let Some(opaque) = Opaque::in_place_of(value) {
        left_out(opaque);
        return None;
    }
    Some(match value {
        Value::Array(items) => {
            items.iter().filter_map(|item| without_opaque(item, left_out)).collect()
        }
        Value::Object(entries) => {
            let known = entries.iter().filter_map(|(key, value)| match Opaque::of(key) {
                Some(spread) => {
                    left_out(spread);
                    None
                }
                None => Some((key.clone(), without_opaque(value, left_out)?)),
            });
            Value::Object(known.collect())
        }
        plain => plain.clone(),
    })
}
