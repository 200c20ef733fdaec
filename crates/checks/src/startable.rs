//! Finding out, before anything is paid for, whether a gate can start in a checkout.

use tribunal_core::gate::Gate;
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_process::Ending;

use crate::Site;
use crate::command_line::{commands, package_script, quote, script_file};
use crate::toolchains::how_to_install;

/// The obstacle, if there is one. The gate itself is not run.
pub async fn check_startable(gate: &Gate, site: &Site<'_>) -> Result<Option<Error>> {
    let obstacle =
        |what: String| Error::usage(format!("the gate `{}` cannot start: {what}", gate.name));
    let (dir, own) = (site.checkout.join(&gate.dir), commands(&gate.command));
    // A later command's file may be made by an earlier one, or by the setup.
    let first_file =
        own.first().and_then(|words| script_file(words)).filter(|_| gate.setup.is_none());
    if let Some(file) = first_file.filter(|file| !dir.join(file).exists()) {
        return Ok(Some(if site.users_checkout.join(&gate.dir).join(file).exists() {
            obstacle(format!("{file} is not committed"))
                .hint("commit it, add --include-dirty, or name it in .worktreeinclude")
        } else {
            obstacle(format!("there is no {file}")).hint("correct its command")
        }));
    }

    let scripts =
        own.iter().filter_map(|words| package_script(words, &dir)).map(|script| commands(&script));
    let needs: Vec<Need> =
        [own.clone()].into_iter().chain(scripts).flat_map(|commands| needs_of(&commands)).collect();
    let mut script =
        format!("sh -n -c {} || exit 1\nPATH=node_modules/.bin:$PATH\n", quote(&gate.command));
    for (at, need) in needs.iter().enumerate().take(100) {
        script += &format!("{} >/dev/null 2>&1 || exit {}\n", need.test, at + 10);
    }
    Ok(match site.shell(gate, &script, &[]).await? {
        Ending::Stopped | Ending::Exited(0) => None,
        Ending::Exited(code) => {
            Some(match usize::try_from(code - 10).ok().and_then(|at| needs.get(at)) {
                Some(need) => obstacle(format!("`{}` was not found", need.name))
                    .hint(how_to_install(&need.name)),
                None => obstacle(one_line(&site.output(gate), 300)).hint("correct its command"),
            })
        }
        Ending::CannotStart(cause) => Some(obstacle(cause)),
        ending => Some(obstacle(format!("its shell {ending}"))),
    })
}

struct Need {
    name: String,
    /// A command that succeeds if it is there.
    test: String,
}

fn needs_of(commands: &[Vec<String>]) -> Vec<Need> {
    // After these, a program may be there that is not now, or may not be needed.
    const CHANGE_THINGS: &[&str] = &[
        ".", "case", "command", "eval", "export", "for", "if", "source", "until", "which", "while",
    ];
    let mut needs = Vec::new();
    for (at, words) in commands
        .iter()
        .enumerate()
        .take_while(|(_, words)| !CHANGE_THINGS.contains(&words[0].as_str()))
    {
        let program = quote(&words[0]);
        if at > 0 && words[0].contains('/') {
            continue;
        }
        needs.push(Need { name: words[0].clone(), test: format!("command -v {program}") });
        match &words[1..] {
            [flag, module, ..] if flag == "-m" && program.contains("python") && at == 0 => {
                let find = quote(
                    "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1].split('.')[0]))",
                );
                needs.push(Need {
                    name: module.clone(),
                    test: format!("{program} -c {find} {}", quote(module)),
                });
            }
            [tool, ..]
                if program == "cargo" && matches!(tool.as_str(), "clippy" | "fmt" | "nextest") =>
            {
                needs.push(Need {
                    name: format!("cargo {tool}"),
                    test: format!("cargo {tool} --version"),
                });
            }
            _ => {}
        }
    }
    needs
}
