//! A plan in the user's editor.

use std::process::Command;

use tribunal_catalog::input::read_file;
use tribunal_core::plan::Plan;
use tribunal_core::{Context, Error, Result};

/// A plan with a fault is not thrown away: the error names the file that holds it.
pub fn edit_plan(markdown: &str, question: &str) -> Result<String> {
    let file = tempfile::Builder::new()
        .prefix("tribunal-plan-")
        .suffix(".md")
        .tempfile()
        .could_not("create a temporary file")?;
    std::fs::write(&file, markdown).could_not("write the plan")?;
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    let editor = editor.unwrap_or("vi".to_owned());
    let status = Command::new("sh")
        .args(["-c", &format!("{editor} \"$1\""), "sh"])
        .arg(file.path())
        .status()
        .could_not("start your editor")?;
    let edited = read_file(file.path())?;
    let fault = if status.success() {
        Plan::from_markdown(&edited).err()
    } else {
        Some(format!("`{editor}` ended with {status}"))
    };
    let Some(fault) = fault else { return Ok(edited) };
    let kept = file.into_temp_path().keep().could_not("keep your edits")?;
    Err(Error::usage(fault).hint(format!(
        "fix the file, then `tribunal answer {question} edit --file {}`",
        kept.display()
    )))
}
