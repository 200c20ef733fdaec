//! File patterns, as the JavaScript tools write them.

/// A pattern that could take more tries than this is not matched.
const MAX_TRIES: u64 = 1 << 21;
const MAX_BYTES: usize = 4096;
const MAX_NESTING: usize = 10;

/// Whether a pattern matches a path, by the rules of one tool.
pub type Matcher = fn(&str, &str) -> bool;

/// Whether a pattern matches a whole path. A leading `!` negates it.
pub fn matches(pattern: &str, path: &str) -> bool {
    let (negated, pattern) = split_negation(pattern);
    let pattern = pattern.trim_start_matches("./");
    if pattern.len() > MAX_BYTES {
        return false;
    }
    let pattern = groups_as_braces(pattern);
    is_cheap_to_match(&pattern, 1) && fast_glob::glob_match(&pattern, path) != negated
}

/// A pattern with no slash is for the file's name, in any folder.
pub fn matches_name_or_path(pattern: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    matches(pattern, if pattern.contains('/') { path } else { name })
}

/// Whether a pattern matches the path or one of its folders.
pub fn covers(pattern: &str, path: &str) -> bool {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    matches(pattern, path) || folders.any(|folder| matches(pattern.trim_end_matches('/'), folder))
}

/// As in `.gitignore`: a pattern with no inner slash holds at any depth.
pub fn covers_at_any_depth(pattern: &str, path: &str) -> bool {
    if pattern.trim_end_matches('/').contains('/') {
        covers(pattern.trim_start_matches('/'), path)
    } else {
        covers(&format!("**/{pattern}"), path)
    }
}

/// The last pattern that matches decides, and one with `!` takes the path out again.
pub fn last_match(patterns: &[&str], path: &str, matcher: Matcher) -> Option<bool> {
    let mut last_first = patterns.iter().rev().map(|pattern| split_negation(pattern));
    last_first.find(|(_, pattern)| matcher(pattern, path)).map(|(negated, _)| !negated)
}

pub fn listed(patterns: &[&str], path: &str, matcher: Matcher) -> bool {
    last_match(patterns, path, matcher) == Some(true)
}

fn split_negation(pattern: &str) -> (bool, &str) {
    pattern.strip_prefix('!').map_or((false, pattern), |rest| (true, rest))
}

/// Matchers backtrack, so choices in a row multiply. A run of stars counts as `star_tries`.
pub fn is_cheap_to_match(pattern: &str, star_tries: u64) -> bool {
    // For each open brace: the tries before it, and those of its finished alternatives.
    let mut open: Vec<(u64, u64)> = Vec::new();
    let (mut tries, mut previous) = (1, ' ');
    for c in pattern.chars() {
        match (c, open.last_mut()) {
            ('*', _) if previous != '*' => tries *= star_tries,
            ('{', _) => open.push((std::mem::replace(&mut tries, 1), 0)),
            (',', Some((_, finished))) => *finished += std::mem::replace(&mut tries, 1),
            ('}', Some(&mut (before, finished))) => {
                tries = before * (finished + tries);
                open.pop();
            }
            _ => {}
        }
        if tries > MAX_TRIES || open.len() > MAX_NESTING {
            return false;
        }
        previous = c;
    }
    pattern.len() <= MAX_BYTES
}

/// `*.ts?(x)` becomes `*.ts{,x}`. A group that may repeat is taken once.
fn groups_as_braces(pattern: &str) -> String {
    let (mut braced, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('(')
        && let Some((choices, after)) = after.split_once(')')
    {
        braced += &match before.strip_suffix(['?', '*', '@', '+']) {
            Some(start) => {
                let nothing = if before.ends_with(['?', '*']) { "," } else { "" };
                format!("{start}{{{nothing}{}}}", choices.replace('|', ","))
            }
            None => format!("{before}({choices})"),
        };
        rest = after;
    }
    braced + rest
}
