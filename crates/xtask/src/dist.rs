//! The release archive and the wheel, in `target/dist`, and a trial of each way to install.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tribunal_testkit::World;

use crate::{Result, cargo, release_binary, succeed, target_dir, tools, workspace};

const PYPI: &[&str] = &["maturin==1.9.6", "pipx==1.8.0", "uv==0.9.5"];
const NOTICES: &str = "THIRD-PARTY-LICENSES";

pub fn run(is_tried: bool) -> Result {
    let (dist, python) = (target_dir().join("dist"), tools::from_pypi("packaging", PYPI)?);
    let (binary, triple) = (release_binary()?, host()?);
    let name = format!("tribunal-{}-{triple}", env!("CARGO_PKG_VERSION"));
    let folder = dist.join(&name);
    let _ = fs::remove_dir_all(&dist);
    fs::create_dir_all(folder.join("completions"))?;
    fs::copy(&binary, folder.join("tribunal"))?;
    for file in ["README.md", "SECURITY.md", "LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(workspace().join(file), folder.join(file))?;
    }
    succeed(Command::new("cp").arg("-R").arg(workspace().join("docs")).arg(&folder))?;
    fs::write(folder.join(NOTICES), notices(&triple)?)?;
    for (shell, file) in
        [("bash", "tribunal.bash"), ("zsh", "_tribunal"), ("fish", "tribunal.fish")]
    {
        let script = fs::File::create(folder.join("completions").join(file))?;
        succeed(Command::new(&binary).args(["completions", shell]).stdout(script))?;
    }
    succeed(Command::new(&binary).args(["completions", "--man"]).arg(folder.join("man/man1")))?;
    let archive = dist.join(format!("{name}.tar.gz"));
    succeed(Command::new("tar").arg("-czf").arg(&archive).arg(&name).current_dir(&dist))?;

    // Only from the project's folder does maturin take a licence into the wheel.
    let beside = workspace().join(NOTICES);
    fs::rename(folder.join(NOTICES), &beside)?;
    let mut maturin = Command::new(python.join("maturin"));
    maturin.args(["build", "--release", "--locked", "--out"]).arg(&dist).current_dir(workspace());
    let built = succeed(&mut maturin);
    fs::remove_file(beside)?;
    fs::remove_dir_all(folder)?;
    built?;
    let mut files = fs::read_dir(&dist)?.flatten().map(|entry| entry.path());
    let wheel =
        files.find(|it| it.extension() == Some("whl".as_ref())).ok_or("there is no wheel")?;
    for file in [&archive, &wheel] {
        println!("{} ({:.1} MB)", file.display(), file.metadata()?.len() as f64 / 1e6);
    }
    if is_tried { try_each(&archive, &wheel, &python) } else { Ok(()) }
}

/// Each in an empty home outside the checkout: `demo`, and a run with a scripted agent.
fn try_each(archive: &Path, wheel: &Path, python: &Path) -> Result {
    let interpreter = python.join("python3").canonicalize()?;
    let (uvx, pipx) = (python.join("uvx"), python.join("pipx"));
    let installed = tempfile::tempdir()?;
    let mut install = cargo("install --quiet --locked tribunal --git");
    install.arg(format!("file://{}", workspace().display())).arg("--root").arg(installed.path());
    // In the checkout's target folder, Cargo would take what is built there and compile nothing.
    succeed(install.arg("--target-dir").arg(installed.path().join("target")))?;
    for (way, install, command) in [
        (
            "the archive",
            format!("tar -xzf {archive:?} --strip-components=1 && [ -s man/man1/tribunal-run.1 ]"),
            "~/tribunal".to_owned(),
        ),
        (
            "uvx",
            String::new(),
            format!("{uvx:?} --quiet --offline --python {interpreter:?} --from {wheel:?} tribunal"),
        ),
        (
            "pipx",
            format!("{pipx:?} install --quiet --pip-args=--no-index {wheel:?}"),
            "~/.local/bin/tribunal".to_owned(),
        ),
        ("cargo install", String::new(), format!("{:?}", installed.path().join("bin/tribunal"))),
    ] {
        let mut world = World::bare(PathBuf::new()).with_project().with_agent();
        world.install("gzip tar").link("uv", &python.join("uv"));
        // Only pipx's own copy of pip comes from a registry.
        let registry = std::env::vars().filter(|(name, _)| name.starts_with("PIP_"));
        registry.for_each(|(name, value)| _ = world.set_env(&name, value));
        world.sh(&format!("cd; {install}"));
        world.binary =
            world.program("installed", &format!("exec {command} \"$@\"")).path("installed");
        world.json("demo").ended("verified");
        world.run(&[]).ended("verified");
        println!("From {way}: `demo` and a run are verified");
    }
    Ok(())
}

fn host() -> Result<String> {
    let said = Command::new("rustc").args(["--print", "host-tuple"]).output()?.stdout;
    Ok(String::from_utf8(said)?.trim().to_owned())
}

/// The licence texts of the crates in the binary, each text once.
fn notices(triple: &str) -> Result<String> {
    let linked = cargo("tree --locked --edges normal,no-proc-macro --prefix none").output()?.stdout;
    let linked = String::from_utf8(linked)?;
    let metadata =
        cargo("metadata --locked --format-version 1 --filter-platform").arg(triple).output()?;
    let metadata: Value = serde_json::from_slice(&metadata.stdout)?;
    let mut users = BTreeMap::<String, Vec<String>>::new();
    let table = fs::read_to_string(workspace().join("crates/agents/data/LICENSE"))?;
    users.insert(table, vec!["The table of models, from genai-prices".to_owned()]);
    for package in metadata["packages"].as_array().into_iter().flatten() {
        let text = |field: &str| package[field].as_str().unwrap_or_default();
        let name = format!("{} v{}", text("name"), text("version"));
        if package["source"].is_null() || !linked.lines().any(|line| line.starts_with(&name)) {
            continue;
        }
        let files = fs::read_dir(Path::new(text("manifest_path")).with_file_name(""))?.flatten();
        let is_licence = |file: &fs::DirEntry| {
            let name = file.file_name().display().to_string().to_uppercase();
            ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start))
        };
        let mut texts: Vec<String> = files
            .filter(is_licence)
            .filter_map(|file| fs::read_to_string(file.path()).ok())
            .collect();
        if texts.is_empty() {
            texts.push(format!("Licensed under {}", text("license")));
        }
        let name = format!("{name}, source at {}", text("repository"));
        texts.into_iter().for_each(|text| users.entry(text).or_default().push(name.clone()));
    }
    Ok(users
        .iter()
        .map(|(text, names)| format!("==== {}\n\n{text}\n\n", names.join("\n     ")))
        .collect())
}
