//! The tests that stand inside Rust's source files.

use std::collections::BTreeMap;
use std::ops::Range;

use syn::spanned::Spanned;

use crate::mix::spliced;
use crate::pattern;

pub fn with_tests_of(code: &str, tests: &str) -> Option<String> {
    let (own, theirs) = (test_items(code, true), test_items(tests, true));
    // A nested item can go only where one was.
    if own.len() == theirs.len() {
        return spliced(code, own, tests, &theirs);
    }
    spliced(code, test_items(code, false), tests, &test_items(tests, false))
}

/// The items under `#[cfg(test)]` or `#[test]`; with `nested`, those inside other modules too.
fn test_items(file: &str, nested: bool) -> Vec<Range<usize>> {
    // The parser skips a byte order mark, which would shift every position.
    let (mark, source) = file.split_at(file.len() - tribunal_core::text::without_bom(file).len());
    let Some(parsed) = source
        .contains("test")
        .then(|| source.parse().ok().and_then(|tokens| syn::parse2::<syn::File>(tokens).ok()))
        .flatten()
    else {
        return Vec::new();
    };
    let is_test = |range: &Range<usize>| {
        pattern!(
            r"^(?:\s*(?://.*|#\[.*\]))*?\s*#\[(?:cfg\((?:all\()?test\b|(?:\w+::)*(?:test|rstest)\b)"
        )
        .is_match(&source[range.clone()])
    };
    let (mut ranges, mut unseen) = (Vec::new(), Vec::from_iter(parsed.items.iter().rev()));
    while let Some(item) = unseen.pop() {
        let range = item.span().byte_range();
        if is_test(&range) {
            ranges.push(range.start + mark.len()..range.end + mark.len());
        } else if let (true, syn::Item::Mod(syn::ItemMod { content: Some((_, items)), .. })) =
            (nested, item)
        {
            unseen.extend(items.iter().rev());
        }
    }
    ranges
}

/// An item's examples come before it.
pub fn examples<'a>(lines: &[&'a str]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let defined = pattern!(
        r"^(?:(?:pub|pub\(\w+\)|async|const|unsafe) )*(?:fn|struct|enum|trait|type|mod|const|macro_rules!) (\w+)"
    );
    let (mut by_item, mut pending, mut inside) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), false);
    for line in lines.iter().map(|line| line.trim()) {
        if let Some(name) = defined.captures(line).and_then(|found| found.get(1)) {
            by_item.entry(name.as_str()).or_default().append(&mut pending);
        } else if let Some(text) = line.strip_prefix("///").or(line.strip_prefix("//!")) {
            let is_fence = text.trim_start().starts_with("```");
            let owner =
                if line.starts_with("//!") { by_item.entry("").or_default() } else { &mut pending };
            owner.extend((inside && !is_fence).then_some(text));
            inside ^= is_fence;
        }
    }
    by_item
}
