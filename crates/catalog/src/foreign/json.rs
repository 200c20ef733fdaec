//! Other tools' JSON, which may have comments.

use serde_json::Value;
use tribunal_conventions::formats;
use tribunal_core::Result;

use crate::keys::Source;

pub fn json(source: &Source) -> Result<Value> {
    let mut value =
        formats::json(source.text).map_err(|fault| source.fault_at(fault.line, fault.message))?;
    let fields =
        value.as_object_mut().ok_or_else(|| source.fault_at(None, "it is not a JSON object"))?;
    fields.shift_remove("$schema");
    Ok(value)
}
