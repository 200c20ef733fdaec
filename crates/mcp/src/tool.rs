//! What every tool is made of.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use futures_util::future::LocalBoxFuture;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tribunal_catalog::Project;
use tribunal_catalog::places::Places;
use tribunal_core::{Error, Result, RunId, schema};
use tribunal_engine::Engine;
use tribunal_web::EditorLink;

/// Where a server works. It keeps nothing that a restart would miss.
pub struct ToolContext {
    pub dir: PathBuf,
    seen: Mutex<HashSet<String>>,
    link: EditorLink,
}

impl ToolContext {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, seen: Mutex::default(), link: EditorLink::default() }
    }

    pub fn engine(&self) -> Result<Engine> {
        Engine::open(Places::find()?, &self.dir)
    }

    pub fn project(&self) -> Result<Project> {
        Project::load(&Places::find()?, &self.dir)
    }

    /// Nothing while none is up.
    pub fn dashboard(&self, run: Option<&RunId>) -> Option<String> {
        self.link.to(&Places::find().ok()?, run)
    }

    /// For what is to happen once.
    pub fn is_new(&self, key: String) -> bool {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner).insert(key)
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    Reads,
    /// It reads from a forge.
    Fetches,
    /// Safe to repeat.
    Records,
    /// It ends or overwrites something.
    Destroys,
    /// It sets agents going, and may lead to a push or a commit.
    Starts,
}

type Handler =
    Box<dyn for<'a> Fn(&'a ToolContext, Value) -> LocalBoxFuture<'a, Result<Value>> + Send + Sync>;

pub struct Tool {
    pub name: &'static str,
    description: &'static str,
    effect: Effect,
    schema: fn() -> Value,
    pub call: Handler,
}

impl Tool {
    pub fn new<A: JsonSchema + DeserializeOwned + 'static>(
        name: &'static str,
        effect: Effect,
        description: &'static str,
        call: impl AsyncFn(&ToolContext, A) -> Result<Value> + Copy + Send + Sync + 'static,
    ) -> Self {
        let read = |arguments: &Value| {
            schema::read(arguments).map_err(|fault| Error::usage(format!("bad arguments: {fault}")))
        };
        Self {
            name,
            description,
            effect,
            schema: schema::of::<A>,
            call: Box::new(move |ctx, arguments| {
                Box::pin(async move { call(ctx, read(&arguments)?).await })
            }),
        }
    }

    /// Hints that are the protocol's defaults are left out.
    pub fn listing(&self) -> Value {
        let annotations = match self.effect {
            Effect::Reads => json!({"readOnlyHint": true, "openWorldHint": false}),
            Effect::Fetches => json!({"readOnlyHint": true}),
            Effect::Records => {
                json!({"destructiveHint": false, "idempotentHint": true, "openWorldHint": false})
            }
            Effect::Destroys => json!({"openWorldHint": false}),
            Effect::Starts => json!({"readOnlyHint": false}),
        };
        let mut schema = (self.schema)();
        schema.as_object_mut().map(|schema| schema.entry("properties").or_insert(json!({})));
        without_nulls(&mut schema);
        json!({"name": self.name, "description": self.description, "inputSchema": schema, "annotations": annotations})
    }
}

/// An optional argument is left out. Some hosts refuse a list of types.
fn without_nulls(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    for (key, value) in fields {
        match (key.as_str(), value.as_array_mut()) {
            ("type", Some(types)) => *value = types.first().cloned().unwrap_or_default(),
            ("enum", Some(values)) => values.retain(|value| !value.is_null()),
            _ => without_nulls(value),
        }
    }
}

#[derive(serde::Deserialize, JsonSchema)]
pub struct Nothing {}
