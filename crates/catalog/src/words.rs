//! Finding words in a prompt, whatever their case, accents or script.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

/// A long request says what it is about early on; the rest tends to be logs.
const READ_BYTES: usize = 16 * 1024;

pub fn opening(prompt: &str) -> &str {
    &prompt[..prompt.floor_char_boundary(READ_BYTES)]
}

/// Lower case, with no Latin accents or full-width forms, and with spaces for `-` and `_`.
pub fn fold(text: &str) -> String {
    let plain = |c: char| match c {
        '-' | '_' | '\t' => ' ',
        '’' => '\'',
        c => c,
    };
    if text.is_ascii() {
        return text.chars().map(|c| plain(c.to_ascii_lowercase())).collect();
    }
    let unaccented = text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c));
    unaccented.flat_map(char::to_lowercase).map(plain).nfc().collect()
}

/// Whether a character is of a script that joins words without spaces or endings between them.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{1100}'..='\u{11ff}' | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff66}'..='\u{ff9f}')
}

/// Whether two characters are parts of one word.
pub fn joins(a: Option<char>, b: Option<char>) -> bool {
    [a, b].into_iter().all(|c| c.is_some_and(|c| c.is_alphanumeric() && !is_cjk(c)))
}

/// A prompt, ready to be searched.
pub struct Words(String);

impl Words {
    pub fn of(prompt: &str) -> Self {
        Self(fold(opening(prompt)))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn blank(&mut self, place: Range<usize>) {
        self.0.replace_range(place.clone(), &" ".repeat(place.len()));
    }

    /// Where a term stands as a whole word, or its plural. A last `*` allows any ending.
    pub fn places(&self, term: &str) -> Vec<Range<usize>> {
        let stem = term.trim_end_matches('*');
        if stem.starts_with(is_cjk) && self.0.is_ascii() {
            return Vec::new();
        }
        let (text, is_open, stem) = (&self.0, stem.len() < term.len(), fold(stem));
        if !text.contains(&stem) {
            return Vec::new();
        }
        let (first, last) = (stem.chars().next(), stem.chars().next_back());
        let ends = |rest: &str| !joins(last, rest.chars().next());
        let stands = |place: &Range<usize>| {
            let rest = &text[place.end..];
            let is_plural = |ending| stem.len() > 2 && rest.strip_prefix(ending).is_some_and(ends);
            !joins(text[..place.start].chars().next_back(), first)
                && (is_open || ends(rest) || is_plural("s") || is_plural("es"))
        };
        let places = text.match_indices(&stem).map(|(at, _)| at..at + stem.len());
        places.filter(|place| !place.is_empty() && stands(place)).collect()
    }

    /// Not where the prompt says to leave it alone.
    pub fn has(&self, term: &str) -> bool {
        let is_refused = |place: &Range<usize>| {
            let before = self.0[..place.start].trim_end();
            let before = ["the", "use", "using", "touch"]
                .iter()
                .fold(before, |text, word| text.strip_suffix(word).unwrap_or(text).trim_end());
            ["do not", "don't", "never", "without"].iter().any(|refusal| before.ends_with(refusal))
        };
        !self.places(term).iter().all(is_refused)
    }

    pub fn matching<'a>(&self, terms: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
        terms.into_iter().filter(|term| self.has(term)).collect()
    }
}

/// What looks like the name of a file or a folder.
pub fn paths_in(prompt: &str) -> Vec<String> {
    let is_part = |c: char| (c.is_alphanumeric() && !is_cjk(c)) || "._-/@+[]".contains(c);
    let words = opening(prompt).split_whitespace().filter(|word| !word.contains("://"));
    let mut paths: Vec<String> = Vec::new();
    for word in words.flat_map(|word| word.split(|c| !is_part(c))) {
        let word = word.trim_end_matches('.').trim_start_matches('@').trim_start_matches("./");
        let extension = word.rsplit_once('.').map_or("", |(_, extension)| extension);
        let is_path = extension.starts_with(char::is_alphabetic) || word.contains('/');
        if is_path && word.len() > 3 && paths.len() < 100 && !paths.iter().any(|seen| seen == word)
        {
            paths.push(word.to_owned());
        }
    }
    paths
}
