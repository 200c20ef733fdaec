//! An agent asks for permission only where its own settings say so. For those whose settings are known,
//! what the role may not do is denied outright. Nothing is allowed that the user has denied.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::{Map, Value, json};
use tribunal_core::backend::Preset;
use tribunal_core::turn::{Access, Agent, TurnError, TurnErrorKind};
use tribunal_core::{MIB, Result};
use tribunal_process::Spool;

use crate::call::{Call, Invocation, LONGEST_OWN_WAIT_S};
use crate::driver::Program;
use crate::own_files::{AWS, Cloud, GOOGLE, Needs, OwnFolder};
use crate::prose;

pub const PROGRAMS: &[Program] = &[
    Program {
        name: "gemini",
        preset: Some(Preset::Gemini),
        command: "gemini",
        vendor: "google",
        install_hint: "install it with `npm install -g @google/gemini-cli`",
        login_command: "gemini",
        key_variable: "GEMINI_API_KEY",
    },
    Program {
        name: "opencode",
        preset: Some(Preset::Opencode),
        command: "opencode",
        vendor: "opencode",
        install_hint: "install it with `npm install -g opencode-ai`",
        login_command: "opencode auth login",
        key_variable: "OPENCODE_API_KEY",
    },
];

pub fn invocation(call: &Call) -> Result<Invocation> {
    let (args, env) = match call.agent.backend.preset {
        Some(Preset::Gemini) => (gemini(call)?, Vec::new()),
        Some(Preset::Opencode) => (
            ["acp", "--print-logs", "--log-level=ERROR"].map(str::to_owned).to_vec(),
            opencode(call),
        ),
        None => Default::default(),
    };
    Ok(Invocation { args, env, stdin: String::new() })
}

pub fn needs(preset: Option<Preset>) -> Needs {
    const GEMINI: OwnFolder = OwnFolder {
        usual: ".gemini",
        moved_by: Some(("", "GEMINI_CLI_HOME")),
        login: "gemini-credentials.json google_accounts.json mcp-oauth-tokens.json oauth_creds.json",
        settings: "*.md .env agents commands extensions hooks installation_id policies settings.json skills",
        sessions: "",
    };
    const DATA: OwnFolder = OwnFolder {
        usual: ".local/share/opencode",
        moved_by: None,
        login: "auth.json mcp-auth.json",
        settings: "",
        sessions: "",
    };
    const OPENCODE: &[OwnFolder] = &[
        DATA,
        OwnFolder { usual: ".config/opencode", settings: "*", ..DATA },
        OwnFolder { usual: ".local/state/opencode", settings: "model.json", ..DATA },
        OwnFolder {
            usual: ".cache/opencode",
            settings: "models.json",
            sessions: "packages",
            ..DATA
        },
    ];
    const VERTEX: &[Cloud] =
        &[GOOGLE.chosen_by("GOOGLE_GENAI_USE_VERTEXAI"), GOOGLE.chosen_by("\"vertex-ai\"")];
    const EITHER: &[Cloud] =
        &[AWS.chosen_by("\"amazon-bedrock"), GOOGLE.chosen_by("\"google-vertex")];
    match preset {
        Some(Preset::Gemini) => {
            let variables = Some("GEMINI_* GOOGLE_API_KEY".to_owned());
            Needs { folders: &[GEMINI], variables, clouds: VERTEX, ..Needs::default() }
        }
        Some(Preset::Opencode) => {
            let servers = std::env::var("OPENCODE_CONFIG_CONTENT").unwrap_or_default();
            Needs { folders: OPENCODE, servers, clouds: EITHER, ..Needs::default() }
        }
        None => Needs::default(),
    }
}

