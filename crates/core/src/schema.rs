//! Reply schemas. Each comes from the Rust type that reads the reply, so the two cannot differ.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let mut schema = settings.into_generator().into_root_schema_for::<T>().to_value();
    each_schema(&mut schema, &|node| {
        // Rust's type names and integer widths mean nothing to a model, and validators refuse them.
        for keyword in ["title", "format", "default"] {
            node.remove(keyword);
        }
    });
    schema
}

/// The form that OpenAI's strict mode demands: every property required, the optional ones
/// nullable, and no others allowed.
pub fn strict(schema: &Value) -> Value {
    let mut schema = schema.clone();
    each_schema(&mut schema, &|node| {
        let required = node.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
        let Some(Value::Object(properties)) = node.get_mut("properties") else { return };
        for (name, property) in properties.iter_mut() {
            if !required.contains(&json!(name)) {
                allow_null(property);
            }
        }
        let all = json!(properties.keys().collect::<Vec<_>>());
        node.insert("required".into(), all);
        node.insert("additionalProperties".into(), json!(false));
    });
    schema
}

/// Checks a reply. The error names the field, for the agent to correct.
pub fn read<T: DeserializeOwned>(reply: &Value) -> Result<T, String> {
    if !reply.is_object() {
        return Err("the reply is not a JSON object".to_owned());
    }
    let mut reply = reply.clone();
    drop_nulls(&mut reply);
    serde_path_to_error::deserialize(reply)
        .map_err(|error| crate::text::one_line(error.to_string().trim_start_matches(".: "), 400))
}

/// A weak model that is held to a schema fills it with the schema's own words. That fits, and says nothing.
pub fn refuse_echo(reply: &Value, schema: &Value) -> Result<(), String> {
    const SHORTEST_ECHO: usize = 20;
    match reply {
        Value::String(text)
            if text.len() >= SHORTEST_ECHO
                && schema["description"].as_str() == Some(text.trim()) =>
        {
            let text = crate::text::one_line(text, 60);
            Err(format!("it repeats the schema's words, \"{text}\", in place of an answer"))
        }
        Value::Array(items) => {
            items.iter().try_for_each(|item| refuse_echo(item, &schema["items"]))
        }
        Value::Object(fields) => fields
            .iter()
            .try_for_each(|(name, field)| refuse_echo(field, &schema["properties"][name])),
        _ => Ok(()),
    }
}

/// Of an agent's last message. With two, the wrong one could be a clean review.
pub fn only_object_in(text: &str) -> Option<Value> {
    let mut rest = text;
    loop {
        rest = &rest[rest.find('{')?..];
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        match objects.next()? {
            Ok(object) if object != json!({}) => {
                return (!rest[objects.byte_offset()..].contains('{')).then_some(object);
            }
            // A broken reply may hold whole objects.
            Err(_) if rest[1..].trim_start().starts_with('"') => return None,
            _ => rest = &rest[1..],
        }
    }
}

fn each_schema(schema: &mut Value, change: &impl Fn(&mut serde_json::Map<String, Value>)) {
    let Value::Object(node) = schema else { return };
    change(node);
    if let Some(Value::Object(properties)) = node.get_mut("properties") {
        properties.values_mut().for_each(|property| each_schema(property, change));
    }
    if let Some(items) = node.get_mut("items") {
        each_schema(items, change);
    }
}

fn allow_null(property: &mut Value) {
    if let Some(name @ Value::String(_)) = property.get_mut("type") {
        *name = json!([name, "null"]);
    }
    if let Some(Value::Array(values)) = property.get_mut("enum")
        && !values.contains(&Value::Null)
    {
        values.push(Value::Null);
    }
}

/// Strict mode writes an absent field as null.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::reply::{ChangeKind, ReviewReply};

    #[test]
    fn strict_mode_requires_every_property_and_lets_optional_ones_be_null() {
        let schema = strict(&of::<ReviewReply>());
        assert!(schema["required"].as_array().unwrap().contains(&json!("change")));
        assert_eq!(schema["properties"]["change"]["type"], json!(["string", "null"]));
        assert_eq!(schema["properties"]["status"]["type"], json!("string"));
        let finding = &schema["properties"]["findings"]["items"];
        assert_eq!(finding["additionalProperties"], json!(false));
        assert!(finding["properties"]["title"].is_object(), "a field may share a keyword's name");
    }

    #[test]
    fn every_field_of_every_reply_says_what_it_is_for() {
        use crate::forge::{Diagnosis, PullDraft};
        use crate::reply::*;
        macro_rules! schemas { ($($reply:ty)*) => { [$(of::<$reply>()),*] } }
        let schemas = schemas!(
            Advice Assessment Critique Diagnosis Draft Drift FixReply Notes Opinion PlanGate PullDraft
            Ranking ReviewReply Setup Statement Text Validation crate::meeting::Proposal crate::plan::Plan
        );
        for mut schema in schemas {
            each_schema(&mut schema, &|node| {
                let fields = node.get("properties").and_then(Value::as_object);
                for (name, field) in fields.into_iter().flatten() {
                    assert!(field["description"].is_string(), "`{name}` has no description");
                }
            });
        }
    }

    #[test]
    fn null_reads_as_absent() {
        let reply = json!({"status": "reviewed", "findings": [], "change": null});
        assert_eq!(read::<ReviewReply>(&reply).unwrap().change, ChangeKind::Behaviour);
        let reply = json!({"status": "reviewed", "findings": null});
        assert_eq!(read::<ReviewReply>(&reply).unwrap_err(), "missing field `findings`");
    }

    #[test]
    fn an_error_names_the_field() {
        let reply = json!({"status": "reviewed", "findings": [{"severity": "huge"}]});
        assert!(
            read::<ReviewReply>(&reply).unwrap_err().starts_with("findings[0].severity: unknown")
        );
        assert!(read::<ReviewReply>(&json!(["reviewed", []])).is_err());
    }
}
