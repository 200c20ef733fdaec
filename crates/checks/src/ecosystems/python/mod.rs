//! Python: a private virtual environment from what the project declares, or else the user's own.

mod dependencies;
mod environment;
mod hatch;
mod install;
mod pytest;
mod test_env;
mod tox;
mod unittest;

use std::path::Path;

use tribunal_core::Result;
use tribunal_core::gate::GateKind;

use crate::home::InHome::*;
pub use environment::{editable_projects, environments_in};

use super::{Ecosystem, Facts, Linter, Mixed, matches};
use crate::command_line::{join, last_command, program, quote, strs, unwrapped};
use crate::declared::{Check, Folder, Recipe, Script, linters_among, without_flags};
use crate::environment::{Environment, Place};
use crate::mix::with_sections;
use crate::runner::{Missing, Runner};
use crate::sources::Syntax;
use crate::versions::{Manager, Tool};
use crate::{pattern, runner};
use test_env::TestEnv;

pub struct Python;

const TESTS: &[&str] = &["test.py", "tests.py", "test_*.py", "*_test.py"];
const FACTS: Facts = Facts {
    name: "python",
    syntax: &[PYTHON],
    runners: &[&pytest::Pytest, &unittest::Unittest],
    markers: &[
        "Pipfile",
        "manage.py",
        "pyproject.toml",
        "pytest.ini",
        "requirements.txt",
        "setup.cfg",
        "setup.py",
        "tox.ini",
    ],
    manifests: &[
        "*requirements*.{in,txt}",
        "**/requirements/*.txt",
        "constraints*.txt",
        ".python-version",
        "hatch.toml",
        "tox.toml",
    ],
    lock_files: &["Pipfile.lock", "pdm.lock", "poetry.lock", "uv.lock"],
    dependencies: &[".venv", "venv"],
    scratch: &["__pycache__"],
    metadata: &["*.egg-info", "*version.py", "*version__.py", ".pdm-python", "__pycache__"],
    artifacts: &[
        ".coverage",
        ".hypothesis",
        ".{mypy,pytest,ruff}_cache",
        ".nox",
        ".tox",
        "__pycache__",
        "*.egg-info",
        "*.{pyc,pyo}",
    ],
    tests: &["conftest.py"],
    suites: TESTS,
    runner_settings: &[
        ".coveragerc",
        "noxfile.py",
        "pytest.ini",
        "pytest.py",
        "runtests.py",
        "sitecustomize.py",
        "tox.ini",
        "unittest.py",
    ],
    linter_settings: &[
        ".flake8",
        ".mypy.*",
        ".pylintrc",
        ".ruff.*",
        "mypy.ini",
        "pyrightconfig.json",
        "ruff.*",
    ],
    mixed: &["pyproject.toml", "setup.cfg"],
    linters: &[
        Linter::lint("ruff check"),
        Linter::lint("flake8"),
        Linter::lint("pylint"),
        Linter::format("ruff format", &["--check", "--diff"]),
        Linter::format("black", &["--check"]),
        Linter::format("isort", &["--check", "--check-only", "-c"]),
        Linter::types("mypy"),
        Linter::types("pyright"),
    ],
    programs: &[("python3", "install Python 3"), ("python", "install Python 3")],
    interpreters: &["python", "python3"],
    launchers: &["coverage", "hatch", "pdm", "pipenv", "poetry", "python", "python3*", "uv", "uvx"],
    tool: Some(Tool {
        program: "python3",
        names: &["python"],
        version_files: &[".python-version"],
        range: ("pyproject.toml", |text| {
            let project = &toml::from_str::<serde_json::Value>(text).ok()?["project"];
            project["requires-python"].as_str().map(Into::into)
        }),
        managers: &[
            Manager { usual: ".pyenv", programs: "versions/*/bin" },
            Manager { usual: ".local/share/uv/python", programs: "*/bin" },
        ],
    }),
    home: &[
        Tool(".pyenv"),
        Moved(".pyenv", "PYENV_ROOT"),
        Settings(".config/pypoetry/config.toml"),
        Settings(".config/uv/uv.toml"),
        Settings(".pip"),
        Moved(".config/pip/pip.conf", "PIP_CONFIG_FILE"),
        Settings(".config/pip/pip.conf"),
        Login(".config/pypoetry/auth.toml"),
        Login(".local/share/uv/credentials"),
        Cache(".cache/pip/"),
        Moved(".cache/pip", "PIP_CACHE_DIR"),
        Cache(".cache/uv/"),
        Moved(".cache/uv", "UV_CACHE_DIR"),
        Downloads(".local/share/uv/python/", 1),
        Moved(".local/share/uv/python", "UV_PYTHON_INSTALL_DIR"),
        Cache(".cache/pypoetry/"),
        Moved(".cache/pypoetry", "POETRY_CACHE_DIR"),
        Downloads(".cache/huggingface/hub/", 1),
        Moved(".cache/huggingface", "HF_HOME"),
        LoginVariables("PDM_* PIP_* POETRY_* UV_*"),
        NamedBy(
            "CONDA_PREFIX PIP_CERT PIP_CONSTRAINT PIP_FIND_LINKS PYTHONPATH REQUESTS_CA_BUNDLE UV_FIND_LINKS",
        ),
    ],
    ..Facts::NONE
};
const PYTHON: Syntax = Syntax {
    files: &["*.py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    functions: &["function_definition"],
    test: r"def test\w*$",
    example: ">>>",
    check: r"\bassert |\b(_?(assert|check|verify)\w*|raises|warns|fail|deprecated_call) \(",
    runner: r#"(?i)pytest|\bunittest\b|["']test["'].*sys\.argv"#,
    // `except Exception` lets it through.
    breaks: &[r#"raise BaseException("tribunal-" + "broke-ID");"#],
    comment: "#",
    redefines: true,
    ..Syntax::NONE
};

const PYTEST: &str = "python3 -m pytest";

impl Ecosystem for Python {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipes(&self, folder: &Folder) -> Vec<Recipe> {
        let Some(first_test) = folder.files().find(|path| matches(TESTS, path)) else {
            return Vec::new();
        };
        let env = TestEnv::of(folder);
        let commands = [env.all_commands.clone(), folder.commands()].concat();
        // As a module, so that one from outside the environment does not stand in.
        let linters = linters_among(&commands, FACTS.linters, "python3 -m ");
        let usual = Check::new(GateKind::Test, usual_test(folder, first_test));
        let mut ways =
            vec![own_tests(folder, &env), vec![Check { env: env.script.env.clone(), ..usual }]];
        ways.retain(|tests| !tests.is_empty());
        let needs_pytest = ways.iter().flatten().any(|test| test.command.contains("-m pytest"));
        let with = |install: Option<String>| {
            let recipe = |tests: &Vec<Check>| Recipe {
                install: install.clone(),
                gates: [&linters[..], tests].concat(),
            };
            Vec::from_iter(ways.iter().map(recipe))
        };
        install::commands(folder, &env, needs_pytest).into_iter().flat_map(with).collect()
    }

    fn rest(&self, folder: &Folder) -> Option<Check> {
        let own = own_tests(folder, &TestEnv::of(folder));
        let lines = own.iter().filter(|it| it.command.contains("-m pytest"));
        let words = Vec::from_iter(lines.filter_map(|it| last_command(&it.command)).flatten());
        let arguments = without_flags(&strs(&words), &[], &["--{deselect,ignore,rootdir}", "-c"]);
        let is_path = |word: &&&str| {
            let path = Path::new(word.trim_start_matches("./"));
            !path.as_os_str().is_empty() && folder.files().any(|it| Path::new(it).starts_with(path))
        };
        let ignored = String::from_iter(
            arguments.iter().filter(is_path).map(|it| format!(" --ignore={}", quote(it))),
        );
        // A filter that starts with `not` leaves tests out on purpose.
        let picks = |pair: &[&str]| {
            matches!(pair[0], "-k" | "-m") && pair[1] != "pytest" && !pair[1].starts_with("not ")
        };
        let command = match arguments.windows(2).any(picks) {
            true => PYTEST.to_owned(),
            false if ignored.is_empty() => return None,
            false => format!("{PYTEST}{ignored}"),
        };
        Some(Check { command, ..own.into_iter().next()? })
    }

    /// The first test shows which runner it was written for.
    fn reads(&self, path: &str) -> bool {
        matches(TESTS, path)
    }

    fn prepare(&self, place: &Place, environment: &mut Environment) -> Result<()> {
        environment::prepare(place, environment)
    }

    fn only_installs(&self, words: &[&str]) -> bool {
        install::only_installs(words)
    }

    fn built_from_source(&self, manifest: &Path) -> bool {
        matches(FACTS.markers, &manifest.to_string_lossy())
            && environment::holds_built_code(&manifest.with_file_name(".venv"))
    }

    fn needs(&self, words: &[&str]) -> Option<(String, String)> {
        let [python, "-m", module, ..] = words else { return None };
        let find =
            "import importlib.util as u, sys; sys.exit(not u.find_spec(sys.argv[1].split('.')[0]))";
        python.contains("python").then(|| (module.to_string(), join(&[python, "-c", find, module])))
    }

    fn is_artifact(&self, path: &Path) -> bool {
        path.join("pyvenv.cfg").is_file()
    }

    fn mix(&self, part: Mixed, _: &str, code: &str, other: &str) -> Option<String> {
        match part {
            Mixed::Tests => with_sections(code, other, &["[tool.pytest", "[tool:pytest"]),
            Mixed::Linters => with_sections(
                code,
                other,
                &["[tool.ruff", "[tool.mypy", "[[tool.mypy", "[mypy", "[flake8"],
            ),
        }
    }
}

/// The command that runs all of the project's tests.
fn usual_test(folder: &Folder, first_test: &str) -> String {
    let is_manifest = |file: &&str| {
        (matches(FACTS.markers, file) || matches(FACTS.manifests, file))
            && (!file.contains('/') || file.starts_with("requirements/"))
    };
    let mentions =
        |word| folder.files().filter(is_manifest).any(|file| folder.read(file).contains(word));
    let names_pytest = folder.has("pytest.ini") || folder.has("conftest.py") || mentions("pytest");
    let script = ["runtests.py", "tests/runtests.py"].into_iter().find(|file| folder.has(file));
    if folder.has("manage.py") && !mentions("pytest-django") {
        "python3 manage.py test".to_owned()
    } else if let Some(script) = script.filter(|_| !names_pytest) {
        format!("python3 {script}")
    } else if !names_pytest && folder.read(first_test).contains("TestCase)") {
        // Discovery does not enter a folder that is no package.
        let top = first_test.split_once('/').map(|(top, _)| top);
        let start = top.filter(|top| !folder.has(&format!("{top}/__init__.py")));
        format!(
            "python3 -m unittest discover{}",
            start.map_or(String::new(), |top| format!(" -s {}", quote(top)))
        )
    } else {
        PYTEST.to_owned()
    }
}

/// Those of tox or Hatch, else those of CI.
fn own_tests(folder: &Folder, env: &TestEnv) -> Vec<Check> {
    let mut tests = env.script.gates(own_test);
    if tests.is_empty() {
        tests = Script::only_gates(&folder.scripts(), own_test);
        tests.iter_mut().for_each(|test| test.env.extend(env.script.env.clone()));
    }
    tests
}

/// A command of the project's that runs tests, as the environment's Python would start it. It
/// measures no coverage, and runs to the end.
fn own_test(line: &[String]) -> Option<String> {
    const ALONE: &[&str] = &["--{cov-*,no-cov*,exitfirst,failfast,lf,last-failed,testmon}", "-x"];
    const WITH_A_VALUE: &[&str] =
        &["--{basetemp,maxfail,cov}", "--cov-{config,context,fail-under,report}"];
    runner::started_by(line)?;
    let words = strs(unwrapped(line));
    let (name, arguments) = program(&words);
    let start = match name {
        _ if pytest::Pytest.is_started_by(&words) => vec!["-m", "pytest"],
        _ if !unittest::Unittest.is_started_by(&words) => return None,
        "django-admin" => vec!["-m", "django"],
        _ if name.ends_with(".py") => vec![words[0].trim_start_matches("./")],
        module => vec!["-m", module],
    };
    let is_for_python =
        |word: &&str| line[0].starts_with("python") && pattern!(r"^-[bBOWX]").is_match(word);
    let options = strs(&line[1..]).into_iter().take_while(is_for_python).collect();
    let line = join(
        &[vec!["python3"], options, start, without_flags(arguments, ALONE, WITH_A_VALUE)].concat(),
    );
    // Such a runner only changes the report's format, and says less than Tribunal's own.
    let line = pattern!(r" --testrunner[ =]\S*(?i:xml|junit)\S*").replace(&line, "");
    Some(pattern!(r" -([lqsv]*)x([lqsv]*)\b").replace(&line, " -$1$2").into_owned())
}

fn missing(message: &str) -> Option<Missing> {
    let in_a_package = pattern!(
        r"(?m)^(E\s+)?(ModuleNotFoundError|ImportError: .*(site-packages|shared object))|: No module named"
    );
    let in_the_project = pattern!(concat!(
        r"(?m)^(E\s+)?(ImportError: |NameError|SyntaxError|IndentationError|AttributeError: (module|type object)",
        r"|AttributeError: '[A-MO-Z]\w+' object has no|TypeError: .*(unexpected keyword|positional argument))",
    ));
    // The package is there, so this is one of its modules, unless a set-up would generate it.
    let submodule = pattern!(r"No module named '\w+\.([\w.]+)'").captures(message);
    if submodule.is_some_and(|name| !name[1].contains("version")) {
        return Some(Missing::Code);
    }
    let code = || in_the_project.is_match(message).then_some(Missing::Code);
    in_a_package.is_match(message).then_some(Missing::Dependency).or_else(code)
}
