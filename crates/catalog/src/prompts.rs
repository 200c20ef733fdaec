//! Prompt templates. A missing variable is an error, never an empty string.

use std::path::Path;

use include_dir::{Dir, include_dir};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};
use tribunal_core::{Context, MIB, Result};

use crate::config::Config;
use crate::keys::Source;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/prompts");

fn environment() -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_syntax(
        minijinja::syntax::SyntaxConfig::builder()
            .trim_blocks(true)
            .keep_trailing_newline(true)
            .build()?,
    );
    templates.add_filter("fenced", fenced);
    templates.add_filter("json", |value: minijinja::Value| json!(value).to_string());
    Ok(templates)
}

pub fn render(name: &str, input: &Value) -> Result<String> {
    let render = || {
        let mut templates = environment()?;
        templates.set_loader(|name| {
            let file = TEMPLATES.get_file(format!("{name}.md"));
            Ok(file.and_then(|file| file.contents_utf8()).map(str::to_owned))
        });
        templates.get_template(name)?.render(Serde(input))
    };
    Ok(render().could_not(format_args!("render the prompt `{name}`"))?.trim_end().to_owned())
}

pub(crate) fn role_variables(root: &Path, config: &Config) -> Value {
    let limits = config.limits();
    let project = root.file_name().unwrap_or_default().to_string_lossy();
    json!({"project": project, "retries": limits.retries, "max_iterations": limits.max_iterations})
}

/// A role's prompt is a template too, and may come from a cloned repository.
pub(crate) fn render_role(body: &str, variables: &Value, source: &Source) -> Result<String> {
    if !body.contains("{{") && !body.contains("{%") {
        return Ok(body.to_owned());
    }
    let mut text = BoundedBuffer(Vec::new());
    let mut render = || {
        let mut templates = environment()?;
        templates.set_fuel(Some(20_000));
        templates.template_from_str(body)?.render_captured_to(Serde(variables), &mut text).map(drop)
    };
    render().map_err(|error: minijinja::Error| {
        let above = source.text.trim_end().lines().count().saturating_sub(body.lines().count());
        let expression = error.range().and_then(|range| body.get(range)).map_or(String::new(), |text| format!(" `{}`", tribunal_core::text::one_line(text, 60)));
        source.fault_at(error.line().map(|line| above + line), format_args!("{}{expression}", error.kind())).hint(
            "a prompt can use project, retries and max_iterations; put other braces between {% raw %} and {% endraw %}",
        )
    })?;
    Ok(String::from_utf8_lossy(&text.0).trim_end().to_owned())
}

struct BoundedBuffer(Vec<u8>);

impl std::io::Write for BoundedBuffer {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        if self.0.len() + bytes.len() > MIB {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

/// A fence longer than any inside the text, so that the text cannot end it.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_variable_is_an_error() {
        assert!(render("implement", &json!({"request": "x"})).is_err());
    }

    #[test]
    fn a_request_stays_text() {
        let request = "```\n{{ 1 + 1 }} <b>\n```";
        let input = json!({"request": request, "subfolder": "", "checks": [], "retry_feedback": [], "approach": "", "task": {}, "conventions": [], "skills": [], "assets": []});
        assert_eq!(
            render("implement", &input).unwrap(),
            format!("Carry out this request.\n\n````\n{request}\n````")
        );
    }
}
