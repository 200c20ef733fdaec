//! The language in which agents answer, and a guess of it for text that no model writes.

use crate::words::{Words, opening};

const LANGUAGES: [(&str, &str); 5] =
    [("en", "English"), ("ko", "Korean"), ("ja", "Japanese"), ("zh", "Chinese"), ("es", "Spanish")];
/// Words that neither English nor Spanish's neighbours have in common use.
const SPANISH: &str = "el los las y una del con por para qué cómo hay este esta arregla corrige añade agrega crea revisa planificar actuar evaluar automático";
const ENGLISH: &str = "the and to of is for with in that it this add fix when not don't build make";

/// The code of a prompt's language, if it is one of the five and can be told. It is for the
/// headings of minutes and the `language` field of `route`; a model tells the language itself.
pub fn detect(prompt: &str) -> Option<&'static str> {
    let prose = without_quotations(opening(prompt));
    let words = Words::of(&prose);
    let hits = |list: &str| list.split(' ').map(|word| words.places(word).len()).sum::<usize>();
    let count = |range: std::ops::RangeInclusive<char>| {
        words.text().chars().filter(|c| range.contains(c)).count()
    };
    let (hangul, kana) = (count('\u{ac00}'..='\u{d7af}'), count('\u{3040}'..='\u{30ff}'));
    let han = count('\u{4e00}'..='\u{9fff}');
    let english = hits(ENGLISH);
    if hangul + kana + han > 3 * english {
        // These forms of the mode keywords are not used in simplified Chinese.
        let is_japanese = kana > 0
            || prose.trim_start().starts_with("計画")
            || prose.contains(['実', '価'])
            || prose.trim() == "自動";
        return Some(if hangul > kana + han {
            "ko"
        } else if is_japanese {
            "ja"
        } else {
            "zh"
        });
    }
    match hits(SPANISH) + prose.matches(['ñ', '¿', '¡']).count() + prose.matches("ción").count()
    {
        spanish if spanish > english => Some("es"),
        _ => (english > 0).then_some("en"),
    }
}

/// Code and quoted text say nothing of the language that the person speaks.
fn without_quotations(prompt: &str) -> String {
    let outside = |text: &str, mark| text.split(mark).step_by(2).collect::<Vec<_>>().join(" ");
    outside(&outside(prompt, '`'), '"')
}

fn known(language: &str) -> Option<(&'static str, &'static str)> {
    let given = language.split(['-', '_']).next().unwrap_or(language);
    LANGUAGES
        .into_iter()
        .find(|(code, name)| code.eq_ignore_ascii_case(given) || name.eq_ignore_ascii_case(given))
}

/// Of one of the five, from its code or its English name.
pub fn code(language: &str) -> Option<&'static str> {
    known(language).map(|(code, _)| code)
}

/// For a code or a name from the configuration.
pub fn instruction(language: Option<&str>) -> String {
    let name = language.map(|given| known(given).map_or(given, |(_, name)| name));
    format!(
        "Answer in {}. Code, comments and commit subjects stay in the project's language.",
        name.unwrap_or("the language of the request")
    )
}
