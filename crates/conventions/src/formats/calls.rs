//! The few calls whose result is known without running them.

use serde_json::{Map, Value, json};
use tree_sitter::Node;

use super::expressions::{Scope, spread_into};
use super::opaque::Opaque;
use crate::settings::strings;

/// The ends of the names of imported helpers that hand back their arguments.
const WRAPPERS: &[&str] = &[
    "defineConfig",
    "defineConfigWithVueTs",
    "defineFlatConfig",
    "fixupConfigRules",
    "FlatCompat().config",
    "typescript-eslint#config",
];

impl Scope<'_> {
    pub fn call(&mut self, node: Node) -> Option<Value> {
        let callee =
            node.child_by_field_name("function").or(node.child_by_field_name("constructor"))?;
        let mut arguments = self.list(node.child_by_field_name("arguments")?);
        match self.text(callee) {
            "require" | "import" => Some(self.module(node, strings(arguments.first()?).first()?)),
            "require.resolve" | "Object.freeze" => arguments.into_iter().next(),
            "Object.assign" => {
                let mut object = Map::new();
                arguments.into_iter().for_each(|source| spread_into(&mut object, source));
                Some(object.into())
            }
            _ => {
                let function = self.value(callee);
                let name = Opaque::in_place_of(&function).filter(|it| it.is_import)?.code;
                if WRAPPERS.iter().any(|wrapper| name.ends_with(wrapper)) {
                    if arguments.len() == 1 { arguments.pop() } else { Some(arguments.into()) }
                } else if name.ends_with("globalIgnores") {
                    Some(json!({"ignores": arguments.first()?}))
                } else if name.ends_with("FlatCompat().extends") {
                    Some(json!([{"extends": arguments}]))
                } else {
                    Some(self.imported(node, &format!("{name}()")))
                }
            }
        }
    }
}
