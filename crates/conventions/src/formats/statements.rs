//! A script's top level, from first line to last: its imports, its constants and its export.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::Fault;
use super::expressions::{Import, MAX_DEPTH, Scope, children};
use super::opaque::Opaque;

/// Recovering from errors in a large file can take the parser very long.
const MAX_PARSE_TIME: Duration = Duration::from_secs(5);
/// The name in the scope under which the export is kept.
const EXPORT: &str = "module.exports";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exported {
    /// Without the parts that could not be read; null if that is all of it.
    pub value: Value,
    /// A sentence for each of them, which starts with its line.
    pub unread: Vec<String>,
}

/// The exported value with its opaque parts, and the statements that were passed over.
pub fn evaluate(text: &str, file: Option<&str>, import: Import) -> Result<Exported, Fault> {
    let tree = parse(text)?;
    let mut scope = Scope::new(text, file, import);
    let mut unread = Vec::new();
    for statement in children(tree.root_node()) {
        if scope.statement(statement).is_none() {
            unread.extend(Opaque::in_place_of(&scope.unknown(statement)).map(|it| it.warning()));
        }
        if scope.is_exhausted() {
            return Err(fault_at(statement, "this value is too large or too deeply nested"));
        }
    }
    let missing = || Fault::new(None, "found no `export default` or `module.exports`");
    Ok(Exported { value: scope.names.remove(EXPORT).ok_or_else(missing)?, unread })
}

fn parse(text: &str) -> Result<Tree, Fault> {
    let mut parser = Parser::new();
    let language = tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into();
    parser.set_language(&language).map_err(|error| Fault::new(None, error))?;
    let start = Instant::now();
    let mut in_time = |_: &ParseState| match start.elapsed() < MAX_PARSE_TIME {
        true => ControlFlow::Continue(()),
        false => ControlFlow::Break(()),
    };
    let options = ParseOptions::new().progress_callback(&mut in_time);
    let mut rest = |offset, _| text.as_bytes().get(offset..).unwrap_or_default();
    let tree = parser.parse_with_options(&mut rest, None, Some(options));
    let tree = tree.ok_or_else(|| Fault::new(None, "took too long to parse"))?;
    let mut node = tree.root_node();
    if !node.has_error() {
        return Ok(tree);
    }
    while let Some(faulty) = node.children(&mut node.walk()).find(Node::has_error) {
        node = faulty;
    }
    Err(fault_at(node, "syntax error"))
}

fn fault_at(node: Node, message: &str) -> Fault {
    Fault::new(Some(node.start_position().row + 1), message)
}

impl Scope<'_> {
    /// Nothing for a statement whose effect is unknown.
    fn statement(&mut self, node: Node) -> Option<()> {
        match node.kind() {
            "import_statement" => self.import_statement(node),
            "export_statement" => self.export_statement(node),
            "lexical_declaration" | "variable_declaration" => {
                for declarator in children(node) {
                    if let Some(value) = declarator.child_by_field_name("value") {
                        let value = self.value(value);
                        self.bind(declarator.child_by_field_name("name")?, value);
                    }
                }
                Some(())
            }
            "expression_statement" => {
                let expression = *children(node).first()?;
                match expression.kind() {
                    "assignment_expression" => self.assign(expression),
                    kind => (kind == "string").then_some(()),
                }
            }
            "empty_statement" | "hash_bang_line" => Some(()),
            kind => kind.ends_with("_declaration").then_some(()),
        }
    }

    fn import_statement(&mut self, node: Node) -> Option<()> {
        let clause = *children(node).first()?;
        let source = node.child_by_field_name("source").or(clause.child_by_field_name("source"))?;
        let name = self.string(source)?;
        let module = self.module(node, &name);
        for part in children(clause) {
            let is_namespace = part.kind() == "namespace_import";
            let pattern = if is_namespace { *children(part).first()? } else { part };
            let value = self.copy(&module);
            self.bind(pattern, value);
        }
        Some(())
    }

    fn export_statement(&mut self, node: Node) -> Option<()> {
        let is_default = node.children(&mut node.walk()).any(|word| word.kind() == "default");
        if let Some(declaration) = node.child_by_field_name("declaration").filter(|_| !is_default) {
            return self.statement(declaration);
        }
        let exported = *children(node).first()?;
        let value = if exported.kind() == "export_clause" {
            let is_default = |specifier: &Node| self.text(*specifier).ends_with("default");
            let Some(specifier) = children(exported).into_iter().find(is_default) else {
                return Some(());
            };
            let name = specifier.child_by_field_name("name")?;
            match node.child_by_field_name("source").and_then(|source| self.string(source)) {
                Some(source) => {
                    let module = self.module(node, &source);
                    self.member(name, module, self.text(name))
                }
                None => self.value(name),
            }
        } else if node.child_by_field_name("source").is_some() {
            return None;
        } else {
            self.value(exported)
        };
        self.names.insert(EXPORT.to_owned(), value);
        Some(())
    }

    /// Gives a value to a name, or its members to the names in `{ a, b: c }` or `{ a as b }`.
    fn bind(&mut self, pattern: Node, value: Value) {
        if pattern.kind() == "identifier" {
            self.names.insert(self.text(pattern).to_owned(), value);
        } else if matches!(pattern.kind(), "object_pattern" | "named_imports") {
            for part in children(pattern) {
                let words = children(part);
                let (key, name) = (words.first().unwrap_or(&part), words.last().unwrap_or(&part));
                let name = if part.kind() == "object_assignment_pattern" { key } else { name };
                let whole = self.copy(&value);
                let member = self.member(part, whole, self.text(*key));
                self.names.insert(self.text(*name).to_owned(), member);
            }
        }
    }

    /// `name = …`, `name.key = …`, and the same for `module.exports`.
    fn assign(&mut self, node: Node) -> Option<()> {
        let (mut left, mut keys) = (node.child_by_field_name("left")?, Vec::new());
        while left.kind() != "identifier" && self.text(left) != EXPORT {
            keys.push(self.accessed_key(left).filter(|_| keys.len() < MAX_DEPTH)?);
            left = left.child_by_field_name("object")?;
        }
        let name = Some(self.text(left)).filter(|name| *name != "exports").unwrap_or(EXPORT);
        if name == EXPORT && keys == ["default"] {
            keys.clear();
        }
        let right = node.child_by_field_name("right")?;
        let value = self.value(right);
        // Values are copies here, so a change to a shared object would reach only one of its names.
        let is_shared = !keys.is_empty() && self.copied.contains(name);
        if name == EXPORT || keys.is_empty() {
            self.names.entry(name.to_owned()).or_insert(json!({}));
        }
        let mut place = self.names.get_mut(name)?;
        for key in keys.into_iter().rev() {
            place = place.as_object_mut()?.entry(key).or_insert(Value::Null);
        }
        *place = value;
        (!is_shared).then_some(())
    }
}
