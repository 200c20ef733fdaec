//! PHP, with Composer.

mod phpunit;

use std::path::Path;

use tribunal_core::Result;

use super::{Cache, Ecosystem, Facts, Linter, Script, TestHeader, matches};
use crate::declared::{Folder, Recipe, linters_among, strings};
use crate::environment::{Environment, Place};
use crate::{pattern, read_text};

pub struct Php;

const MANIFEST: &str = "composer.json";
const SETTINGS: &[&str] = &["phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"];
const FACTS: Facts = Facts {
    name: "php",
    runners: &[&phpunit::Phpunit],
    markers: &[MANIFEST, "phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml"],
    lock_files: &["composer.lock"],
    dependencies: &["vendor"],
    artifacts: &[".phpunit.cache", ".phpunit.result.cache"],
    tests: &["*Test.php", "**/Tests/**/*.php"],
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
    home: &[".composer", ".config/composer"],
    caches: &[Cache::new("composer", ".cache/composer", "COMPOSER_CACHE_DIR")],
    ..Facts::NONE
};

impl Ecosystem for Php {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let runner =
            if folder.read(MANIFEST).contains("\"pestphp/pest\"") { "pest" } else { "phpunit" };
        let test = if SETTINGS.iter().any(|name| folder.has(name)) {
            runner.to_owned()
        } else if folder.files().any(|file| matches(&["tests/**/*Test.php"], file)) {
            format!("{runner} tests")
        } else {
            return Vec::new();
        };
        let linters = linters_among(&folder.commands(), FACTS.linters, "");
        // The second is for a runner that is installed on the machine.
        let installs = ["composer install --no-interaction", "composer dump-autoload"];
        let installs = installs.map(|command| folder.has(MANIFEST).then(|| command.to_owned()));
        installs.map(|install| Recipe::new(install, &linters, &test)).into()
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
            && pattern!(r#""(classmap|optimize-autoloader|post-[\w-]+)"|"type": *"path""#)
                .is_match(&read_text(manifest))
    }

    fn script(&self, words: &[&str], dir: &Path) -> Option<Script> {
        let (["composer", "run" | "run-script", name, ..] | ["composer", name, ..]) = words else {
            return None;
        };
        let manifest: serde_json::Value =
            serde_json::from_str(&read_text(&dir.join(MANIFEST))).ok()?;
        // Arguments would go to each command of a list.
        let [line] = strings(&manifest["scripts"][name])[..] else { return None };
        Some(Script { line: line.trim_start_matches('@').to_owned(), needs_dashes: true })
    }

    fn test_header(&self, path: &str) -> Option<TestHeader> {
        let line = || pattern!(r"^\s*(?:public )?function (test\w+)\(");
        path.ends_with(".php").then(|| TestHeader { line: line(), mark: None })
    }
}
