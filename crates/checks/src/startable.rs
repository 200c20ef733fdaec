//! Finding out, before anything is paid for, whether a gate can start in a checkout.

use tribunal_core::gate::{Gate, file_name};
use tribunal_core::text::one_line;
use tribunal_core::{Error, Result};
use tribunal_process::ExitReason;

use crate::GateContext;
use crate::command_line::{commands, quote, script_file, script_of, strs};
use crate::ecosystems::{self, facts};

pub struct Unstartable {
    pub error: Error,
    /// A toolchain is not installed, which no other recipe can change.
    pub lacks_toolchain: bool,
}

/// The obstacle, if there is one. The gate itself is not run.
pub async fn check_startable(gate: &Gate, site: &GateContext<'_>) -> Result<Option<Unstartable>> {
    let obstacle =
        |what: String| Error::usage(format!("the gate `{}` cannot start: {what}", gate.name));
    let (dir, own) = (site.checkout.join(&gate.dir), commands(&gate.command));
    // A later command's file may be made by an earlier one, or by the setup.
    let first_file =
        own.first().and_then(|words| script_file(words)).filter(|_| gate.setup.is_none());
    if let Some(file) = first_file.filter(|file| !dir.join(file).exists()) {
        let error = if site.users_checkout.join(&gate.dir).join(file).exists() {
            obstacle(format!("{file} is not committed"))
                .hint("commit it, add --include-dirty, or name it in .worktreeinclude")
        } else {
            obstacle(format!("there is no {file}")).hint("correct its command")
        };
        return Ok(Some(Unstartable { error, lacks_toolchain: false }));
    }

    let scripts =
        own.iter().filter_map(|words| script_of(words, &dir)).map(|script| commands(&script.line));
    let needs: Vec<Need> =
        [own.clone()].into_iter().chain(scripts).flat_map(|commands| needs_of(&commands)).collect();
    let mut script = format!("sh -n -c {} || exit 1\n", quote(&gate.command));
    for (at, need) in needs.iter().enumerate().take(100) {
        script += &format!("{} >/dev/null 2>&1 || exit {}\n", need.test, at + 10);
    }
    let mut how_to_install = None;
    let error = match site.shell(gate, &script, site.environment(gate)?).await? {
        ExitReason::Stopped | ExitReason::Exited(0) => return Ok(None),
        ExitReason::Exited(code) => {
            match usize::try_from(code - 10).ok().and_then(|at| needs.get(at)) {
                Some(Need { name, .. }) => {
                    let mut programs = facts().flat_map(|facts| facts.programs);
                    how_to_install =
                        programs.find(|(it, _)| *it == file_name(name)).map(|(_, how)| *how);
                    let how = how_to_install.map_or(format!("install {name}"), str::to_owned);
                    obstacle(format!("`{name}` was not found"))
                        .hint(format!("{how}, or give another command with --check"))
                }
                None => obstacle(one_line(&site.output(gate), 300)).hint("correct its command"),
            }
        }
        ExitReason::CannotStart(cause) => obstacle(cause),
        ending => obstacle(format!("its shell {ending}")),
    };
    Ok(Some(Unstartable { error, lacks_toolchain: how_to_install.is_some() }))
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
        let more = ecosystems::ALL.iter().filter_map(|ecosystem| ecosystem.needs(&strs(words)));
        needs.extend(more.filter(|_| at == 0).map(|(name, test)| Need { name, test }));
    }
    needs
}
