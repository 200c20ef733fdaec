//! The value of an expression, as far as it is written out.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};
use tree_sitter::Node;
use tribunal_core::MIB;
use tribunal_core::text::one_line;

use super::opaque::Opaque;

pub const MAX_DEPTH: usize = 64;
/// Constants that use each other twice over grow exponentially, so every copy counts towards this.
const MAX_COPIED_BYTES: usize = 16 * MIB;
const CODE_WIDTH: usize = 60;

/// Gives the export of another module, if it can be read.
pub type Import<'a> = &'a mut dyn FnMut(&str) -> Option<Value>;

pub struct Scope<'a> {
    source: &'a str,
    file: Option<&'a str>,
    import: Import<'a>,
    pub names: HashMap<String, Value>,
    /// The names whose values were used.
    pub copied: HashSet<&'a str>,
    depth: usize,
    /// Nothing once a limit was passed.
    bytes_left: Option<usize>,
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

impl<'a> Scope<'a> {
    pub fn new(source: &'a str, file: Option<&'a str>, import: Import<'a>) -> Self {
        let (names, copied) = Default::default();
        Self { source, file, import, names, copied, depth: 0, bytes_left: Some(MAX_COPIED_BYTES) }
    }

    pub fn is_exhausted(&self) -> bool {
        self.bytes_left.is_none()
    }

    pub fn text(&self, node: Node) -> &'a str {
        self.source.get(node.byte_range()).unwrap_or_default()
    }

    pub fn value(&mut self, node: Node) -> Value {
        if self.depth == MAX_DEPTH || self.is_exhausted() {
            self.bytes_left = None;
            return Value::Null;
        }
        self.depth += 1;
        let value = self.written_out(node).unwrap_or_else(|| self.unknown(node));
        self.depth -= 1;
        value
    }

    pub fn string(&mut self, node: Node) -> Option<String> {
        let value = self.value(node);
        value.as_str().filter(|text| Opaque::of(text).is_none()).map(str::to_owned)
    }

    fn written_out(&mut self, node: Node) -> Option<Value> {
        let text = self.text(node);
        match node.kind() {
            "string" | "true" | "false" | "null" => super::json(text).ok(),
            "number" | "unary_expression" => {
                super::json(&text.replace('_', "")).ok().filter(Value::is_number)
            }
            "undefined" => Some(Value::Null),
            "template_string" if !text.contains("${") && !text.contains('\\') => {
                Some(text.trim_matches('`').into())
            }
            "identifier" | "shorthand_property_identifier" => {
                self.copied.insert(text);
                copy_within_limit(self.names.get(text)?, &mut self.bytes_left)
            }
            "parenthesized_expression" | "type_assertion" | "await_expression" => {
                Some(self.value(*children(node).last()?))
            }
            "as_expression" | "satisfies_expression" | "non_null_expression" => {
                Some(self.value(*children(node).first()?))
            }
            "array" => Some(self.list(node).into()),
            "object" => Some(self.object(node).into()),
            "member_expression" | "subscript_expression" => {
                let key = self.accessed_key(node)?;
                let whole = self.value(node.child_by_field_name("object")?);
                Some(self.member(node, whole, &key))
            }
            "call_expression" | "new_expression" => self.call(node),
            _ => None,
        }
    }

    /// The items of an array, or the arguments of a call.
    pub fn list(&mut self, node: Node) -> Vec<Value> {
        let mut items = Vec::new();
        for child in children(node) {
            match self.spread(child) {
                Some(Value::Array(spread)) => items.extend(spread),
                Some(other) => items.push(other),
                None => items.push(self.value(child)),
            }
        }
        items
    }

    fn object(&mut self, node: Node) -> Map<String, Value> {
        let mut object = Map::new();
        for child in children(node) {
            match self.entry(child) {
                Some((key, value)) => _ = object.insert(key, value),
                None => {
                    let spread = self.spread(child).unwrap_or_else(|| self.unknown(child));
                    spread_into(&mut object, spread);
                }
            }
        }
        object
    }

    fn spread(&mut self, node: Node) -> Option<Value> {
        let inner = (node.kind() == "spread_element").then(|| children(node).pop())??;
        Some(self.value(inner))
    }

    fn entry(&mut self, node: Node) -> Option<(String, Value)> {
        if node.kind() == "shorthand_property_identifier" {
            return Some((self.text(node).to_owned(), self.value(node)));
        }
        let key = node.child_by_field_name("key")?;
        let key = match key.kind() {
            "string" => self.string(key)?,
            "computed_property_name" => self.string(*children(key).first()?)?,
            _ => self.text(key).to_owned(),
        };
        Some((key, self.value(node.child_by_field_name("value")?)))
    }

    /// The `b` of `a.b` or `a["b"]`.
    pub fn accessed_key(&mut self, node: Node) -> Option<String> {
        match node.child_by_field_name("property") {
            Some(property) => Some(self.text(property).to_owned()),
            None => self.string(node.child_by_field_name("index")?),
        }
    }

    pub fn member(&self, node: Node, mut whole: Value, key: &str) -> Value {
        if let Some(member) = whole.get_mut(key) {
            return member.take();
        }
        match Opaque::in_place_of(&whole).filter(|whole| whole.is_import) {
            // A module stands for its default export.
            _ if key == "default" => whole,
            Some(Opaque { code, .. }) => {
                let joint = if code.contains(['#', '(']) { '.' } else { '#' };
                self.imported(node, &format!("{code}{joint}{key}"))
            }
            None => self.unknown(node),
        }
    }

    pub fn module(&mut self, node: Node, name: &str) -> Value {
        match (self.import)(name) {
            Some(export) => self.copy(&export),
            None => self.imported(node, name),
        }
    }

    pub fn copy(&mut self, value: &Value) -> Value {
        copy_within_limit(value, &mut self.bytes_left).unwrap_or_default()
    }

    pub fn imported(&self, node: Node, name: &str) -> Value {
        self.opaque(node, name, true)
    }

    pub fn unknown(&self, node: Node) -> Value {
        self.opaque(node, &one_line(self.text(node), CODE_WIDTH), false)
    }

    fn opaque(&self, node: Node, code: &str, is_import: bool) -> Value {
        let line = node.start_position().row + 1;
        let place = self.file.map_or(format!("line {line}"), |file| format!("{file}:{line}"));
        Opaque { place: &place, code, is_import }.encode().into()
    }
}

pub fn spread_into(object: &mut Map<String, Value>, spread: Value) {
    match spread {
        Value::Object(entries) => object.extend(entries),
        Value::String(text) if Opaque::of(&text).is_some() => _ = object.insert(text, Value::Null),
        _ => {}
    }
}

fn copy_within_limit(value: &Value, bytes_left: &mut Option<usize>) -> Option<Value> {
    *bytes_left = bytes_left.and_then(|left| left.checked_sub(bytes(value, MAX_DEPTH)?));
    bytes_left.map(|_| value.clone())
}

/// Nothing if the value is nested too deeply.
fn bytes(value: &Value, depth_left: usize) -> Option<usize> {
    let below = depth_left.checked_sub(1)?;
    let inside: Option<usize> = match value {
        Value::String(text) => Some(text.len()),
        Value::Array(items) => items.iter().map(|item| bytes(item, below)).sum(),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| Some(key.len() + bytes(value, below)?)).sum()
        }
        _ => Some(0),
    };
    Some(size_of::<Value>() + inside?)
}
