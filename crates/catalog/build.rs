//! Embeds the built-in catalog with its YAML and TOML already turned into JSON. Parsing those at
//! each start would be a third of the time of `route`.

use std::error::Error;
use std::fs;
use std::path::PathBuf;

use serde_json::{Map, Value};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=builtin");
    // `include_dir!` does not notice a file that is added.
    println!("cargo::rerun-if-changed=prompts");
    let out = PathBuf::from(std::env::var("OUT_DIR")?);
    if out.join("builtin").exists() {
        fs::remove_dir_all(out.join("builtin"))?;
    }
    for entry in walkdir::WalkDir::new("builtin") {
        let path = entry?.into_path();
        let target = out.join(&path);
        let blame = |cause: Box<dyn Error>| format!("{}: {cause}", path.display());
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("md") => fs::write(target, markdown(&fs::read_to_string(&path)?).map_err(blame)?)?,
            Some("toml") => {
                let data: Value = toml::from_str(&fs::read_to_string(&path)?)
                    .map_err(|cause| blame(cause.into()))?;
                fs::write(target.with_extension("json"), data.to_string())?;
            }
            _ if path.is_dir() => fs::create_dir_all(target)?,
            _ => {}
        }
    }
    Ok(())
}

fn markdown(text: &str) -> Result<String, Box<dyn Error>> {
    let parts = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
    let (yaml, body) = parts.ok_or("it has no front matter")?;
    let fields: Map<String, Value> = serde_saphyr::from_str(yaml)?;
    let lines: String = fields.iter().map(|(key, value)| format!("{key}: {value}\n")).collect();
    Ok(format!("---\n{lines}---\n{body}"))
}
