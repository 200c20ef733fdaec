//! Colouring code. It only ever cuts a line into pieces, and never changes what it says.

use synoptic::TokOpt;

/// A class, or nothing for plain text; and the text.
pub type Piece = (&'static str, String);

const TAB: &str = "    ";
/// Longer lines are generated or minified, and slow to colour.
const LONGEST_LINE: usize = 400;

/// One side of a hunk.
pub fn lines(path: &str, lines: &[&str]) -> Vec<Vec<Piece>> {
    let lines: Vec<String> =
        lines.iter().map(|line| line.trim_end_matches('\r').replace('\t', TAB)).collect();
    let extension = match path.rsplit_once('.').unwrap_or_default().1 {
        "jsx" | "mjs" | "cjs" => "js",
        "mts" | "cts" => "ts",
        other => other,
    };
    let mut colours = synoptic::from_extension(extension, TAB.len())
        .filter(|_| lines.iter().all(|line| line.len() <= LONGEST_LINE));
    colours.iter_mut().for_each(|colours| colours.run(&lines));
    let piece = |token| match token {
        TokOpt::Some(text, kind) => (class_of(&kind), text),
        TokOpt::None(text) => ("", text),
    };
    let line = |(at, line): (usize, &String)| {
        let pieces = colours
            .as_ref()
            .map(|colours| colours.line(at, line).into_iter().map(piece).collect::<Vec<Piece>>());
        let is_whole =
            |pieces: &Vec<Piece>| pieces.iter().flat_map(|(_, text)| text.chars()).eq(line.chars());
        pieces.filter(is_whole).unwrap_or_else(|| vec![("", line.clone())])
    };
    lines.iter().enumerate().map(line).collect()
}

fn class_of(kind: &str) -> &'static str {
    match kind {
        "comment" | "quote" => "comment",
        "string" | "character" | "link" => "string",
        "keyword" | "kw" | "tag" | "heading" | "header" | "table" => "keyword",
        "digit" | "boolean" => "literal",
        "function" | "struct" | "macro" | "namespace" | "attribute" | "key" => "name",
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn code_is_coloured_by_its_file_name() {
        assert_eq!(
            lines("a.py", &["return 1"]),
            [[("keyword", "return".into()), ("", " ".into()), ("literal", "1".into())]]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 200, ..ProptestConfig::default() })]

        #[test]
        fn no_text_is_lost(
            file in prop::sample::select(vec!["a.py", "a.js", "a.sh", "a.md", "a"]),
            text in prop::collection::vec("[a1 \"'`/*#${}\\\\é한\u{301}😀\u{0}]{0,12}", 0..5),
        ) {
            let text: Vec<&str> = text.iter().map(String::as_str).collect();
            let joined: Vec<String> = lines(file, &text).into_iter().map(|line| line.into_iter().map(|piece| piece.1).collect()).collect();
            prop_assert_eq!(joined, text);
        }
    }
}
