//! `conventions`: each tool's config, as people write and save it.

use serde_json::{Value, json};
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::bare;

/// A file for each tool, with a setting and where it shows in the reply.
const CONFIGS: [(&str, &str, &str); 8] = [
    (
        "tsconfig.json",
        "{\n// why\n\"compilerOptions\": {\"maxNodeModuleJsDepth\": 3,},\n}\n",
        "/typescript/maxNodeModuleJsDepth",
    ),
    (
        "eslint.config.js",
        "// why\nexport default [{rules: {indent: [2, 3]}}]\n",
        "/eslint/rules/indent/1",
    ),
    (".prettierrc", "semi: false\ntabWidth: 3\n", "/prettier/tabWidth"),
    (".editorconfig", "root = true\n[*]\nindent_size = 3\n", "/editorconfig/indent_size"),
    (".markdownlint.yaml", "MD007:\n  indent: 3\n", "/markdownlint/MD007/indent"),
    ("rustfmt.toml", "edition = '2024'\ntab_spaces = 3\n", "/rustfmt/tab_spaces"),
    ("pyproject.toml", "[tool.ruff]\nindent-width = 3\n", "/ruff/indent-width"),
    ("biome.jsonc", "{\n\"formatter\": {\"indentWidth\": 3}\n}\n", "/biome/formatter/indentWidth"),
];

fn project(files: &[(&str, &str)]) -> World {
    let world = bare();
    files.iter().for_each(|(path, text)| _ = world.write(path, text));
    world
}

#[track_caller]
fn at(world: &World, path: &str) -> Value {
    world.tribunal(&["conventions", path, "--json"]).expect(0).json()
}

#[test]
fn a_tool_with_no_config_is_absent() {
    let world = project(&[
        ("package.json", "{}"),
        ("pyproject.toml", "[project]"),
        ("../.prettierrc", "semi: false"),
    ]);
    world.sh("mkdir tsconfig.json && mkfifo .editorconfig");
    let absent = json!({
        "projectRoot": world.repo, "typescript": null, "eslint": null, "prettier": null,
        "editorconfig": null, "markdownlint": null, "rustfmt": null, "ruff": null, "biome": null,
        "sources": {}, "warnings": [],
    });
    assert_eq!(world.tribunal(&["conventions", "--json"]).expect(0).json(), absent);
    assert_has(world.tribunal(&["conventions", "/nowhere/x.ts"]).expect(2).stderr, "is outside");
}

#[test]
fn files_read_the_same_however_they_were_saved() {
    let savers: [fn(&str) -> Vec<u8>; 5] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.trim_end().into(),
        |text| text.replace('\n', "  \n").into(),
    ];
    for save in savers {
        let world = bare();
        CONFIGS.iter().for_each(|(name, text, _)| _ = world.write(name, save(text)));
        let reply = at(&world, "src/a.ts");
        CONFIGS.iter().for_each(|(name, _, place)| {
            assert_eq!(reply.pointer(place), Some(&json!(3)), "{name}")
        });
        assert_eq!(reply["warnings"], json!([]));
    }
}

#[test]
fn a_broken_config_is_named_with_its_line_and_hides_no_other() {
    for (broken, text, _) in CONFIGS {
        let world = project(&CONFIGS.map(|(name, text, _)| (name, text)));
        world.write(broken, format!("{}\n}} ]\n", text.trim_end()));
        let reply = at(&world, "a.ts");
        assert_has(&reply["warnings"][0], &format!("{broken}:{}: ", text.lines().count() + 1));
        for (name, _, place) in CONFIGS.iter().filter(|(name, ..)| *name != broken) {
            assert_eq!(reply.pointer(place), Some(&json!(3)), "{name}");
        }
    }
}

