//! As much of a shell command as can be understood without running it.

use std::path::Path;

use tribunal_core::gate::file_name;

use crate::ecosystems::{ALL, Script, listing, runners};

pub fn strs(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

/// As a person would type them. Patterns for files stay for the shell to fill in.
pub fn join(words: &[impl AsRef<str>]) -> String {
    let typed = |word: &str| match crate::pattern!(r"^[\w@%+=:,./*-]+$").is_match(word) {
        true => word.to_owned(),
        false => quote(word),
    };
    Vec::from_iter(words.iter().map(|word| typed(word.as_ref()))).join(" ")
}

/// The name of a command's program, and its arguments.
pub fn program<'a>(words: &'a [&'a str]) -> (&'a str, &'a [&'a str]) {
    words.split_first().map_or(("", &[]), |(first, rest)| (file_name(first), rest))
}

pub fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

/// The words of each command in a list, less assignments. It ends where only a shell could tell.
pub fn commands(line: &str) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    for part in
        crate::pattern!(r"&&|\|\||[\n;|]").split(line).filter(|part| !part.trim().is_empty())
    {
        let words =
            shlex::split(part.split(['<', '>']).next().unwrap_or_default()).unwrap_or_default();
        let assignments = words.iter().take_while(|word| word.contains('=')).count();
        let sets_path = words[..assignments].iter().any(|word| word.starts_with("PATH="));
        match words.get(assignments) {
            Some(program)
                if !sets_path && !program.contains(['$', '`', '(', '{', '~', '*', '#']) =>
            {
                commands.push(words[assignments..].to_vec())
            }
            _ => break,
        }
    }
    commands
}

/// The words of the command that appended arguments would reach, if they would reach one.
pub fn last_command(line: &str) -> Option<Vec<String>> {
    let last = crate::pattern!(r"&&|[\n;]").split(line.trim()).last()?;
    let words = shlex::split(last).filter(|_| !last.contains(['|', '<', '>', '&', '#', ')']))?;
    Some(words.into_iter().skip_while(|word| word.contains('=')).collect())
}

/// A command without what only launches it, such as `npx`, `uv run` and `python -m`.
pub fn unwrapped(words: &[String]) -> &[String] {
    // After any other option with a value, the value is taken for the program, and matches none.
    const WITH_A_VALUE: &[&str] =
        &["--extra", "--from", "--group", "--only-group", "--python", "--source", "--with"];
    let is_wrapper = |word: &str| {
        matches!(word, "env" | "exec" | "run" | "x") || listing(|it| it.launchers, word).is_some()
    };
    let mut rest = words;
    while let [first, after @ ..] = rest
        && is_wrapper(first)
        && !runners().any(|runner| runner.is_started_by(&strs(rest)))
    {
        rest = after;
        while let [option, after @ ..] = rest
            && (option.starts_with('-') || option.contains('='))
        {
            rest = if WITH_A_VALUE.contains(&option.as_str()) {
                after.get(1..).unwrap_or(after)
            } else {
                after
            };
        }
    }
    rest
}

/// What `npm test` and its like would run in a folder.
pub fn script_of(words: &[String], dir: &Path) -> Option<Script> {
    ALL.iter().find_map(|ecosystem| ecosystem.script(&strs(words), dir))
}

/// The file that a command runs: the program itself, or what an interpreter is given.
pub fn script_file(words: &[String]) -> Option<&str> {
    let is_interpreter = |program: &str| {
        matches!(program, "bash" | "perl" | "sh")
            || listing(|it| it.interpreters, program).is_some()
    };
    let file = match words {
        [program, ..] if program.contains('/') && !program.starts_with('/') => program,
        [program, file, ..] if is_interpreter(program) && !file.starts_with(['-', '/']) => file,
        _ => return None,
    };
    Some(file.trim_start_matches("./"))
        .filter(|file| !file.contains(['$', '*', '~']) && !file.starts_with(".."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_is_named_only_when_it_is_certain() {
        assert_eq!(
            commands("A=1 make 'my test'>log && b; $C; d"),
            [vec!["make", "my test"], vec!["b"]]
        );
        for unsure in ["$RUNNER x", "(cd a; b)", "PATH=bin tool", "grep 'a;b' c", "A=1"] {
            assert_eq!(commands(unsure).len(), 0, "{unsure}");
        }
        assert_eq!(last_command("tsc && CI=1 jest -i").unwrap(), ["jest", "-i"]);
        assert_eq!(last_command("jest | tee log"), None);
    }
}
