//! PHP, with Composer.

mod phpunit;
mod scripts;

use std::path::Path;

use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::gate::GateKind;

use super::{Ecosystem, Facts, Linter, Script, matches};
use crate::command_line::{join, strs, unwrapped};
use crate::declared::commands::add_lines;
use crate::declared::{self, Check, Folder, Recipe, linters_among, strings, without_flags};
use crate::environment::{Environment, Place};
use crate::home::InHome::*;
use crate::runner::Runner;
use crate::sources::Syntax;
use crate::{pattern, read_text};

pub struct Php;

const MANIFEST: &str = "composer.json";
const SETTINGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
const FACTS: Facts = Facts {
    name: "php",
    syntax: &[PHP],
    runners: &[&phpunit::Phpunit],
    markers: &[MANIFEST, "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    lock_files: &["composer.lock"],
    dependencies: &["vendor"],
    artifacts: &[".phpunit.cache", ".phpunit.result.cache", phpunit::COPY],
    tests: &["*Test.php", "**/Tests/**/*.php"],
    suites: &["*Test.php"],
    runner_settings: SETTINGS,
    linter_settings: &["phpcs.xml*", "phpstan*.neon*", "psalm.xml*", ".php-cs-fixer*"],
    linters: &[
        Linter::lint("phpcs"),
        Linter::format("php-cs-fixer", &["--dry-run", "check"]),
        Linter::types("phpstan"),
        Linter::types("psalm"),
    ],
    programs: &[
        ("php", "install PHP"),
        ("composer", "install Composer from https://getcomposer.org"),
    ],
    interpreters: &["php"],
    launchers: &["php"],
    home: &[
        Tool(".composer/vendor"),
        Tool(".config/composer/vendor"),
        Login(".composer/auth.json"),
        Login(".composer/config.json"),
        Login(".config/composer/auth.json"),
        Login(".config/composer/config.json"),
        Moved(".config/composer", "COMPOSER_HOME"),
        Cache(".cache/composer/"),
        Moved(".cache/composer", "COMPOSER_CACHE_DIR"),
        LoginVariables("COMPOSER_AUTH"),
    ],
    ..Facts::NONE
};
const PHP: Syntax = Syntax {
    files: &["*.php"],
    grammar: || tree_sitter_php::LANGUAGE_PHP.into(),
    functions: &["function_definition", "method_declaration"],
    test: r"function test\w*$|#\[Test\]",
    test_call: r"^(?:(describe)|it|test)\(\s*$",
    check: r"\b(assert|expect|fail)\w* \(",
    runner: r"(?i)phpunit",
    breaks: &[r#"if (true) throw new \Error("tribunal-" . "broke-ID");"#],
    ..Syntax::NONE
};

impl Ecosystem for Php {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let runner =
            if folder.read(MANIFEST).contains("\"pestphp/pest\"") { "pest" } else { "phpunit" };
        let usual = if SETTINGS.iter().any(|name| folder.has(name)) {
            Some(runner.to_owned())
        } else {
            folder
                .files()
                .any(|it| matches(&["tests/**/*Test.php"], it))
                .then(|| format!("{runner} tests"))
        };
        let usual = Vec::from_iter(usual.map(|test| Check::new(GateKind::Test, test)));
        let ways = [own_tests(folder), usual];
        let linters = linters_among(&folder.commands(), FACTS.linters, "");
        let with = |install: &str| {
            let install = folder.has(MANIFEST).then(|| install.to_owned());
            let recipe = |tests: &Vec<Check>| Recipe {
                install: install.clone(),
                gates: [&linters[..], tests].concat(),
            };
            Vec::from_iter(ways.iter().filter(|tests| !tests.is_empty()).map(recipe))
        };
        // The second is for a runner that is installed on the machine.
        let mut recipes = with("composer install --no-interaction");
        recipes
            .extend(with("composer dump-autoload").into_iter().filter(|it| it.install.is_some()));
        recipes
    }

    fn prepare(&self, place: &Place, environment: &mut Environment) -> Result<()> {
        if let Some(programs) = place.nearest("vendor/bin") {
            environment.put_first("PATH", programs);
        }
        Ok(())
    }

    fn only_installs(&self, words: &[&str]) -> bool {
        matches!(words, ["composer", "install", ..])
    }

    fn built_from_source(&self, manifest: &Path) -> bool {
        manifest.ends_with(MANIFEST)
            && pattern!(r#""(classmap[\w-]*|optimize-autoloader|post-[\w-]+)"|"type": *"path""#)
                .is_match(&read_text(manifest))
    }

    fn spelled_out(&self, words: &[&str], dir: &Path) -> Option<Vec<super::ScriptLine>> {
        scripts::spelled_out(words, dir)
    }

    fn script(&self, words: &[&str], dir: &Path) -> Option<Script> {
        let (["composer", "run" | "run-script", name, ..] | ["composer", name, ..]) = words else {
            return None;
        };
        let manifest: Value = serde_json::from_str(&read_text(&dir.join(MANIFEST))).ok()?;
        // Arguments would go to each command of a list.
        let [line] = strings(&manifest["scripts"][name])[..] else { return None };
        Some(Script { line: line.trim_start_matches('@').to_owned(), needs_dashes: true })
    }
}

/// Those of Composer's script, else those of CI.
fn own_tests(folder: &Folder) -> Vec<Check> {
    let scripts = &folder.json(MANIFEST)["scripts"];
    let of_script = |name: &str| {
        let mut script = declared::Script::default();
        add_lines(&mut script, &lines_of(scripts, name, 5).join("\n"), folder.dir(), folder.dir());
        Some(script.gates(own_test)).filter(|gates| !gates.is_empty())
    };
    let own = ["test", "tests", "phpunit"].into_iter().find_map(of_script);
    own.unwrap_or_else(|| declared::Script::only_gates(&folder.scripts(), own_test))
}

/// A script as a shell would take it, with the scripts that it calls filled in up to `depth`.
fn lines_of(scripts: &Value, name: &str, depth: usize) -> Vec<String> {
    let filled_in = |line: &str| {
        let (first, rest) = line.split_once(' ').unwrap_or((line, ""));
        match first.strip_prefix('@') {
            Some("putenv") => vec![format!("export {rest}")],
            Some("php" | "composer") => vec![line[1..].to_owned()],
            Some(other) if depth > 0 => lines_of(scripts, other, depth - 1)
                .iter()
                .map(|it| format!("{it} {rest}"))
                .collect(),
            // Only Composer can call a method.
            None if !first.contains("::") => vec![line.to_owned()],
            _ => Vec::new(),
        }
    };
    strings(&scripts[name]).into_iter().flat_map(filled_in).collect()
}

/// It measures no coverage, and runs to the end.
fn own_test(words: &[String]) -> Option<String> {
    const ALONE: &[&str] = &["--{coverage,path-coverage,stop-on-}*", "--{bail,dirty,min}"];
    const WITH_A_VALUE: &[&str] =
        &["--coverage-{clover,cobertura,crap4j,filter,html,php,xml}", "--log-junit"];
    phpunit::Phpunit.is_started_by(&strs(unwrapped(words))).then_some(())?;
    let mut words = without_flags(&strs(words), ALONE, WITH_A_VALUE);
    words.retain(|word| !word.starts_with('@'));
    // By its name alone, one on the machine can stand in.
    if let ["php", runner, ..] = words[..]
        && runner.contains("vendor/bin/")
    {
        words.remove(0);
    }
    words[0] = words[0].trim_start_matches("./").trim_start_matches("vendor/bin/");
    Some(join(&words))
}
