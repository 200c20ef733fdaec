//! Finding out, before anything is paid for, whether a gate can start in a checkout.

use std::path::Path;

use tribunal_core::gate::Gate;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_process::Ending;

use crate::Site;
use crate::toolchains::how_to_install;

/// An obstacle is the inner error. The gate itself is not run.
pub async fn check_startable(
    gate: &Gate,
    users_checkout: &Path,
    site: &Site<'_>,
) -> Result<Result<(), Error>> {
    let obstacle =
        |what: String| Error::usage(format!("the gate `{}` cannot start: {what}", gate.name));
    let words = first_command(&gate.command);
    let only_the_user_has = |word: &&String| {
        let exists = |checkout: &Path| checkout.join(&gate.dir).join(word).is_file();
        !word.starts_with("..") && exists(users_checkout) && !exists(site.checkout)
    };
    // The program, or the script that an interpreter is given.
    if let Some(file) = words.iter().take(2).find(only_the_user_has) {
        return Ok(Err(obstacle(format!("{file} is not committed"))
            .hint("commit it, add --include-dirty, or name it in .worktreeinclude")));
    }

    let mut needs = needs_of(&words);
    if let Some(script) = package_script(&words, &site.checkout.join(&gate.dir)) {
        needs.extend(needs_of(&first_command(&script)));
    }
    let mut script =
        format!("sh -n -c {} || exit 1\nPATH=node_modules/.bin:$PATH\n", quote(&gate.command));
    for (at, need) in needs.iter().enumerate() {
        script += &format!("{} >/dev/null 2>&1 || exit {}\n", need.test, at + 10);
    }
    Ok(match site.shell(gate, &script).await? {
        None | Some(Ending::Exited(0)) => Ok(()),
        Some(Ending::Exited(code)) => {
            Err(match usize::try_from(code - 10).ok().and_then(|at| needs.get(at)) {
                Some(need) => obstacle(format!("`{}` was not found", need.name))
                    .hint(how_to_install(&need.name)),
                None => obstacle(one_line(&site.output(), 300)).hint("correct its command"),
            })
        }
        Some(Ending::CannotStart(cause)) => Err(obstacle(cause)),
        Some(ending) => Err(obstacle(format!("its shell {ending}"))),
    })
}

struct Need {
    name: String,
    /// A command that succeeds if it is there.
    test: String,
}

fn needs_of(words: &[String]) -> Vec<Need> {
    let Some(program) = words.first() else { return Vec::new() };
    let mut needs =
        vec![Need { name: program.clone(), test: format!("command -v {}", quote(program)) }];
    if let [_, flag, module, ..] = words
        && flag == "-m"
        && program.contains("python")
    {
        let find =
            "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1].split('.')[0]))";
        needs.push(Need {
            name: module.clone(),
            test: format!("{} -c {} {}", quote(program), quote(find), quote(module)),
        });
    }
    needs
}

/// The words of the first command, less its assignments; none if only a shell could tell.
fn first_command(command: &str) -> Vec<String> {
    let first =
        command.trim_start().split(['\n', ';', '&', '|', '<', '>']).next().unwrap_or_default();
    let words = shlex::split(first).unwrap_or_default();
    let assignments = words.iter().take_while(|word| word.contains('=')).count();
    let sets_path = words[..assignments].iter().any(|word| word.starts_with("PATH="));
    match words.get(assignments) {
        Some(program) if !sets_path && !program.contains(['$', '`', '(', '{', '~', '*']) => {
            words[assignments..].to_vec()
        }
        _ => Vec::new(),
    }
}

/// What `npm test` or `npm run NAME` would run.
fn package_script(words: &[String], dir: &Path) -> Option<String> {
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let (["npm", "run", name, ..] | ["npm", name @ "test", ..]) = words[..] else { return None };
    let package: serde_json::Value =
        serde_json::from_slice(&std::fs::read(dir.join("package.json")).ok()?).ok()?;
    package["scripts"][name].as_str().map(str::to_owned)
}

pub(crate) fn quote(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_program_is_named_only_when_it_is_certain() {
        assert_eq!(first_command("A=1 make 'my test'>log && b"), ["make", "my test"]);
        for unsure in ["$RUNNER x", "(cd a; b)", "PATH=bin tool", "grep 'a;b' c", "A=1"] {
            assert_eq!(first_command(unsure), [""; 0], "{unsure}");
        }
    }
}
