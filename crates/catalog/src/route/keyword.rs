//! The mode keyword at the start of a prompt.

use crate::Catalog;
use crate::entries::ModeName;
use crate::words::{fold, is_cjk};

const LONGEST: usize = 24;
const SEPARATORS: [char; 5] = [':', '：', ',', '，', '、'];

/// Endings and particles that make a keyword part of a sentence, as in "when I run it".
const GRAMMAR: &str = "す した しま しな され でき が は の に と も 하면 하니 하는 하다 했 할 되 된 됩 될 은 중에 시에";

/// The mode that a prompt opens with, and the rest of the prompt.
pub fn split_keyword<'p>(catalog: &Catalog, prompt: &'p str) -> (Option<ModeName>, &'p str) {
    let prompt = tribunal_core::text::without_bom(prompt.trim());
    let ends = prompt.char_indices().map(|(at, c)| at + c.len_utf8()).take(LONGEST);
    let starts: Vec<(String, &str)> =
        ends.map(|end| (fold(&prompt[..end]), &prompt[end..])).collect();
    // From the longest, so that a combining accent or a last jamo goes with its letter.
    let rest_after = |word: &str| {
        let word = fold(word);
        starts.iter().rev().find(|(start, _)| *start == word).map(|(_, rest)| *rest)
    };
    for mode in catalog.modes.iter() {
        if mode.not_keywords.iter().any(|word| rest_after(word).is_some()) {
            continue;
        }
        for keyword in mode.keywords.iter() {
            let ends_it = |next: char| {
                let is_jamo = ('\u{1160}'..='\u{11ff}').contains(&next);
                next.is_whitespace()
                    || SEPARATORS.contains(&next)
                    || (!is_jamo && (is_cjk(next) || keyword.ends_with(is_cjk)))
            };
            if let Some(rest) = rest_after(keyword).filter(|rest| {
                rest.chars().next().is_none_or(ends_it)
                    && !GRAMMAR.split(' ').any(|ending| rest.starts_with(ending))
            }) {
                let rest = rest.trim_start();
                let rest = rest.strip_prefix(SEPARATORS).unwrap_or(rest);
                return (Some(mode.mode), rest.trim_start());
            }
        }
    }
    (None, prompt)
}
