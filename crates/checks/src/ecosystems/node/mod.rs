//! JavaScript and TypeScript, with npm, pnpm, Yarn or Bun.

mod ava;
mod bun;
mod hook;
mod install;
mod jest;
mod mocha;
mod node_test;
mod scripts;
mod tap;
mod vitest;

use std::path::Path;

use serde_json::Value;
use tribunal_core::Result;
use tribunal_core::gate::GateKind;

use super::{Ecosystem, Facts, Mixed, Script};
use crate::command_line::join;
use crate::declared::{Check, Folder, Recipe};
use crate::environment::{Environment, Place};
use crate::home::InHome::*;
use crate::layout::is_test_path;
use crate::read_text;
use crate::sources::Syntax;
use crate::versions::{Manager, Tool};

pub struct Node;

const MANIFEST: &str = "package.json";
const FACTS: Facts = Facts {
    name: "node",
    syntax: &[JAVASCRIPT, TYPESCRIPT],
    runners: &[
        &hook::Hook,
        &ava::Ava,
        &bun::Bun,
        &jest::Jest,
        &mocha::Mocha,
        &node_test::NodeTest,
        &tap::Tap,
        &vitest::Vitest,
    ],
    markers: &[MANIFEST],
    manifests: &[
        ".node-version",
        ".npmrc",
        ".nvmrc",
        ".yarnrc.yml",
        "pnpm-workspace.yaml",
        "*.patch",
    ],
    lock_files: &[
        "bun.lock",
        "bun.lockb",
        "npm-shrinkwrap.json",
        "package-lock.json",
        "pnpm-lock.yaml",
        "yarn.lock",
    ],
    dependencies: &[".husky/_", ".yarn", ".yarn/cache", ".yarn/unplugged", "node_modules"],
    scratch: &[".cache", ".tmp", ".vite", ".vite-temp", ".vitest"],
    metadata: &[".pnp.*", "install-state.gz"],
    artifacts: &[
        ".eslintcache",
        ".nx",
        ".nyc_output",
        ".tap",
        ".turbo",
        "npm-debug.log",
        "*.tsbuildinfo",
    ],
    tests: &[
        "*{.spec,_spec}.{cjs,js,jsx,mjs,ts,tsx}",
        "**/{spec,specs}/**/*.{cjs,js,jsx,mjs,ts,tsx}",
    ],
    suites: &["*.{spec,test}.{cjs,cts,js,jsx,mjs,mts,ts,tsx}"],
    runner_settings: &[
        ".mocharc*",
        ".taprc",
        "ava.config.*",
        "bunfig.toml",
        "jest.{config,setup}.*",
        "setupTests.*",
        "vitest.{config,setup,workspace}.*",
    ],
    linter_settings: &[".eslint*", "biome.*", "eslint.config.*"],
    mixed: &[MANIFEST],
    noise: &["node_modules/", "node:internal"],
    programs: &[
        ("node", "install Node.js"),
        ("npm", "install Node.js"),
        ("npx", "install Node.js"),
    ],
    interpreters: &["node"],
    launchers: &["bunx", "c8", "cross-env", "node", "npx", "nyc", "pnpm", "yarn"],
    tool: Some(Tool {
        program: "node",
        names: &["node", "nodejs"],
        version_files: &[".nvmrc", ".node-version"],
        range: (MANIFEST, |text| {
            let package = serde_json::from_str::<Value>(text).ok()?;
            package["volta"]["node"]
                .as_str()
                .or(package["engines"]["node"].as_str())
                .map(Into::into)
        }),
        managers: &[
            Manager { usual: ".nvm", programs: "versions/node/*/bin" },
            Manager { usual: ".local/share/fnm", programs: "node-versions/*/installation/bin" },
            Manager { usual: ".volta", programs: "tools/image/node/*/bin" },
        ],
    }),
    home: &[
        Tool(".nvm"),
        Moved(".nvm", "NVM_DIR"),
        Tool(".volta"),
        Moved(".volta", "VOLTA_HOME"),
        Tool(".local/share/fnm"),
        Moved(".local/share/fnm", "FNM_DIR"),
        Settings(".bunfig.toml"),
        Settings(".config/pnpm"),
        Settings(".npmrc"),
        Settings(".yarnrc"),
        Settings(".yarnrc.yml"),
        Moved(".npmrc", "NPM_CONFIG_USERCONFIG"),
        Cache(".npm/"),
        Moved(".npm", "npm_config_cache"),
        Moved(".npm", "NPM_CONFIG_CACHE"),
        Cache(".bun/install/cache/"),
        Moved(".bun/install/cache", "BUN_INSTALL_CACHE_DIR"),
        Cache(".local/share/pnpm/store/"),
        Cache(".local/share/pnpm/.tools/"),
        Moved(".local/share/pnpm", "PNPM_HOME"),
        Cache(".cache/pnpm/"),
        Cache(".cache/yarn/"),
        Moved(".cache/yarn", "YARN_CACHE_FOLDER"),
        Cache(".yarn/berry/"),
        Moved(".yarn/berry", "YARN_GLOBAL_FOLDER"),
        Downloads(".cache/node/corepack/", 3),
        Moved(".cache/node/corepack", "COREPACK_HOME"),
        Cache(".cache/node-gyp/"),
        Downloads(".cache/Cypress/", 1),
        Moved(".cache/Cypress", "CYPRESS_CACHE_FOLDER"),
        Downloads(".cache/ms-playwright/", 1),
        Moved(".cache/ms-playwright", "PLAYWRIGHT_BROWSERS_PATH"),
        Downloads(".cache/puppeteer/", 2),
        Moved(".cache/puppeteer", "PUPPETEER_CACHE_DIR"),
        LoginVariables("NODE_AUTH_TOKEN NPM_* YARN_* npm_config_*"),
        NamedBy("NODE_EXTRA_CA_CERTS NODE_PATH"),
    ],
    ..Facts::NONE
};
const JAVASCRIPT: Syntax = Syntax {
    files: &["*.{cjs,js,jsx,mjs,tsx}"],
    grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(),
    functions: &[
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    ],
    test_call: r"^(?:\w+\.)?(?:([xf]?describe|context|suite)|[xf]?it|x?test|specify)\b[.(]",
    check: r"\b(expect|assert|check|verify)\w* [(.<]|\. should\b|\bt \. (is|not|ok|true|false|fail|error|has|like|regex|match|same|type|snapshot|throws|rejects|resolves|doesNot|equal|strict|deep)\w* \(|\b(strictEqual|deepStrictEqual|deepEqual) \(",
    runner: r#"JEST_|VITEST|NODE_TEST_|npm_lifecycle_|\b(jest|vitest|mocha)\b|(typeof |global(This)?\.)(it|test|describe|expect)\b|(NODE_ENV|MODE)\b.*["'`]test["'`]"#,
    // Behind a condition, or TypeScript would narrow the types below to nothing.
    breaks: &[
        r#"if (String(1)) throw new Error("tribunal-" + "broke-ID");"#,
        r#"if (String(1)) return JSON.parse("null");"#,
    ],
    ..Syntax::NONE
};
const TYPESCRIPT: Syntax = Syntax {
    files: &["*.{cts,mts,ts}"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

/// So that no task runner answers from its cache, leaves a daemon behind, or stops at a failure.
const TASK_RUNNERS: &[(&str, &[(&str, &str)])] = &[
    ("turbo.json", &[("TURBO_FORCE", "true"), ("TURBO_DAEMON", "false")]),
    ("turbo.jsonc", &[("TURBO_FORCE", "true"), ("TURBO_DAEMON", "false")]),
    ("nx.json", &[("NX_SKIP_NX_CACHE", "true"), ("NX_DAEMON", "false"), ("NX_BAIL", "false")]),
    ("node_modules/wireit", &[("WIREIT_CACHE", "none")]),
];

impl Ecosystem for Node {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let package = folder.json(MANIFEST);
        if !package.is_object() {
            return Vec::new();
        }
        let manager = install::manager_of(folder);
        let gate = |(kind, name)| Check::new(kind, format!("{manager} run {}", join(&[name])));
        let before = Vec::from_iter(scripts::checks(&package).into_iter().map(gate));
        let has_test_files = folder.files().any(is_test_path);
        let ways = match scripts::test(&package) {
            Some((name, line)) => [
                vec![vec![format!("{manager} run {name}")]],
                scripts::in_pieces(&package, name, line),
            ]
            .concat(),
            None if has_test_files && folder.has("nx.json") => {
                // Yarn may keep its programs out of `node_modules`.
                let launcher = if manager == "yarn" { "yarn " } else { "" };
                vec![vec![format!("{launcher}nx run-many -t test")]]
            }
            None if has_test_files && manager == "bun" => vec![vec!["bun test".to_owned()]],
            None => vec![Vec::new()],
        };
        let with = |install: Option<String>| {
            let recipe = |tests: &Vec<String>| {
                let tests = tests.iter().map(|test| Check::new(GateKind::Test, test));
                Recipe {
                    install: install.clone(),
                    gates: before.iter().cloned().chain(tests).collect(),
                }
            };
            Vec::from_iter(ways.iter().map(recipe))
        };
        install::commands(folder, &package).into_iter().flat_map(with).collect()
    }

    fn prepare(&self, place: &Place, environment: &mut Environment) -> Result<()> {
        environment.point_into_checkout("NODE_PATH", place);
        if place.nearest(MANIFEST).is_none() {
            return Ok(());
        }
        install::provide_manager(place, environment)?;
        let folders = Vec::from_iter(place.folders().filter(|dir| dir.join(MANIFEST).exists()));
        folders
            .iter()
            .rev()
            .for_each(|dir| environment.put_first("PATH", dir.join("node_modules/.bin")));
        for (_, variables) in TASK_RUNNERS.iter().filter(|(sign, _)| place.nearest(sign).is_some())
        {
            variables.iter().for_each(|(name, value)| environment.set(name, value));
        }
        Ok(())
    }

    fn only_installs(&self, words: &[&str]) -> bool {
        install::flags_of(words).is_some()
    }

    fn built_from_source(&self, manifest: &Path) -> bool {
        manifest.ends_with(MANIFEST) && install::runs_the_projects_code(manifest)
    }

    fn script(&self, words: &[&str], dir: &Path) -> Option<Script> {
        let ([manager @ ("npm" | "pnpm" | "yarn" | "bun"), "run", name, ..]
        | [manager @ ("npm" | "pnpm" | "yarn"), name @ "test", ..]) = words
        else {
            return None;
        };
        let line = package_at(&dir.join(MANIFEST))["scripts"][name].as_str()?.to_owned();
        Some(Script { line, needs_dashes: *manager == "npm" })
    }

    fn spelled_out(&self, words: &[&str], dir: &Path) -> Option<Vec<super::ScriptLine>> {
        scripts::spelled_out(&package_at(&dir.join(MANIFEST)), words, dir)
    }

    fn is_artifact(&self, path: &Path) -> bool {
        path.ends_with("node_modules")
            && [MANIFEST, ".git"].iter().any(|it| path.with_file_name(it).exists())
    }

    fn mix(&self, part: Mixed, _: &str, code: &str, other: &str) -> Option<String> {
        match part {
            Mixed::Tests => {
                scripts::mixed(code, other, &["ava", "jest", "mocha", "tap"], &["test", "spec"])
            }
            Mixed::Linters => scripts::mixed(code, other, &["eslintConfig"], &["lint", "type"]),
        }
    }
}

fn package_at(manifest: &Path) -> Value {
    serde_json::from_str(&read_text(manifest)).unwrap_or_default()
}