#[test]
fn a_slip_gets_its_file_its_line_and_the_nearest_key() {
    let world = project(&[
        (
            "tsconfig.json",
            "{\"compilerOptions\": {\n\"strict\": \"yes\",\n\"noImplicitany\": true}}",
        ),
        (".eslintrc.yml", "root: true\nrule: {}"),
        (".prettierrc", "semi: true\nsingleQuotes: true\ntailwindConfig: x"),
        (".editorconfig", "[*]\nindent_sise = 2\nnonsense\ncharset = utf-8\nindent_style = spaces"),
    ]);
    let reply = at(&world, "a.ts");
    let slips = json!([
        "tsconfig.json:2: `strict` must be true or false",
        "tsconfig.json:3: unknown key `noImplicitany`; did you mean `noImplicitAny`?",
        ".eslintrc.yml:2: unknown key `rule`; did you mean `rules`?",
        ".prettierrc:2: unknown key `singleQuotes`; did you mean `singleQuote`?",
        ".editorconfig:2: unknown key `indent_sise`; did you mean `indent_size`?",
        ".editorconfig:5: `indent_style` must be space or tab",
        ".editorconfig:3: expected `[pattern]` or `key = value`",
    ]);
    assert_eq!((&reply["warnings"], &reply["editorconfig"]["charset"]), (&slips, &json!("utf-8")));
}

