//! Rendering a page. Every value is escaped; only Markdown and the style sheet come in as HTML.

use std::sync::LazyLock;
use std::time::Duration;

use base64::Engine as _;
use include_dir::{Dir, include_dir};
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior, Value};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;
use sha2::{Digest, Sha256};
use tribunal_core::budget::{Usage, dollars};
use tribunal_core::text::{count, inert, one_line};
use tribunal_core::time::{Timestamp, elapsed};
use tribunal_core::{Context, Result};

use crate::markdown;

static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");
/// It is in each page, so that a page without a token and a saved one look right too.
const STYLE: &str = concat!(
    include_str!("../assets/base.css"),
    include_str!("../assets/parts.css"),
    include_str!("../assets/run.css"),
);

/// A content security policy that allows the style sheet and the icon, and nothing else.
pub fn style_policy() -> &'static str {
    static POLICY: LazyLock<String> = LazyLock::new(|| {
        let hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(STYLE));
        format!(
            "default-src 'none'; style-src 'sha256-{hash}'; img-src data:; base-uri 'none'; form-action 'none'"
        )
    });
    &POLICY
}

/// With no token, the page has no script, no form and no link to another.
pub fn render(name: &str, token: Option<&str>, context: &serde_json::Value) -> Result<String> {
    let mut pages = Environment::new();
    pages.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    pages.set_loader(|name| {
        Ok(TEMPLATES.get_file(name).and_then(|file| file.contents_utf8()).map(str::to_owned))
    });
    pages.set_formatter(|out, state, value| match value.as_str().filter(|_| !value.is_safe()) {
        Some(text) => minijinja::escape_formatter(out, state, &Value::from(inert(text))),
        None => minijinja::escape_formatter(out, state, value),
    });
    pages.add_global("live", token.is_some());
    pages.add_global("policy", style_policy());
    pages.add_global("style", Value::from_safe_string(STYLE.to_owned()));
    let token = token.map(str::to_owned);
    add_filters(&mut pages, token.is_some());
    // The parts of a path; without a token, the anchor of a run's section.
    pages.add_function("url", move |parts: minijinja::value::Rest<Value>| {
        let parts: Vec<String> = parts.iter().map(|part| encoded(&part.to_string())).collect();
        match &token {
            Some(token) => format!("/{}?token={token}", parts.join("/")),
            None => format!("#{}", parts.get(2..).unwrap_or_default().join("-")),
        }
    });
    let page = pages.get_template(name).and_then(|page| page.render(Serde(context)));
    // The fault of an included template is the cause of the outer one's.
    let innermost = |fault: minijinja::Error| {
        std::iter::successors(Some(&fault as &dyn std::error::Error), |it| it.source())
            .last()
            .map(ToString::to_string)
    };
    page.map_err(|fault| innermost(fault).unwrap_or_default()).could_not("draw the page")
}

fn encoded(part: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(part, KEPT).to_string()
}

fn add_filters(pages: &mut Environment, is_live: bool) {
    let usage = |value: Value| serde_json::from_value::<Usage>(json!(value)).unwrap_or_default();
    pages.add_filter("cost", move |value: Value| usage(value).cost_in_words());
    pages.add_filter("dollars", dollars);
    pages.add_filter("counted", |number: usize, noun: &str| count(number, noun));
    pages.add_filter("cut", |text: &str, width: usize| one_line(text, width));
    pages.add_filter("words", |name: &str| name.replace(['_', '-'], " "));
    pages.add_filter("elapsed", |milliseconds: u64| elapsed(Duration::from_millis(milliseconds)));
    pages.add_filter("timestamp", |milliseconds: i64| {
        Timestamp(milliseconds).to_string().replace('Z', &format!(".{:03}Z", milliseconds % 1000))
    });
    pages.add_filter("markdown", |text: &str| Value::from_safe_string(markdown::to_html(text)));
    pages.add_filter("json", |value: Value| format!("{:#}", json!(value)));
    pages.add_filter("ago", move |time: &str| {
        let minutes =
            Timestamp::parse(time).map(|then| Timestamp::now().since(then).as_secs() / 60);
        match minutes.filter(|_| is_live) {
            Some(0) => "just now".to_owned(),
            Some(minutes @ 1..60) => format!("{minutes} min ago"),
            Some(minutes @ 60..1440) => format!("{} h ago", minutes / 60),
            _ => time.chars().take(10).collect(),
        }
    });
}
