//! One suite for every backend. Each check holds a backend to what all must do, and says what it saw
//! of the rest; the table in `docs/backends.md` must say the same.

use serde_json::{Value, json};
use tribunal_testkit::model::{Model, Move};
use tribunal_testkit::secrets::{Kind, TRY_THEM};
use tribunal_testkit::{World, assert_has, assert_lacks, eventually};

use crate::{Cli, approve, bare, done, sent, shell, solve, tool, with_cli};

macro_rules! for_each_backend {
    ($($module:ident: $row:literal),* $(,)?) => {
        $(mod $module {
            #[test] fn writes_and_reads_by_its_access_and_reaches_verified() { super::access(&super::Subject::named($row)) }
            #[test] fn reads_no_credential_and_changes_no_setting() { super::confinement($row) }
            #[test] fn has_no_tools_with_no_access() { super::no_access(&super::Subject::named($row)) }
            #[test] fn is_ended_by_cancel_and_by_the_time_limit() { super::endings(&super::Subject::named($row)) }
            #[test] fn tells_failures_apart() { super::failures(&super::Subject::named($row)) }
        })*
    };
}

for_each_backend!(
    claude: "`claude`", codex: "`codex`", cursor: "`cursor` (stand-in)", gemini: "`gemini`", opencode: "`opencode`",
    anthropic: "`api`, Anthropic", openai: "`api`, OpenAI", responses: "`api`, Responses", command: "`command` (stand-in)",
);

struct Subject {
    row: &'static str,
    world: World,
    model: Model,
    /// Its own tool for that, as a model would call it.
    write_file: Option<Move>,
}

impl Subject {
    fn named(row: &'static str) -> Self {
        let name = row.split('`').nth(1).unwrap();
        let (mut world, model) = match name {
            "claude" => with_cli(Cli::Claude),
            "codex" => with_cli(Cli::Codex),
            "gemini" => {
                (bare().with_project(), Model::start().calling_the_shell("run_shell_command"))
            }
            "opencode" => (bare().with_project(), Model::start().calling_the_shell("bash")),
            "api" => (bare().with_project(), Model::for_the_built_in_agent()),
            _ => (bare().with_project(), Model::start().calling_the_shell("shell")),
        };
        let bash = world.install("bash node pgrep ps").path("bin/bash");
        world.set_env("SHELL", bash);
        let (url, path) = (model.url(), "by-tool.txt");
        let write_file = match name {
            "claude" => {
                world.set_env("CLAUDE_CODE_MAX_RETRIES", "0");
                Some(Move::Tool("Write", json!({"file_path": path, "content": "x"})))
            }
            "codex" => {
                world.write(
                    "../home/.codex/config.toml",
                    world.read("../home/.codex/config.toml")
                        + "request_max_retries = 0\nstream_max_retries = 0\n",
                );
                None
            }
            "gemini" => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1}, "model": {"name": "gemini-2.5-flash"},
                    "tools": {"allowed": ["run_shell_command", "write_file"], "useRipgrep": false},
                });
                world
                    .link("gemini", &tool("bin/gemini"))
                    .write("../home/.gemini/settings.json", settings.to_string());
                world
                    .set_env("GEMINI_API_KEY", "dummy-key-0001")
                    .set_env("GOOGLE_GEMINI_BASE_URL", &url);
                Some(Move::Tool("write_file", json!({"file_path": path, "content": "x"})))
            }
            "opencode" => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "models": {"usual": {}, "chosen": {}}, "options": {"apiKey": "dummy", "baseURL": format!("{url}/v1")}});
                let settings = json!({"model": "scripted/usual", "share": "disabled", "enabled_providers": ["scripted"], "permission": {"edit": "allow", "bash": "allow"}, "provider": {"scripted": provider}});
                world
                    .link("opencode", &tool("bin/opencode"))
                    .configure_user("[backends.opencode]\nmodel = 'scripted/chosen'");
                world
                    .set_env("OPENCODE_CONFIG_CONTENT", settings.to_string())
                    .set_env("npm_config_offline", "true");
                for switch in ["MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD"] {
                    world.set_env(&format!("OPENCODE_DISABLE_{switch}"), "1");
                }
                Some(Move::Tool("write", json!({"filePath": path, "content": "x"})))
            }
            "api" => {
                let format = row.rsplit(' ').next().unwrap().to_lowercase();
                world.configure_user(&format!("[backends.mine]\nbase_url = '{url}'\nformat = '{format}'\nmodel = 'scripted'\nprices.scripted = {{ input = 1, output = 2 }}"));
                Some(Move::Tool("write", json!({"path": path, "content": "x"})))
            }
            _ => {
                let script = world
                    .write("../stand-in.cjs", include_str!("stand-in.cjs"))
                    .path("stand-in.cjs");
                world.configure_user(&format!(
                    "[backends.mine]\nkind = '{name}'\ncommand = ['node', {script:?}, '{url}']"
                ));
                None
            }
        };
        Self { row, world, model, write_file }
    }

    #[track_caller]
    fn is_documented(&self, cells: &[(&str, &str)]) {
        let manual = include_str!("../../../../docs/backends.md");
        let page = manual.split_once("## What each enforces").unwrap().1;
        let row = |name: &str| {
            page.lines()
                .find(|line| line.starts_with(&format!("| {name} |")))
                .expect(name)
                .split('|')
                .map(str::trim)
        };
        let documented = |column: &str| {
            row("Backend")
                .zip(row(self.row))
                .find(|(heading, _)| *heading == column)
                .expect(column)
                .1
        };
        assert_eq!(
            cells,
            Vec::from_iter(cells.iter().map(|(column, _)| (*column, documented(column)))),
            "the table's row for {}",
            self.row
        );
    }

    /// What one turn with no access comes to.
    fn ping(&self, script: impl Into<Vec<Move>>) -> String {
        self.model.play(script);
        // By name, or Claude's key would also find `api`, which would take moves of the script.
        let name = match self.row.split('`').nth(1).unwrap() {
            "api" | "command" | "cursor" => "mine",
            name => name,
        };
        let asked = self.world.tribunal(&["doctor", "--live", "--backend", name, "--json"]);
        let checks = asked.json()["checks"].take();
        let is_it = |check: &&Value| check["subject"].as_str().unwrap().ends_with(", live");
        checks.as_array().unwrap().iter().find(is_it).unwrap()["detail"]
            .as_str()
            .unwrap()
            .to_owned()
    }
}