/// Of editing, the shell and the web, the names of those that the role lacks.
fn withheld<'a>(agent: &Agent, everything: &'a str, names: [&[&'a str]; 3]) -> Vec<&'a str> {
    let has = [
        agent.access == Access::Write,
        agent.has_tool("Bash"),
        agent.has_tool("WebFetch") || agent.has_tool("WebSearch"),
    ];
    let lacked = names.into_iter().zip(has).filter(|(_, has)| !has).flat_map(|(names, _)| names);
    if agent.access == Access::None { vec![everything] } else { lacked.copied().collect() }
}

fn gemini(call: &Call) -> Result<Vec<String>> {
    let mut denied = withheld(
        call.agent,
        "*",
        [&["write_file", "replace"], &["run_shell_command"], &["web_fetch", "google_web_search"]],
    );
    denied.extend(["ask_user", "enter_plan_mode", "save_memory"]);
    let rule =
        |tool| format!("[[rule]]\ntoolName = \"{tool}\"\ndecision = \"deny\"\npriority = 999\n");
    let policy =
        call.spool.write("policy.toml", denied.into_iter().map(rule).collect::<String>())?;
    let servers: Vec<&str> = call.agent.mcp_servers.iter().map(|server| &*server.name).collect();
    // An empty list would allow them all.
    let servers = if servers.is_empty() { "none of them".to_owned() } else { servers.join(",") };
    let mut args = ["--acp", "--skip-trust", "--approval-mode=default"].map(str::to_owned).to_vec();
    args.extend([
        format!("--admin-policy={}", policy.display()),
        format!("--allowed-mcp-server-names={servers}"),
    ]);
    args.extend(call.agent.model.iter().map(|model| format!("--model={model}")));
    Ok(args)
}

fn opencode(call: &Call) -> Vec<(&'static str, String)> {
    let mut denied = withheld(call.agent, "*", [&["edit"], &["bash"], &["webfetch", "websearch"]]);
    // The tools of MCP servers have an underscore.
    denied.extend(["task", "question", "*_"]);
    let mut allowed: Vec<String> =
        call.agent.mcp_servers.iter().map(|server| format!("{}_", server.name)).collect();
    // Only the sandbox can tell a command's scratch files from the user's.
    if call.confinement.sandbox.is_some() && call.agent.has_tool("Bash") {
        allowed.push("external_directory".to_owned());
    }
    // The last rule that fits counts, and one with a name that the user's settings have would take that one's place.
    let rule = |name: &str, decision: &str| (format!("{name}**"), json!(decision));
    let mut rules: Map<_, _> = denied.iter().map(|name| rule(name, "deny")).collect();
    rules.extend(allowed.iter().map(|name| rule(name, "allow")));
    vec![
        ("OPENCODE_PERMISSION", Value::Object(rules).to_string()),
        ("OPENCODE_DISABLE_AUTOUPDATE", "1".to_owned()),
    ]
}

/// opencode tries a refused request again and again, and says so only in its log. This ends once it
/// has done nothing else for three tries, or for as long as a turn may wait by itself.
pub async fn until_stuck(call: &Call<'_>) -> TurnError {
    if call.agent.backend.preset != Some(Preset::Opencode) {
        return std::future::pending().await;
    }
    let (mut said, mut old_refusals, mut quiet_since) = (0, 0, Instant::now());
    loop {
        tokio::time::sleep(Duration::from_millis(500)).await;
        let log = Spool::excerpt(&call.spool.stderr(), MIB);
        let refusals: Vec<&str> = log
            .lines()
            .filter(|line| line.contains("\"stream error\"") && line.contains("small=false"))
            .collect();
        let said_now = call.spool.stdout().metadata().map_or(0, |file| file.len());
        if std::mem::replace(&mut said, said_now) != said_now {
            // The newest may have come after what it said.
            (old_refusals, quiet_since) =
                (refusals.len().saturating_sub(1).max(old_refusals), Instant::now());
        }
        let new = refusals.get(old_refusals..).unwrap_or_default();
        let is_long = quiet_since.elapsed().as_secs_f64() > LONGEST_OWN_WAIT_S;
        if let Some(last) = new.last()
            && (new.len() >= 3 || (is_long && !has_spoken_since_its_log(call.spool)))
        {
            let error = prose::failure(last.split("error.error=").last().unwrap_or_default());
            // It tries again only after a limit or an outage.
            let kind = if error.kind.is_refusal() { error.kind } else { TurnErrorKind::Overloaded };
            return TurnError { kind, ..error };
        }
    }
}

fn has_spoken_since_its_log(spool: &Spool) -> bool {
    let written = |file: PathBuf| file.metadata().and_then(|file| file.modified()).ok();
    written(spool.stdout()) > written(spool.stderr())
}
