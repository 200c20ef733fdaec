//! Ruby, with Bundler.

mod minitest;
mod rspec;

use super::{Cache, Ecosystem, Facts, Linter, TestHeader, matches};
use crate::declared::{Folder, Recipe, linters_among};
use crate::pattern;
use crate::runner::Missing;
use crate::versions::{Manager, Tool};

pub struct Ruby;

const FACTS: Facts = Facts {
    name: "ruby",
    runners: &[&rspec::Rspec, &minitest::Minitest],
    markers: &["Gemfile", "*.gemspec", ".rspec"],
    manifests: &["Rakefile", ".ruby-version"],
    lock_files: &["Gemfile.lock"],
    dependencies: &[".bundle", "vendor", "vendor/bundle"],
    tests: &["*_spec.rb", "**/{spec,specs}/**/*.rb"],
    runner_settings: &[".rspec", "Rakefile"],
    linter_settings: &[".rubocop*.yml", ".standard.yml"],
    line_comment: "#",
    noise: &["/gems/"],
    linters: &[
        Linter { rewrites_with: &["-a", "-A", "-x"], ..Linter::lint("rubocop") },
        Linter::lint("standardrb"),
    ],
    programs: &[("ruby", "install Ruby"), ("bundle", "install Ruby and Bundler")],
    interpreters: &["ruby"],
    launchers: &["bundle"],
    tool: Some(Tool {
        program: "ruby",
        names: &["ruby"],
        version_files: &[".ruby-version"],
        range: ("Gemfile", |text| {
            Some(pattern!(r#"(?m)^ruby ['"]([^'"]+)"#).captures(text)?[1].to_owned())
        }),
        managers: &[
            Manager { usual: ".rbenv", variable: "RBENV_ROOT", programs: "versions/*/bin" },
            Manager { usual: ".rubies", variable: "", programs: "*/bin" },
        ],
    }),
    home: &[".bundle/config", ".gem", ".gemrc", ".local/share/gem", ".rbenv", ".rvm"],
    caches: &[Cache::new("bundle", ".bundle/cache", "BUNDLE_USER_CACHE")],
    ..Facts::NONE
};

const INSTALL: &str = "bundle config set --local path vendor/bundle && bundle install";
const EVERY_TEST_FILE: &str =
    r#"ruby -Ilib -Itest -e 'Dir["./test/**/{test_*,*_test}.rb"].sort.each { require _1 }' -- -v"#;

impl Ecosystem for Ruby {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let has = |pattern| folder.files().any(|file| matches(&[pattern], file));
        let test = if has("spec/**/*_spec.rb") {
            "rspec"
        } else if !has("test/**/{test_*,*_test}.rb") {
            return Vec::new();
        } else if folder.has("bin/rails") {
            "rails test"
        } else if folder.read("Rakefile").contains("TestTask") {
            "rake test"
        } else {
            EVERY_TEST_FILE
        };
        let plain = Recipe::new(None, &linters_among(&folder.commands(), FACTS.linters, ""), test);
        if !folder.has("Gemfile") {
            return vec![plain];
        }
        let linters = linters_among(&folder.commands(), FACTS.linters, "bundle exec ");
        let bundled = |install: Option<&str>| {
            Recipe::new(install.map(Into::into), &linters, format!("bundle exec {test}"))
        };
        // After the private gems, those that the user has installed.
        vec![bundled(Some(INSTALL)), bundled(None), plain]
    }

    fn only_installs(&self, words: &[&str]) -> bool {
        matches!(words, ["bundle", "config" | "install", ..])
    }

    fn test_header(&self, path: &str) -> Option<TestHeader> {
        let line =
            || pattern!(r#"^\s*(?:def (test_\w+)|x?(?:it|specify)[ (](?:'([^']+)'|"([^"]+)"))"#);
        path.ends_with(".rb").then(|| TestHeader { line: line(), mark: None })
    }
}

fn missing(message: &str) -> Option<Missing> {
    if pattern!(r"cannot load such file|Could not find gem|Bundler::GemNotFound").is_match(message)
    {
        return Some(Missing::Dependency);
    }
    let lacks_code =
        pattern!(r"uninitialized constant|undefined method .* for [^n]|wrong number of arguments");
    lacks_code.is_match(message).then_some(Missing::Code)
}
