//! `completions`: what a shell and `man` need to know of the command line.

use std::path::PathBuf;

use clap::Args;
use clap_complete::Shell;
use tribunal_core::{Context, Result};

use crate::{exit, page};

#[derive(Args)]
pub struct CompletionsArgs {
    /// The shell whose script to print
    #[arg(required_unless_present = "man")]
    shell: Option<Shell>,
    /// Write the man pages into this folder instead
    #[arg(long, value_name = "FOLDER", conflicts_with = "shell")]
    man: Option<PathBuf>,
}

pub fn write(args: &CompletionsArgs, all: &clap::Command) -> Result<u8> {
    // The generators offer hidden commands too.
    let shown = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let mut command = clap::Command::new("tribunal")
        .version(env!("CARGO_PKG_VERSION"))
        .about(all.get_about().cloned().unwrap_or_default())
        .args(all.get_arguments().cloned())
        .subcommands(shown);
    if let Some(shell) = args.shell {
        let mut script = Vec::new();
        clap_complete::generate(shell, &mut command, "tribunal", &mut script);
        page::print_bytes(&script)?;
    } else if let Some(folder) = &args.man {
        std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(command, folder))
            .could_not(format_args!("write the man pages to {}", folder.display()))?;
    }
    Ok(exit::SUCCESS)
}
