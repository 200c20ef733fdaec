//! A review's report, in the chosen format.

use tribunal_core::{Error, Result};
use tribunal_engine::Report;

use super::args::Format;
use super::{github, markdown, sarif, text};
use crate::page;

pub fn print(report: &Report, format: Format) -> Result<()> {
    let Some(review) = &report.review_report else {
        return Err(
            Error::usage(format!("run {} is no review", report.run)).hint("leave out --format")
        );
    };
    match format {
        Format::Text => text::page(report, review).print_result(),
        Format::Json => page::print_json(review),
        Format::Markdown
            if let Some(body) = report.forge.as_ref().and_then(|log| log.unposted.as_ref()) =>
        {
            crate::render::text(body).print_result()
        }
        Format::Markdown => markdown::page(report, review).print_result(),
        Format::Sarif => page::print_json(&sarif::log(review)),
        Format::Github => github::annotations(review).print_result(),
    }
}
