//! Prompt templates. A missing variable is an error, never an empty string.

use minijinja::{Environment, UndefinedBehavior};
use tribunal_core::{Context, Result};

const TEMPLATES: &[(&str, &str)] = &[
    ("again", include_str!("../prompts/again.md")),
    ("fix", include_str!("../prompts/fix.md")),
    ("gates", include_str!("../prompts/gates.md")),
    ("implement", include_str!("../prompts/implement.md")),
    ("review", include_str!("../prompts/review.md")),
    ("setbacks", include_str!("../prompts/setbacks.md")),
];

pub fn render(name: &str, input: &serde_json::Value) -> Result<String> {
    let render = || {
        let mut templates = Environment::new();
        templates.set_undefined_behavior(UndefinedBehavior::Strict);
        templates.set_syntax(
            minijinja::syntax::SyntaxConfig::builder()
                .trim_blocks(true)
                .keep_trailing_newline(true)
                .build()?,
        );
        templates.add_filter("fenced", fenced);
        TEMPLATES.iter().try_for_each(|(name, source)| templates.add_template(name, source))?;
        templates.get_template(name)?.render(minijinja::value::Serde(input))
    };
    Ok(render().could_not(format_args!("render the prompt `{name}`"))?.trim_end().to_owned())
}

/// A fence longer than any inside the text, so that the text cannot end it.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}\n{}\n{fence}", text.trim_end_matches('\n'))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_missing_variable_is_an_error() {
        assert!(render("implement", &json!({"request": "x"})).is_err());
    }

    #[test]
    fn a_request_stays_text() {
        let request = "```\n{{ 1 + 1 }} <b>\n```";
        let input = json!({"request": request, "subfolder": "", "gates": [], "recent_subjects": [], "setbacks": []});
        assert_eq!(
            render("implement", &input).unwrap(),
            format!("Carry out this request.\n\n````\n{request}\n````")
        );
    }
}