#[test]
fn compiler_options_follow_extends_through_files_and_packages() {
    let world = project(&[
        (
            "app/tsconfig.json",
            r#"{"extends": ["../base", "@x/a/web", "b"], "compilerOptions": {"jsx": null, "alwaysStrict": false}}"#,
        ),
        (
            "base.json",
            r#"{"compilerOptions": {"strict": true, "jsx": "react", "outDir": "out", "target": "es5"}}"#,
        ),
        ("node_modules/@x/a/package.json", r#"{"exports": {"./*": {"require": "./c/*.json"}}}"#),
        ("node_modules/@x/a/c/web.json", r#"{"compilerOptions": {"target": "ES2022"}}"#),
        ("node_modules/b/package.json", r#"{"tsconfig": "own.json"}"#),
        ("node_modules/b/own.json", r#"{"compilerOptions": {"rootDir": "${configDir}/src"}}"#),
        ("web/jsconfig.json", r#"{"compilerOptions": {"checkJs": true}}"#),
    ]);
    let reply = at(&world, "app/src/a.ts");
    let picked = ["target", "outDir", "rootDir", "noImplicitAny", "alwaysStrict", "jsx"]
        .map(|name| &reply["typescript"][name]);
    assert_eq!(json!(picked), json!(["es2022", "../out", "./src", true, false, null]));
    assert_eq!(reply["sources"]["typescript"][3], "node_modules/b/own.json");
    assert_eq!(at(&world, "web/a.js")["typescript"], json!({"checkJs": true}));
}

#[test]
fn a_cycle_and_a_missing_base_are_named() {
    let world = project(&[
        ("tsconfig.json", r#"{"extends": ["./a", "gone", "../outside"]}"#),
        ("a.json", "{\"compilerOptions\": {\"noEmit\": true},\n\"extends\": \"./tsconfig.json\"}"),
        ("../outside.json", r#"{"compilerOptions": {"strict": true}}"#),
        ("ruff.toml", "extend = 'ruff.toml'"),
    ]);
    let reply = at(&world, ".");
    assert_eq!(reply["typescript"], json!({"noEmit": true}));
    assert_has(&reply["warnings"], "a.json:2: a cycle: tsconfig.json -> a.json -> tsconfig.json");
    assert_has(&reply["warnings"], "tsconfig.json:1: `gone` was not found");
    assert_has(&reply["warnings"], "a cycle: ruff.toml -> ruff.toml");
}

#[test]
fn a_file_gets_the_options_of_the_referenced_project_that_includes_it() {
    let world = project(&[
        (
            "tsconfig.json",
            r#"{"files": [], "references": [{"path": "./app.json"}, {"path": "tools"}]}"#,
        ),
        (
            "app.json",
            r#"{"include": ["src"], "exclude": ["**/*.test.ts"], "compilerOptions": {"jsx": "preserve"}}"#,
        ),
        (
            "tools/tsconfig.json",
            r#"{"include": ["../*.config.*", "../src/**/*.test.ts"], "compilerOptions": {"noEmit": true}}"#,
        ),
    ]);
    for path in ["src/[id]/a.tsx", "."] {
        assert_eq!(at(&world, path)["typescript"], json!({"jsx": "preserve"}));
    }
    for path in ["vite.config.ts", "src/a.test.ts"] {
        assert_eq!(at(&world, path)["typescript"], json!({"noEmit": true}));
    }
}

#[test]
fn a_flat_config_is_resolved_for_each_file() {
    let config = "import js from '@eslint/js'
        import tseslint from 'typescript-eslint'
        import { defineConfig as define, globalIgnores } from 'eslint/config'
        import shared from './shared.mjs'
        const strict = { eqeqeq: ['error', 'smart'] } as const
        export default define(globalIgnores(['dist/']), js.configs.recommended, ...shared, tseslint.config({
          files: ['**/*.{ts,tsx}'], ignores: ['**/*.d.ts'], extends: [tseslint.configs.strict],
          languageOptions: { parser: tseslint.parser },
          rules: { ...strict, quotes: 'warn', curly: process.env.CI ? 2 : 0 },
        }))";
    let shared = "export default [{rules: {quotes: ['error', 'single'], curly: 1}}]";
    let world =
        project(&[("eslint.config.ts", config), ("shared.mjs", shared), (".eslintrc", "{}")]);
    let reply = at(&world, "src/a.ts");
    let expected = json!({
        "configType": "flat", "parser": "typescript-eslint#parser",
        "extends": ["@eslint/js#configs.recommended", "typescript-eslint#configs.strict"],
        "rules": {"quotes": ["warn", "single"], "eqeqeq": ["error", "smart"]},
    });
    assert_eq!(reply["eslint"], expected);
    assert_has(&reply["warnings"], "eslint.config.ts:9: `process.env.CI ? 2 : 0` cannot be read");
    assert_has(&reply["warnings"], "the rules of presets are not read");
    assert_eq!(at(&world, "a.d.ts")["eslint"]["rules"]["curly"], 1);
    assert_eq!(at(&world, "dist/x/a.js")["eslint"]["ignored"], true);
}

#[test]
fn legacy_configs_cascade_as_far_as_root() {
    let world = project(&[
        (".eslintrc.json", r#"{"rules": {"above": 2}}"#),
        (
            "a/package.json",
            r#"{"eslintConfig": {"root": true, "extends": ["airbnb", "./base"], "parser": "p"}}"#,
        ),
        (
            "a/base.js",
            "module.exports = {rules: {semi: [2, 'never']}, overrides: [{files: '*.ts', excludedFiles: '*.d.ts', rules: {typed: 1}}]}",
        ),
        ("a/b/.eslintrc.yaml", "rules:\n  semi: warn\n  curly: off"),
    ]);
    let rules = json!({"semi": ["warn", "never"], "typed": 1, "curly": "off"});
    let expected =
        json!({"configType": "legacy", "parser": "p", "extends": ["airbnb"], "rules": rules});
    assert_eq!(at(&world, "a/b/c.ts")["eslint"], expected);
    assert_eq!(at(&world, "a/c.d.ts")["eslint"]["rules"], json!({"semi": [2, "never"]}));
}

#[test]
fn a_script_is_never_run_and_what_it_hides_is_said() {
    let script =
        "require('fs').writeFileSync('ran', '')\nmodule.exports = {semi: false, tabWidth: width()}";
    let world =
        project(&[("prettier.config.cjs", script), (".eslintrc.js", "module.exports = build()")]);
    let reply = at(world.install("node"), "a.js");
    assert!(!world.repo.join("ran").exists());
    assert_eq!(reply["prettier"], json!({"semi": false}));
    for said in [
        "prettier.config.cjs:1: `require(",
        "prettier.config.cjs:2: `width()`",
        ".eslintrc.js:1: `build()`",
    ] {
        assert_has(&reply["warnings"], said);
    }
}

#[test]
fn prettier_is_read_in_all_its_forms() {
    for form in [
        ("package.json", r#"{"prettier": {"semi": false}}"#),
        ("package.json", r#"{"prettier": "@x/prettier-config"}"#),
        ("package.yaml", "prettier:\n  semi: false"),
        (".prettierrc", "{\"semi\": false, /* why */}"),
        (".prettierrc", "\"@x/prettier-config\""),
        (".prettierrc.json", r#"{"$schema": "x", "semi": false}"#),
        (".prettierrc.json5", "{semi: false,}"),
        (".prettierrc.yaml", "---\nsemi: false"),
        (".prettierrc.yml", "{semi: false}"),
        (".prettierrc.toml", "semi = false"),
        (".prettierrc.js", "'use strict'\nexports.semi = false"),
        (".prettierrc.cjs", "const config = {}; config.semi = false; module.exports = config"),
        (".prettierrc.mjs", "import base from '@x/prettier-config'; export default {...base}"),
        (
            ".prettierrc.ts",
            "import type {Config} from 'prettier'\nconst it: Config = {semi: false}\nexport {it as default}",
        ),
        ("prettier.config.js", "const semi = false\nexport default /* why */ ({semi})"),
        ("prettier.config.mts", "export default {['semi']: false} satisfies Config"),
        ("prettier.config.cts", "export = {semi: false}"),
        ("prettier.config.mjs", "export {default} from '@x/prettier-config'"),
    ] {
        let shared = ("node_modules/@x/prettier-config/index.js", "module.exports = {semi: false}");
        let reply = at(&project(&[form, shared]), "src/a.ts");
        assert_eq!(
            (&reply["prettier"], &reply["warnings"]),
            (&json!({"semi": false}), &json!([])),
            "{form:?}"
        );
    }
}

#[test]
fn editorconfig_is_resolved_for_each_file_and_reaches_prettier() {
    let world = project(&[
        (".editorconfig", "[*]\ncharset = latin1"),
        (
            "a/.editorconfig",
            "root = true\n[*]\nindent_style = Space\nindent_size = 2\n[*.{md,txt}]\nindent_size = 4\n[b/*.js]\nmax_line_length = 99",
        ),
        ("a/b/.editorconfig", "[*.js]\nindent_size = unset"),
    ]);
    assert_eq!(at(&world, "a")["editorconfig"], json!({"indent_style": "space", "indent_size": 2}));
    let reply = at(&world, "a/b/c.js");
    assert_eq!(reply["editorconfig"], json!({"indent_style": "space", "max_line_length": 99}));
    assert_eq!(reply["prettier"], Value::Null);
    world.write(
        ".prettierrc",
        "overrides:\n- {files: '*.md', excludeFiles: old.md, options: {tabWidth: 8}}",
    );
    assert_eq!(at(&world, "a/new.md")["prettier"], json!({"useTabs": false, "tabWidth": 8}));
    assert_eq!(at(&world, "a/old.md")["prettier"], json!({"useTabs": false, "tabWidth": 4}));
}

#[test]
fn markdownlint_ruff_and_biome_follow_what_they_extend() {
    let world = project(&[
        (".markdownlint-cli2.jsonc", r#"{"config": {"extends": "base.yml", "MD013": false}}"#),
        ("base.yml", "default: true\nMD013: {line_length: 90}"),
        ("a/.markdownlintrc", r#"{"MD001": false}"#),
        (
            "pyproject.toml",
            "[tool.ruff]\nline-length = 99\nlint = {select = ['E'], ignore = ['E1']}",
        ),
        ("a/ruff.toml", "extend = '../pyproject.toml'\nlint.ignore = ['E2']"),
        ("b/.ruff.toml", "extend = '../pyproject.toml'\nlint.select = ['F']"),
        ("biome.json", r#"{"formatter": {"lineWidth": 90, "indentStyle": "tab"}}"#),
        (
            "a/biome.json",
            r#"{"extends": "//", "overrides": [{"includes": ["*.ts", "!old.ts"], "formatter": {"lineWidth": 70}}]}"#,
        ),
    ]);
    let (a, b) = (at(&world, "a/new.ts"), at(&world, "b/new.ts"));
    assert_eq!(a["markdownlint"], json!({"MD001": false}));
    assert_eq!(b["markdownlint"], json!({"default": true, "MD013": false}));
    assert_eq!(
        a["ruff"],
        json!({"line-length": 99, "lint": {"select": ["E"], "ignore": ["E1", "E2"]}})
    );
    assert_eq!(b["ruff"]["lint"], json!({"select": ["F"]}));
    assert_eq!(a["biome"], json!({"formatter": {"lineWidth": 70, "indentStyle": "tab"}}));
    assert_eq!(at(&world, "a/old.ts")["biome"]["formatter"]["lineWidth"], 90);
}

#[test]
fn a_config_that_would_grow_without_end_gets_a_warning() {
    let deep = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
    let lines = |count: usize, line: fn(usize) -> String| (1..count).map(line).collect::<String>();
    let doubling = lines(60, |n| format!("const a{n} = [a{0}, a{0}]\n", n - 1));
    let deepening = lines(9000, |n| format!("const a{n} = [a{}]\n", n - 1));
    let aliases = lines(60, |n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    for (name, text) in [
        ("tsconfig.json", deep.clone()),
        (".prettierrc.yaml", deep.clone()),
        ("rustfmt.toml", format!("a = {deep}")),
        ("rustfmt.toml", format!("{}a = 1", "a.".repeat(50_000))),
        ("eslint.config.js", format!("export default {deep}")),
        ("eslint.config.js", format!("export default a{}", ".b()".repeat(50_000))),
        ("eslint.config.js", format!("{doubling}export default a59")),
        ("eslint.config.js", format!("{deepening}export default a8999")),
        ("eslint.config.js", "const a = [b], b = [a]; export default b".into()),
        ("eslint.config.js", "module.exports = require('./eslint.config.js')".into()),
        (".prettierrc.yaml", format!("a0: &a0 x\n{aliases}")),
        (
            ".prettierrc.yaml",
            format!("a: &a {}\nb: [{}]", "x".repeat(500_000), "*a,".repeat(90_000)),
        ),
        (".editorconfig", format!("[{}b]\nindent_size = 2", "*a".repeat(40))),
        (".editorconfig", format!("[{}]\nindent_size = 2", "{a,".repeat(50_000))),
        (".prettierrc", "#".repeat(2 << 20)),
    ] {
        let reply = at(&project(&[(name, &text)]), &"a".repeat(80));
        assert_has(&reply["warnings"][0], name);
    }
    let world = project(&[("tsconfig.json", r#"{"extends": "./0"}"#), ("40.json", "{}")]);
    for n in 0..40 {
        world.write(
            format!("{n}.json"),
            json!({"extends": vec![format!("./{}", n + 1); 2]}).to_string(),
        );
    }
    assert_has(&at(&world, ".")["warnings"], "stopped after following");
}

#[test]
fn the_terminal_shows_settings_sources_and_warnings() {
    let mut world = project(&[
        ("rustfmt.toml", "max_width = 90\nx = \"\\u001b[2J\""),
        (".prettierrc", "{"),
        ("src/a.rs", ""),
    ]);
    world.cwd = world.repo.join("src");
    let text = world.tribunal(&["conventions", "a.rs"]).expect(0).stdout;
    for part in
        ["rustfmt  rustfmt.toml\n  max_width  90", "No config for biome", "warning: .prettierrc:1:"]
    {
        assert_has(&text, part);
    }
    assert_lacks(text, "\u{1b}");
}
