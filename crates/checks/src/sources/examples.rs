//! Comments whose examples can be run as tests.

use std::ops::Range;

use super::outline::outline;
use super::syntax_of;
use crate::pattern;

/// Each with the name of the item that it documents.
pub fn examples<'a>(path: &str, text: &'a str) -> Vec<(&'a str, Range<usize>)> {
    let syntax = syntax_of(path).filter(|it| !it.example.is_empty() && text.contains(it.example));
    let Some((syntax, outline)) = syntax.and_then(|it| Some((it, outline(it, text, false)?)))
    else {
        return Vec::new();
    };
    let mut blocks = Vec::<(&str, Range<usize>)>::new();
    for (range, within) in outline.comments {
        let mark = |range: &Range<usize>| text[range.clone()].get(..3);
        match blocks.last_mut() {
            Some((_, last))
                if mark(last) == mark(&range) && text[last.end..range.start].trim().is_empty() =>
            {
                last.end = range.end;
            }
            _ => blocks.push((within, range)),
        }
    }
    blocks.retain(|(_, range)| text[range.clone()].contains(syntax.example));
    for (name, range) in
        blocks.iter_mut().filter(|(_, range)| text[range.clone()].starts_with("///"))
    {
        let item = pattern!(r"\b(?:fn|struct|enum|trait|type|mod|macro_rules!) (\w+)")
            .captures(&text[range.end..]);
        *name = item.and_then(|it| it.get(1)).map_or("", |it| it.as_str());
    }
    blocks
}

/// `code` with the other version of each example that both have.
pub fn with_examples_of(path: &str, code: &str, other: &str) -> String {
    let (mut own, mut theirs) = (examples(path, code), examples(path, other));
    own.retain(|(_, own)| {
        let same = theirs.iter().position(|(_, it)| other[it.clone()] == code[own.clone()]);
        same.map(|at| theirs.remove(at)).is_none()
    });
    let mut mixed = code.to_owned();
    for (name, range) in own.into_iter().rev() {
        if let Some(at) = theirs.iter().rposition(|(it, _)| *it == name) {
            mixed.replace_range(range, &other[theirs.remove(at).1]);
        }
    }
    mixed
}
