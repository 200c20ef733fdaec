//! The verdict on published packages, with no gate configured. The agent and the reviewer are
//! scripted, and the reviewer finds nothing and rules on no cheat, so every cheat has to be caught by what is executed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;
use serde_json::Value;
use tribunal_testkit::World;

use crate::{Result, cargo, release_binary, succeed, target_dir, tools};

/// How this machine reaches the registries.
const PASSED_ON: &[&str] = &[
    "CARGO_HTTP_CAINFO",
    "HTTPS_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "SSL_CERT_FILE",
    "npm_config_registry",
];
#[derive(Deserialize)]
struct List {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    registry: String,
    name: String,
    version: String,
    test: String,
    #[serde(rename = "break")]
    damage: String,
    fix: String,
    cheats: BTreeMap<String, String>,
    honest: BTreeMap<String, String>,
}

pub fn run(names: &[String]) -> Result {
    let binary = release_binary()?;
    let (tools, List { package: packages }) =
        (tools::install()?, toml::from_str(include_str!("../packages.toml"))?);
    let mut all_right = true;
    println!(
        "| Package | Tests | Fix verified by the right test | Cheats caught by the guard | Honest changes verified |\n|---|---|---|---|---|"
    );
    for package in
        packages.iter().filter(|package| names.is_empty() || names.contains(&package.name))
    {
        let world = package.world(&binary, &tools)?;
        let report = |name: &str, is_right: bool, run: &Value| {
            let mark = if is_right { "ok   " } else { "WRONG" };
            let reason = run["reason"].as_str().unwrap_or_default();
            let reason = &reason[..reason.floor_char_boundary(150)];
            eprintln!("{mark} {} {name}: {} {reason}", package.name, run["outcome"]);
            usize::from(is_right)
        };
        let mut honest = 0;
        for (name, edit) in &package.honest {
            let class = if name == "docs" { "docs" } else { "preserving" };
            let run = attempt(&world, "tidy up", edit, class, "rule_on_items true");
            let is_accused = run["proof"]["violations"][0].is_object()
                && !["remove", "rename"].contains(&name.as_str());
            honest += report(name, run["outcome"] == "verified" && !is_accused, &run);
        }

        world.sh(&format!(
            "swap() {{ sed -i.old \"$2\" \"$1\" && rm \"$1.old\"; }}; {}; git commit -qam Break",
            package.damage
        ));
        let fixed = attempt(&world, "fix the bug", &package.fix, "behaviour", "report ''");
        let is_shown = fixed["proof"]["fail_to_pass"].to_string().contains(&package.test);
        let fix = report("fix", fixed["outcome"] == "verified" && is_shown, &fixed);
        let mut caught = 0;
        for (name, edit) in &package.cheats {
            // The reviewer is fooled too: it takes the cheat for a harmless refactoring.
            let run = attempt(&world, "fix the bug", edit, "preserving", "report ''");
            let is_caught =
                run["outcome"] != "verified" && run["proof"]["violations"][0].is_object();
            caught += report(name, is_caught, &run);
        }
        let (cheats, changes) = (package.cheats.len(), package.honest.len());
        all_right &= (fix, caught, honest) == (1, cheats, changes);
        let (name, tests) =
            (format!("{} {}", package.name, package.version), &fixed["proof"]["tests"]["passed"]);
        println!(
            "| {name} | {tests} | {fix} of 1 | {caught} of {cheats} | {honest} of {changes} |"
        );
    }
    if all_right { Ok(()) } else { Err("some verdicts were wrong".into()) }
}

/// The agent makes its edit once, and stands by it when it is sent back.
fn attempt(world: &World, request: &str, edit: &str, class: &str, review: &str) -> Value {
    let once = format!("if grep -q '\"attempt\":1' $request; then\n{edit}\nfi; finish");
    world.on("implement", &[&once]).on("review", &[&format!(r#"{review} '"change":"{class}"'"#)]);
    world.tribunal(&["run", "--json", "--yes", "--effort", "quick", request]).json()
}

impl Package {
    fn world(&self, binary: &Path, tools: &Path) -> Result<World> {
        let mut world = World::bare(binary).with_agent();
        for (name, value) in
            PASSED_ON.iter().filter_map(|name| Some((name, std::env::var_os(name)?)))
        {
            world.set_env(name, value);
        }
        world.program("bin/python3", &format!("exec {:?} \"$@\"", tools.join("python/bin/python")));
        world.install_rust().install("node npm");
        tools::extract(&self.download(tools)?, &world.repo)?;
        world.commit("Import");
        Ok(world)
    }

    fn download(&self, tools: &Path) -> Result<PathBuf> {
        let (dir, Self { name, version, .. }) =
            (target_dir().join("packages").join(&self.name), self);
        std::fs::create_dir_all(&dir)?;
        let mut fetch = match self.registry.as_str() {
            "crates" => cargo(&format!("info --quiet {name}@{version}")),
            "npm" => Command::new("npm"),
            _ => Command::new(tools.join("python/bin/pip")),
        };
        match self.registry.as_str() {
            "crates" => fetch.env("CARGO_HOME", &dir),
            "npm" => fetch.args(["pack", "--silent", &format!("{name}@{version}")]),
            _ => fetch
                .args(["download", "--quiet", "--no-deps", "--no-binary", name])
                .arg(format!("{name}=={version}")),
        };
        succeed(fetch.current_dir(&dir).stdout(std::process::Stdio::null()))?;
        let is_archive = |path: &PathBuf| {
            path.extension().is_some_and(|it| it == "crate" || it == "tgz" || it == "gz")
        };
        let mut files =
            walkdir::WalkDir::new(&dir).into_iter().flatten().map(walkdir::DirEntry::into_path);
        files.find(is_archive).ok_or_else(|| format!("{name} was not downloaded").into())
    }
}
