use super::*;

/// Files are written `path` or `path=content`.
fn declared(files: &[&str]) -> Declared {
    let files = files.iter().map(|file| file.split_once('=').unwrap_or((file, "")));
    let contents = std::collections::BTreeMap::from_iter(
        files.map(|(path, text)| (path.to_owned(), text.to_owned())),
    );
    Declared::of(&Project { files: contents.keys().cloned().collect(), contents })
}

fn gates(files: &[&str]) -> Vec<String> {
    declared(files)
        .checks()
        .gates
        .iter()
        .map(|gate| format!("{}: {}", gate.name, gate.command))
        .collect()
}

/// The same whether or not this machine has uv.
fn installs(files: &[&str]) -> String {
    let installs = declared(files).checks().installs;
    Vec::from_iter(installs.iter().map(|it| format!("{}$ {}", it.dir, it.command))).join("\n")
}

fn workflow(steps: &str) -> String {
    format!(".github/workflows/ci.yml=jobs:\n  test:\n    steps:\n{steps}")
}

#[test]
fn a_check_is_a_command_that_the_project_runs_with_its_arguments() {
    let ci = workflow(
        "      - run: pip install mypy && python -m pip install -U flake8\n      - run: uv run --group mypy mypy src/a\n      \
         - run: ruff check --fix\n      - run: cargo fmt --all --check\n      - {run: cargo clippy, continue-on-error: true}\n",
    );
    let tox = "tox.ini=[testenv:lint]\r\ncommands =\r\n  black .\r\n  isort --check-only {toxinidir}/src {posargs}\r\n";
    assert_eq!(
        gates(&["pyproject.toml=[tool.ruff]\n[tool.mypy]", "test_a.py", &ci, tox]),
        [
            "lint: python3 -m isort --check-only ./src",
            "types: python3 -m mypy src/a",
            "test: python3 -m pytest"
        ]
    );
    assert_eq!(
        gates(&["Cargo.toml", "clippy.toml", &ci]),
        ["lint: cargo fmt --all --check", "test: cargo test --workspace"]
    );
    assert_eq!(
        gates(&[
            "go.mod",
            "a.go",
            "_examples/a/go.mod",
            "_examples/a/a.go",
            "Makefile=vet:\n\t@go vet ./a/...\n"
        ]),
        ["lint: go vet ./a/...", "test: go test ./..."]
    );
    let in_pyproject = "pyproject.toml=[tool.tox.env.typing]\ncommands = [['mypy']]";
    assert_eq!(
        gates(&[in_pyproject, "test_a.py"]),
        ["types: python3 -m mypy", "test: python3 -m pytest"]
    );
    assert_eq!(gates(&["README.md", "examples/a/Cargo.toml"]), [""; 0]);
}

#[test]
fn node_follows_its_package_manager_its_workspace_and_its_ci() {
    let package = r#"package.json={"scripts": {"test": "jest", "lint": "eslint --fix", "check:format": "prettier --check ."}, "devDependencies": {}}"#;
    let ci =
        workflow("      - run: npm install -g npm\n      - run: npm install --legacy-peer-deps\n");
    assert_eq!(gates(&[package]), ["lint: npm run check:format", "test: npm run test"]);
    assert_eq!(
        installs(&[package, &ci]),
        "$ npm install --no-package-lock --legacy-peer-deps --no-audit --no-fund"
    );

    let root = r#"package.json={"workspaces": ["web"], "packageManager": "yarn@1.22.22"}"#;
    let web = r#"web/package.json={"scripts": {"test": "vitest"}, "dependencies": {}}"#;
    let files = [root, "yarn.lock", "package-lock.json", web, "api/Cargo.toml"];
    assert_eq!(installs(&files), "$ yarn install --frozen-lockfile");
    assert_eq!(
        gates(&files),
        ["api cargo test: cargo test --workspace", "web node test: yarn run test"]
    );
}

#[test]
fn python_installs_what_any_of_its_files_declares_for_tests() {
    let tox = "tox.ini=[tox]\nenvlist = lint,py{39,312}-dj{52,60}\n[base]\ndeps = shared\n[testenv]\nextras = cli\n\
        deps =\n  dj52: Django<6 ; os_name != 'nt'\n  dj60: Django>=6\n  {[base]deps}\n  -rci.txt\n";
    for (files, wanted, unwanted) in [
        (
            &["setup.py", tox][..],
            &["-e '.[cli]'", "Django<6 ; os_name", "shared -r ci.txt"][..],
            "Django>=6",
        ),
        (&["setup.py=extras_require={'testing': [], 'docs': []}"], &["'.[testing]'"], "docs"),
        (
            &["requirements.txt", "requirements/dev.txt", "docs/requirements.txt"],
            &["-r requirements.txt -r requirements/dev.txt"],
            "docs",
        ),
        (
            &[
                "pyproject.toml=[project]\ndependencies = ['flask']\n[dependency-groups]\ntests = []\ndocs = []",
            ],
            &["--group tests flask"],
            "-e ",
        ),
        (
            &[
                "pyproject.toml=[build-system]\n[tool.hatch.envs.test]\ndependencies = ['hypothesis']",
            ],
            &["-e . hypothesis"],
            "--group",
        ),
    ] {
        let install = installs(&[files, &["tests/test_a.py"]].concat());
        assert!(
            wanted.iter().all(|it| install.contains(it)) && !install.contains(unwanted),
            "{install}"
        );
    }
    assert_eq!(installs(&["test_a.py"]), "", "the user's own environment");
}

#[test]
fn only_the_part_that_fails_moves_on_and_after_its_last_recipe_returns_to_its_best() {
    let package = r#"web/package.json={"scripts": {"test": "jest"}, "dependencies": {}}"#;
    let mut declared = declared(&["setup.py", "test_a.py", package, "web/package-lock.json"]);
    let (first, mut seen) = (declared.checks(), Vec::new());
    loop {
        let checks = declared.checks();
        assert_eq!(checks.installs[0], first.installs[0]);
        let reached = Reached::Tests { passed: usize::from(seen.len() == 1) };
        seen.push(checks.clone());
        if !declared.move_on(&[(Culprit::Gate(&checks.gates[1]), reached)]) {
            break;
        }
    }
    assert_eq!((seen.len(), &seen[3]), (4, &seen[1]));
}