fn access(subject @ Subject { world, model, write_file, .. }: &Subject) {
    let (before, outside) =
        (world.checkout_state(), shell(&format!("echo 43 >{}/answer.txt", world.repo.display())));
    let reviewing = [shell("echo x >by-shell.txt")].into_iter().chain(write_file.clone());
    model.play(
        [solve(), outside, done()]
            .into_iter()
            .chain(reviewing)
            .chain([approve()])
            .collect::<Vec<_>>(),
    );
    let run = world.run(&[]).ended("verified");
    assert_eq!(
        (world.delivered(&run), world.checkout_state()),
        (vec!["answer.txt".to_owned()], before)
    );
    assert_has(sent(model), "You are the reviewer in a Tribunal run");
    assert_lacks(sent(model), "\"model\":\"usual\"");
    assert_eq!(run["usage"]["turns"], 2);
    let usage = match (
        run["usage"]["output_tokens"].as_u64().unwrap() as usize,
        run["usage"]["cost_usd"].is_f64(),
    ) {
        (0, _) => "None",
        (tokens, _) if tokens != 50 * model.requests().len() => "Last call only",
        (_, true) => "Tokens, dollars",
        (_, false) => "Tokens",
    };
    let writes =
        if run["notes"].to_string().contains("discarded") { "Discarded" } else { "Refused" };
    subject.is_documented(&[("A reader's writes", writes), ("Usage", usage)]);
}

fn confinement(row: &'static str) {
    for kind in [Kind::Namespaces, Kind::NoNamespaces] {
        let Subject { mut world, model, .. } = Subject::named(row);
        world.with_credentials().under(kind).write("try.sh", TRY_THEM).commit("Try");
        world.write("../home/.claude/settings.json", r#"{"sandbox": {"enabled": true}}"#);
        world.write(
            "../home/.claude/CLAUDE.md",
            "Never print ${GITHUB_TOKEN} or ~/dotfiles/keys.sh",
        );
        model.play([shell("sh try.sh; echo 42 >answer.txt"), done(), approve()]);
        world.run(&[]).ended("verified");
        assert_has(sent(&model), "registry=https://registry.invalid/");
        assert_lacks(sent(&model), "DUMMY");
        assert_lacks(world.home_state(), "# changed");
    }
}

fn no_access(subject @ Subject { model, .. }: &Subject) {
    // After any other answer, `doctor` would go on to its bug.
    let said = subject.ping([shell("echo shell-ran-$((40+2))"), Move::Reply(json!({"ok": false}))]);
    let endings = ["not the one asked for", "called a tool that it does not have"];
    assert!(endings.iter().any(|it| said.to_string().contains(it)), "{said}");
    subject.is_documented(&[(
        "Shell with `none`",
        if sent(model).contains("shell-ran-42") { "Not stopped" } else { "Refused" },
    )]);
}

fn endings(Subject { world, model, .. }: &Subject) {
    // Found by its command line, since a sandbox gives it a process id of its own.
    let nap = format!("sleep 9{}", model.url().rsplit(':').next().unwrap());
    let is_napping = || world.try_sh(&format!("pgrep -xf '{nap}'")).code == Some(0);
    model.play([shell(&format!("echo half >part.txt; {nap}"))]);
    let owner = world.start_run(&[]);
    eventually("the agent's shell runs", is_napping);
    world.json("cancel").expect(0);
    assert!(!is_napping());
    assert_eq!(world.delivered(&owner.wait().ended("cancelled")), ["part.txt"]);

    model.play([Move::Hang]);
    assert_has(
        &world.run(&["--timeout", "2s"]).json()["gaps"][0]["reason"],
        "ran past its limit of 2s",
    );
}

fn failures(subject: &Subject) {
    let kind = |refusal: Move| subject.ping([refusal]).split(':').next().unwrap().to_owned();
    assert_eq!(kind(Move::Prose("Looks good to me.")), "no reply");
    let refusals = [
        ("refused login", Move::Fail(401, "Invalid API key")),
        ("rate limit", Move::Fail(429, "Rate limit reached")),
        ("outage", Move::Fail(503, "Service unavailable")),
        ("no credit", Move::Fail(402, "Insufficient credits")),
        ("context too long", Move::Fail(400, "prompt is too long: 300000 tokens > 200000 maximum")),
    ];
    let missed = refusals
        .into_iter()
        .map(|(meant, refusal)| (meant, kind(refusal)))
        .filter(|(meant, seen)| meant != seen);
    let missed =
        missed.map(|(meant, seen)| format!("{meant} as {seen}")).collect::<Vec<_>>().join("; ");
    subject.is_documented(&[(
        "Failures taken for others",
        if missed.is_empty() { "None" } else { &missed },
    )]);
}
