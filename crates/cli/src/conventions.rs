//! `conventions`: the settings of the project's tools, read from the disk.

use std::path::Path;

use tribunal_conventions::{Conventions, pairs};
use tribunal_core::Result;
use tribunal_core::text::one_line;

use crate::output::Output;
use crate::page::{Page, Tone};
use crate::render::plain;

const NAME_WIDTH: usize = 60;
const VALUE_WIDTH: usize = 200;

pub fn show(dir: &Path, file: Option<&Path>, out: Output) -> Result<u8> {
    out.print(&tribunal_engine::conventions(dir, file)?, render)
}

fn render(conventions: &Conventions) -> Page {
    let (mut page, mut absent) = (Page::result(), Vec::new());
    for (tool, settings) in &conventions.tools {
        let Some(settings) = settings else {
            absent.push(*tool);
            continue;
        };
        let sources = conventions.sources.get(tool).map(|names| names.join(", "));
        page.add(Tone::Strong, tool)
            .line(Tone::Quiet, format!("  {}", sources.unwrap_or_default()));
        let row = |(name, value): (String, String)| {
            vec![plain(one_line(&name, NAME_WIDTH)), (Tone::Command, one_line(&value, VALUE_WIDTH))]
        };
        let rows: Vec<_> = pairs(settings).into_iter().map(row).collect();
        if rows.is_empty() {
            page.line(Tone::Quiet, "  no settings");
        }
        page.table("  ", &rows).blank();
    }
    if !absent.is_empty() {
        page.line(Tone::Quiet, format!("No config for {}.", absent.join(", ")));
    }
    for warning in &conventions.warnings {
        page.add(Tone::Caution, "warning: ").line(Tone::Plain, warning);
    }
    page
}
