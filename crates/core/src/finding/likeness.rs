//! Whether two findings are about one problem, by their words. It only proposes: a turn may overrule.

use std::collections::BTreeMap;

/// The cosine from which two texts are taken for one problem; `docs/performance.md` has the measure.
pub const ALIKE: f64 = 0.26;
/// Two reviewers who mean the same thing point at nearly the same line.
pub const NEAR_LINES: u32 = 15;

const GRAMMAR: &str = "a about after all also an and any are as at be because been before being both but by can cannot could did do does doesn don each either for from had has have how if in instead into is isn it its may might more must no not now of on once only or other same should since so some such than that the their them then there these they this those through to under up was were what when where whether which while who will with without won would yet";
/// Words that most review comments could hold, and so say little.
const COMMON: &str = "add allow always behavior behaviour break bug call case cause change check code correct critical data error exist fail failure field file fix function handle high incorrect issue lead line logic make method miss missing need never new pass potential potentially prevent problem proper properly result return risk runtime set test type unexpected use user value wrong";
const COMMON_WEIGHT: f64 = 0.4;
/// `parseToken` shares `token` with much that is not about it.
const PART_WEIGHT: f64 = 0.3;

const FAMILIES: &[(&str, &[&str])] = &[
    ("security", &["secur", "vulnerab", "injection"]),
    ("performance", &["perf", "efficien"]),
    ("accessibility", &["accessib", "a11y"]),
    ("tests", &["test", "coverage"]),
    ("docs", &["doc"]),
    (
        "bug",
        &[
            "bug",
            "correct",
            "logic",
            "error",
            "defect",
            "reliab",
            "concurren",
            "regression",
            "crash",
        ],
    ),
    (
        "quality",
        &["quality", "maintain", "readab", "style", "practice", "convention", "duplic", "naming"],
    ),
];

/// Reviewers word one category in many ways.
pub fn family(category: &str) -> String {
    let category = category.trim().to_lowercase();
    let known = FAMILIES.iter().find(|(_, signs)| signs.iter().any(|sign| category.contains(sign)));
    known.map_or(category, |(name, _)| (*name).to_owned())
}

/// A text as weighted word stems.
#[derive(Debug, Default)]
pub struct Terms(BTreeMap<String, f64>);

impl Terms {
    pub fn of(text: &str) -> Self {
        static COMMON_STEMS: std::sync::LazyLock<Vec<String>> =
            std::sync::LazyLock::new(|| COMMON.split(' ').map(stem).collect());
        let mut terms = Self::default();
        let tokens = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for token in tokens.filter(|token| !token.is_empty()) {
            let parts = parts_of(token);
            if parts.len() > 1 || token.starts_with(|c: char| c.is_ascii_digit()) {
                let weight = if parts.is_empty() { PART_WEIGHT } else { 1.0 };
                terms.put(token.replace('_', "").to_lowercase(), weight);
            }
            let is_grammar = |part: &str| GRAMMAR.split(' ').any(|word| word == part);
            for part in parts.iter().filter(|part| part.len() > 1 && !is_grammar(part)) {
                let stem = stem(part);
                let weight = match parts.len() {
                    _ if COMMON_STEMS.contains(&stem) => COMMON_WEIGHT,
                    1 => 1.0,
                    _ => PART_WEIGHT,
                };
                terms.put(stem.chars().take(6).collect(), weight);
            }
        }
        // Other scripts need no stemmer, and some have no spaces: pairs of letters serve for both.
        for run in text.split(|c: char| c.is_ascii() || !c.is_alphabetic()) {
            let letters: Vec<char> = run.to_lowercase().chars().collect();
            letters.windows(2).for_each(|pair| terms.put(pair.iter().collect(), 0.6));
        }
        terms
    }

    fn put(&mut self, term: String, weight: f64) {
        let known = self.0.entry(term).or_default();
        *known = known.max(weight);
    }

    /// From 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let length =
            |terms: &Self| terms.0.values().map(|weight| weight * weight).sum::<f64>().sqrt();
        let shared: f64 =
            self.0.iter().filter_map(|(term, weight)| Some(weight * other.0.get(term)?)).sum();
        if shared > 0.0 { shared / (length(self) * length(other)) } else { 0.0 }
    }
}

/// `parseHTTPHeader_v2` is `parse`, `http`, `header` and `v`.
fn parts_of(token: &str) -> Vec<String> {
    let (letters, mut parts) = (token.as_bytes(), vec![String::new()]);
    for (at, letter) in letters.iter().enumerate() {
        let is_lower = |at: Option<usize>| {
            at.and_then(|at| letters.get(at)).is_some_and(u8::is_ascii_lowercase)
        };
        let starts_one =
            letter.is_ascii_uppercase() && (is_lower(at.checked_sub(1)) || is_lower(Some(at + 1)));
        if starts_one || !letter.is_ascii_alphabetic() {
            parts.push(String::new());
        }
        if let Some(part) = parts.last_mut().filter(|_| letter.is_ascii_alphabetic()) {
            part.push(char::from(letter.to_ascii_lowercase()));
        }
    }
    parts.retain(|part| !part.is_empty());
    parts
}

fn stem(word: &str) -> String {
    let endings = ["ations", "ation", "ings", "ing", "ies", "ed", "es", "ly", "s", "e", "y"];
    let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
    stems.find(|stem| stem.len() >= 3).unwrap_or(word).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewordings_are_alike_and_neighbours_are_not() {
        let cases = [
            ("getUser is called with an id that may be null", "Null id passed to get_user", true),
            (
                "The loop reads one item past the end of the list",
                "Off by one: looping reads past the list's end",
                true,
            ),
            (
                "Missing error handling when the upload fails",
                "Missing check: the discount can be negative",
                false,
            ),
            ("비밀번호가 로그에 그대로 기록됩니다", "로그에 비밀번호가 노출됩니다", true),
            ("密码被写入日志", "循环中重复查询数据库", false),
        ];
        for (a, b, is_same) in cases {
            assert_eq!(Terms::of(a).likeness(&Terms::of(b)) >= ALIKE, is_same, "{a}");
        }
    }
}
