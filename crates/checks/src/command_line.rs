//! As much of a shell command as can be understood without running it.

use std::path::Path;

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

/// The name of the script that a package manager's command runs.
pub fn script_name(words: &[String]) -> Option<&str> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    match words[..] {
        ["npm" | "pnpm" | "yarn" | "bun", "run", name, ..]
        | ["npm" | "pnpm" | "yarn", name @ "test", ..] => Some(name),
        _ => None,
    }
}

/// What `npm test` and its like would run in a folder.
pub fn package_script(words: &[String], dir: &Path) -> Option<String> {
    let name = script_name(words)?;
    let package = std::fs::read_to_string(dir.join("package.json")).ok()?;
    let package: serde_json::Value =
        serde_json::from_str(package.trim_start_matches('\u{feff}')).ok()?;
    package["scripts"][name].as_str().map(str::to_owned)
}

/// The file that a command runs: the program itself, or what an interpreter is given.
pub fn script_file(words: &[String]) -> Option<&str> {
    const INTERPRETERS: &[&str] = &["bash", "node", "perl", "python", "python3", "ruby", "sh"];
    let file = match words {
        [program, ..] if program.contains('/') && !program.starts_with('/') => program,
        [program, file, ..]
            if INTERPRETERS.contains(&program.as_str()) && !file.starts_with(['-', '/']) =>
        {
            file
        }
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
