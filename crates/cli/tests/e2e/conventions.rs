//! Conventions against the real tools, on the configs that published packages ship.

use serde_json::{Value, json};
use tribunal_testkit::World;

use crate::{bare, tool};

/// `tsc --showConfig` derives these from other options, in ways that change with its version.
const DERIVED_BY_TSC: &str = "allowImportingTsExtensions allowJs allowSyntheticDefaultImports \
    declaration esModuleInterop incremental isolatedModules module moduleDetection \
    moduleResolution preserveConstEnums resolveJsonModule resolvePackageJsonExports \
    resolvePackageJsonImports target useDefineForClassFields";
const PRETTIER: &str = "require('prettier').resolveConfig(file, {editorconfig: true})";
const EDITORCONFIG: &str = "require('editorconfig').parse(file, {unset: true})";
const LEGACY_ESLINT: &str = "new (require('eslint').ESLint)().calculateConfigForFile(file)";
const FLAT_ESLINT: &str =
    "new (require('eslint/use-at-your-own-risk').FlatESLint)().calculateConfigForFile(file)";

/// A repository that holds a package's files, with the other samples installed.
fn package(name: &str) -> World {
    let mut world = bare();
    world.install("node");
    world.set_env("NODE_PATH", tool("config-readers/node_modules"));
    world.link("tsc", &tool("checkers/node_modules/.bin/tsc"));
    let samples = tool("config-samples/node_modules");
    world.sh(&format!("cp -R '{0}/{name}/.' . && cp -R '{0}' .", samples.display()));
    world
}

fn ours(world: &World, file: &str, tool: &str) -> Value {
    world.tribunal(&["conventions", file, "--json"]).expect(0).json()[tool].take()
}

fn theirs(world: &World, file: &str, promise: &str) -> Value {
    let script = format!(
        "const file = require('path').resolve('{file}'); {promise}.then(it => console.log(JSON.stringify(it)))"
    );
    world.write("../ask.cjs", script).try_sh("node ../ask.cjs").expect(0).json()
}

#[track_caller]
fn agrees_with_tsc(world: &World, file: &str, project: &str) {
    if !world.repo.join(file).exists() {
        world.write(file, "");
    }
    let mut ours = ours(world, file, "typescript");
    // `--showConfig` leaves out what is only about its own output.
    ours.as_object_mut().unwrap().remove("pretty");
    let mut shown = world.try_sh(&format!("tsc --showConfig -p {project}")).expect(0).json();
    let options = shown["compilerOptions"].as_object_mut().unwrap();
    options
        .retain(|name, _| !ours[name].is_null() || !DERIVED_BY_TSC.split(' ').any(|it| it == name));
    assert!(!options.is_empty());
    assert_eq!(ours, json!(options), "{file}");
}

#[test]
fn compiler_options_agree_with_tsc() {
    for (name, file, project) in [
        ("es-errors", "index.d.ts", "."),
        ("gts", "src/index.ts", "."),
        ("rxjs", "src/index.ts", "."),
        ("side-channel", "index.d.ts", "."),
        ("thread-stream", "index.d.ts", "."),
    ] {
        agrees_with_tsc(&package(name), file, project);
    }
}

#[test]
fn each_file_of_a_vite_template_gets_the_options_of_its_own_project() {
    let world = package("create-vite");
    for template in ["preact", "qwik", "react", "solid", "vue"] {
        for (file, project) in [("src/new.ts", "app"), ("vite.config.ts", "node")] {
            let folder = format!("template-{template}-ts");
            let project = format!("{folder}/tsconfig.{project}.json");
            agrees_with_tsc(&world, &format!("{folder}/{file}"), &project);
        }
    }
    agrees_with_tsc(&world, "template-lit-ts/src/new.ts", "template-lit-ts");
}

#[test]
fn shared_compiler_options_are_found_as_tsc_finds_them() {
    let world = package("encoding");
    for extends in [
        json!("@sindresorhus/tsconfig"),
        json!("@ljharb/tsconfig"),
        json!("@vue/tsconfig/tsconfig.lib.json"),
        json!(["@tsconfig/strictest", "gts/tsconfig-google"]),
        json!("../node_modules/rxjs/src/tsconfig.esm5.json"),
    ] {
        let own =
            json!({"extends": extends, "include": ["."], "compilerOptions": {"sourceMap": null}});
        world.write("app/tsconfig.json", own.to_string());
        agrees_with_tsc(&world, "app/index.ts", "app");
    }
}

