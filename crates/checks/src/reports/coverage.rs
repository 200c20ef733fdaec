//! LCOV and Cobertura. A line has run if any report says so.

use roxmltree::Document;
use tribunal_core::gate::LineCoverage;

pub fn lcov(report: &str, coverage: &mut LineCoverage) {
    let mut file = "";
    for line in report.lines().map(str::trim) {
        file = line.strip_prefix("SF:").unwrap_or(file);
        let mut fields = line.strip_prefix("DA:").into_iter().flat_map(|data| data.split(','));
        enter(coverage, file, fields.next(), fields.next());
    }
}

pub fn cobertura(document: &Document, coverage: &mut LineCoverage) {
    for class in document.descendants().filter(|node| node.has_tag_name("class")) {
        for line in class.descendants().filter(|node| node.has_tag_name("line")) {
            enter(
                coverage,
                class.attribute("filename").unwrap_or_default(),
                line.attribute("number"),
                line.attribute("hits"),
            );
        }
    }
}

fn enter(coverage: &mut LineCoverage, file: &str, number: Option<&str>, hits: Option<&str>) {
    if let (Some(Ok(number)), Some(hits), false) = (number.map(str::parse), hits, file.is_empty()) {
        *coverage
            .entry(file.trim_start_matches("./").to_owned())
            .or_default()
            .entry(number)
            .or_default() |= hits != "0";
    }
}
