//! Ruby, with Bundler.

mod minitest;
mod rspec;

use tribunal_core::gate::GateKind;

use super::{Ecosystem, Facts, Linter, matches};
use crate::declared::{Check, Folder, Recipe, linters_among};
use crate::home::InHome::*;
use crate::pattern;
use crate::runner::Missing;
use crate::sources::Syntax;
use crate::versions::{Manager, Tool};

pub struct Ruby;

const FACTS: Facts = Facts {
    name: "ruby",
    syntax: &[RUBY],
    runners: &[&rspec::Rspec, &minitest::Minitest],
    markers: &["Gemfile", "*.gemspec", ".rspec"],
    manifests: &["Rakefile", ".ruby-version"],
    lock_files: &["Gemfile.lock"],
    dependencies: &[".bundle", "vendor", "vendor/bundle"],
    tests: &["*_spec.rb", "**/{spec,specs}/**/*.rb"],
    suites: &["*_{spec,test}.rb"],
    runner_settings: &[".rspec", "Rakefile"],
    linter_settings: &[".rubocop*.yml", ".standard.yml"],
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
            Manager { usual: ".rbenv", programs: "versions/*/bin" },
            Manager { usual: ".rubies", programs: "*/bin" },
        ],
    }),
    home: &[
        Tool(".gem"),
        Tool(".local/share/gem"),
        Tool(".rbenv"),
        Moved(".rbenv", "RBENV_ROOT"),
        Tool(".rubies"),
        Tool(".rvm"),
        Settings(".bundle/config"),
        Settings(".gemrc"),
        Login(".gem/credentials"),
        Login(".local/share/gem/credentials"),
        Cache(".bundle/cache/"),
        Moved(".bundle/cache", "BUNDLE_USER_CACHE"),
        LoginVariables("BUNDLE_*"),
        NamedBy("GEM_HOME GEM_PATH"),
    ],
    ..Facts::NONE
};
const RUBY: Syntax = Syntax {
    files: &["*.rb"],
    grammar: || tree_sitter_ruby::LANGUAGE.into(),
    functions: &["method", "singleton_method"],
    test: r"^def test_",
    test_call: r"^(?:RSpec\.)?(?:(describe|context)|x?it|specify|test|should)[ (]+$",
    check: r"\b(expect|is_expected|assert\w*|refute\w*|must_\w+|wont_\w+|should(_not)?|flunk)\b",
    runner: r#"\b(RSpec|Minitest)\b|env\.test\?|_ENV\b.*["']test["']"#,
    breaks: &[r#"raise Exception, "tribunal-" + "broke-ID" if true;"#, "return if true;"],
    around_expression: ["(BREAK ", ")"],
    comment: "#",
    redefines: true,
    ..Syntax::NONE
};

const INSTALL: &str = "bundle config set --local path vendor/bundle && bundle install";
const SPECS: &str = "spec/**/*_spec.rb";
const TESTS: &str = "test/**/{test_*,*_test}.rb";

impl Ecosystem for Ruby {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let ways = test_commands(folder);
        let with = |install: Option<&str>, launcher: &str| {
            let linters = linters_among(&folder.commands(), FACTS.linters, launcher);
            let recipe = |tests: &Vec<String>| {
                let tests =
                    tests.iter().map(|it| Check::new(GateKind::Test, format!("{launcher}{it}")));
                Recipe {
                    install: install.map(Into::into),
                    gates: linters.iter().cloned().chain(tests).collect(),
                }
            };
            Vec::from_iter(ways.iter().map(recipe))
        };
        if !folder.has("Gemfile") {
            return with(None, "");
        }
        // After the private gems, those that the user has installed.
        [with(Some(INSTALL), "bundle exec "), with(None, "bundle exec "), with(None, "")].concat()
    }

    /// The first spec shows which runner it was written for.
    fn reads(&self, path: &str) -> bool {
        path.ends_with("_spec.rb")
    }

    fn only_installs(&self, words: &[&str]) -> bool {
        matches!(words, ["bundle", "config" | "install", ..])
    }
}

/// The ways to run all suites, the likeliest first. Each has one command for each suite.
fn test_commands(folder: &Folder) -> Vec<Vec<String>> {
    let first = |pattern| folder.files().find(|file| matches(&[pattern], file));
    let evidence =
        ["Gemfile", "Rakefile"].into_iter().chain(first("*.gemspec")).chain(first(SPECS));
    let evidence = String::from_iter(evidence.map(|file| folder.read(file))).to_lowercase();
    let has_rspec =
        folder.has(".rspec") || evidence.contains("rspec") || !evidence.contains("minitest");
    let rspec = Vec::from_iter(first(SPECS).filter(|_| has_rspec).map(|_| "rspec".to_owned()));
    let for_minitest = [Some(TESTS), (!has_rspec).then_some(SPECS)].into_iter().flatten();
    let patterns = Vec::from_iter(for_minitest.filter(|pattern| first(pattern).is_some()));
    if patterns.is_empty() {
        return Vec::from_iter((!rspec.is_empty()).then_some(rspec));
    }
    let tasks = pattern!(r#"(?m)^[^#\n]*TestTask\.(?:new|create)(?:[( ]+(?:[:'"](\w+)|(\w+):))?"#);
    let tasks = tasks.captures_iter(folder.read("Rakefile"));
    let own = match folder.has("bin/rails") {
        true => vec!["rails test".to_owned()],
        false => tasks
            .map(|it| format!("rake {}", it.get(1).or(it.get(2)).map_or("test", |it| it.as_str())))
            .collect(),
    };
    let (files, specs) = (patterns.join(r#"", "./"#), if has_rspec { "" } else { " -Ispec" });
    let each_file =
        format!(r#"ruby -Ilib -Itest{specs} -e 'Dir["./{files}"].sort.each {{ require _1 }}'"#);
    let ways = [own, vec![each_file]].into_iter().filter(|way| !way.is_empty());
    ways.map(|way| [rspec.clone(), way].concat()).collect()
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