#[test]
fn options_agree_with_prettier() {
    for name in ["encoding", "gts", "minimatch", "smart-buffer", "ts-algebra"] {
        let world = package(name);
        for has_editorconfig in [false, true] {
            if has_editorconfig {
                world.sh("cp node_modules/qs/.editorconfig .");
            }
            for file in ["src/a.ts", "test/a.js", "README.md"] {
                let ours = ours(&world, file, "prettier");
                let mut theirs = theirs(&world, file, PRETTIER);
                // An endless `printWidth` has no JSON form.
                theirs.as_object_mut().unwrap().retain(|_, value| !value.is_null());
                assert_eq!(ours, theirs, "{name} {file}");
            }
        }
    }
}

#[test]
fn shared_options_overrides_and_indentation_agree_with_prettier() {
    let world = package("encoding");
    let config = "module.exports = {...require('gts/.prettierrc.json'), overrides: [
        {files: '*.ts?(x)', excludeFiles: '*.d.ts', options: {semi: false}},
        {files: ['lib/**/*.js'], options: {tabWidth: 8}}]}";
    let sections = "[a.*]\nindent_size=3\n[b.*]\nindent_style=tab\nindent_size=4\ntab_width=8
        [c.*]\nindent_style=space\nindent_size=tab\ntab_width=5\n[d.*]\nindent_size=tab\nend_of_line=CRLF";
    world.write(".prettierrc.js", config).write(".editorconfig", sections);
    for file in ["a.ts", "x/b.tsx", "c.d.ts", "lib/x/d.js", "x/lib/d.js"] {
        assert_eq!(ours(&world, file, "prettier"), theirs(&world, file, PRETTIER), "{file}");
    }
}

#[test]
fn properties_agree_with_editorconfig() {
    for name in ["qs", "side-channel"] {
        let world = package(name);
        for file in ["lib/a.js", "test/a.js", "README.md", "LICENSE.md", "dist/qs.js", "Makefile"] {
            let ours = ours(&world, file, "editorconfig");
            let mut theirs = theirs(&world, file, EDITORCONFIG);
            // The library fills in `tab_width` from `indent_size`.
            if ours["tab_width"].is_null() {
                theirs.as_object_mut().unwrap().remove("tab_width");
            }
            assert_eq!(ours, theirs, "{name} {file}");
        }
    }
}

/// ESLint makes each rule a list, and a flat config's severity a number.
fn comparable(config: &Value) -> Value {
    let rules = config["rules"].as_object().unwrap().iter().map(|(name, rule)| {
        let mut rule = rule.as_array().cloned().unwrap_or_else(|| vec![rule.clone()]);
        let level = ["off", "warn", "error"].iter().position(|word| rule[0] == *word);
        rule[0] = level.map_or(rule[0].clone(), Value::from);
        (name.clone(), Value::from(rule))
    });
    Value::Object(rules.collect())
}

/// ESLint completes a rule's options with the defaults from its schema.
fn drop_filled_in_options(theirs: &mut Value, ours: &Value) {
    for (name, rule) in theirs.as_object_mut().unwrap() {
        for (place, options) in rule.as_array_mut().unwrap().iter_mut().enumerate() {
            if let Value::Object(options) = options {
                options.retain(|key, _| !ours[name][place][key].is_null());
            }
        }
    }
}

#[test]
fn legacy_rules_agree_with_eslint() {
    for name in ["es-errors", "qs", "side-channel"] {
        let world = package(name);
        // A preset's rules are not read, so ESLint gets an empty one.
        world.write("node_modules/@ljharb/eslint-config/index.js", "module.exports = {}");
        for file in ["index.js", "test/a.js"] {
            let (ours, theirs) =
                (ours(&world, file, "eslint"), theirs(&world, file, LEGACY_ESLINT));
            assert_eq!(ours["extends"], json!(["@ljharb"]));
            let (ours, mut theirs) = (comparable(&ours), comparable(&theirs));
            drop_filled_in_options(&mut theirs, &ours);
            assert_eq!(ours, theirs, "{name} {file}");
        }
    }
}

#[test]
fn flat_rules_agree_with_eslint() {
    let world = package("encoding");
    world.write("base.js", "module.exports = [{rules: {quotes: ['error', 'single'], curly: 2}}]");
    let config = "const base = require('./base'); const lax = {curly: 'off'}
        module.exports = [...base,
          {files: ['test/**/*.js'], ignores: ['**/keep.js'], rules: {...lax, quotes: 'warn'}},
          {files: [['lib/**', '**/*.mjs'], '*.cjs'], rules: {semi: [1, 'never']}}]";
    world.write("eslint.config.js", config);
    for file in ["a.js", "test/x/a.js", "test/keep.js", "lib/a.mjs", "a.mjs", "a.cjs", "x/a.cjs"] {
        let (ours, theirs) = (ours(&world, file, "eslint"), theirs(&world, file, FLAT_ESLINT));
        assert_eq!(comparable(&ours), comparable(&theirs), "{file}");
    }
}
