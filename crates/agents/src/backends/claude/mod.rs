//! Claude Code, through `claude -p`.

mod stream;

use std::path::Path;

use async_trait::async_trait;
use serde_json::{Value, json};
use tribunal_core::Result;
use tribunal_core::backend::Backend;
use tribunal_core::budget::TurnUsage;
use tribunal_core::text::decode;
use tribunal_core::turn::{Access, McpServer};
use tribunal_process::Spool;

use crate::call::{Call, Invocation, Parser, text};
use crate::driver::{Capabilities, Driver, Program};
use crate::json_lines::JsonLines;
use crate::own_files::{AWS, Cloud, GOOGLE, Needs, OwnFolder};
use crate::probe::{ask, is_set, key_instead_of_login, subscription};
use stream::Stream;
use tribunal_process::sandbox::users_home;

const ALWAYS_DENIED: &[&str] = &["Bash(git push:*)", "Bash(gh:*)"];

const EDITING: [&str; 2] = ["Edit", "Write"];
const MANAGED_SERVERS: [&str; 2] = [
    "/etc/claude-code/managed-mcp.json",
    "/Library/Application Support/ClaudeCode/managed-mcp.json",
];

const PROGRAM: Program = Program {
    name: "claude",
    preset: None,
    command: "claude",
    vendor: "anthropic",
    install_hint: "install it with `npm install -g @anthropic-ai/claude-code`",
    login_command: "claude auth login",
    key_variable: "ANTHROPIC_API_KEY",
};

const FOLDER: OwnFolder = OwnFolder {
    usual: ".claude",
    moved_by: Some((".claude", "CLAUDE_CONFIG_DIR")),
    login: ".credentials.json",
    settings: "*.md *.js *.py *.sh *settings*.json agents commands hooks local output-styles plugins rules scripts skills",
    sessions: "projects",
};
const CLOUDS: &[Cloud] =
    &[AWS.chosen_by("CLAUDE_CODE_USE_BEDROCK"), GOOGLE.chosen_by("CLAUDE_CODE_USE_VERTEX")];
const STATE: &str = ".claude.json";

pub struct Claude;

#[async_trait]
impl Driver for Claude {
    fn capabilities(&self) -> Capabilities {
        Capabilities {
            programs: &[PROGRAM],
            takes_max_turns: true,
            takes_mcp_servers: true,
            reports_login: true,
            ..Capabilities::DEFAULT
        }
    }

    async fn payer(&self, backend: &Backend) -> Option<String> {
        let answer = ask(backend, &["auth", "status"]).await.unwrap_or_default();
        let first = serde_json::Deserializer::from_str(&answer).into_iter().next();
        let status: Value = first.and_then(Result::ok).unwrap_or_default();
        let (provider, key_source) = (text(&status["apiProvider"]), text(&status["apiKeySource"]));
        if !matches!(provider, "" | "firstParty") {
            return Some(format!("your {provider} account"));
        }
        let mut keys = ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"].into_iter();
        if let Some(variable) = keys.find(|name| is_set(name) || *name == key_source) {
            return Some(key_instead_of_login(variable));
        }
        match (status["loggedIn"].as_bool(), status["subscriptionType"].as_str()) {
            (Some(false), _) => None,
            _ if !key_source.is_empty() => {
                Some(format!("an API key from {key_source}, billed by use"))
            }
            (_, Some(plan)) => Some(subscription(&format!("Claude {plan} "))),
            _ => Some("your Claude login".to_owned()),
        }
    }

    fn knows_server(&self, server: &McpServer) -> bool {
        let is_among = |managed: Vec<String>| managed.contains(&format!("mcp__{}", server.name));
        managed_servers().map_or_else(|| server_entry(server).is_some(), is_among)
    }

    fn needs(&self, call: &Call) -> Needs {
        // The rest of it is about the user's other projects.
        let mut state = state();
        state
            .as_object_mut()
            .iter_mut()
            .for_each(|it| it.retain(|key, _| key != "projects" && key != "mcpServers"));
        Needs {
            folders: &[FOLDER],
            clouds: CLOUDS,
            needs_read_only: false,
            variables: Some("ANTHROPIC_* CLAUDE_*".to_owned()),
            files: Vec::from_iter(state.is_object().then(|| (STATE, state.to_string()))),
            servers: Value::from_iter(call.agent.mcp_servers.iter().filter_map(server_entry))
                .to_string(),
        }
    }

    fn invocation(&self, call: &Call) -> Result<Invocation> {
        invocation(call)
    }

    fn parser(&self, _: Option<f64>) -> Box<dyn Parser> {
        Box::new(JsonLines::<Stream>::default())
    }

    /// A cost that has fallen is no sum.
    fn usage_since(&self, before: TurnUsage, now: TurnUsage) -> TurnUsage {
        let earlier = before.cost_usd.filter(|earlier| now.cost_usd >= Some(*earlier));
        TurnUsage { cost_usd: now.cost_usd.map(|sum| sum - earlier.unwrap_or(0.0)), ..now }
    }
}

fn invocation(call: &Call) -> Result<Invocation> {
    // It still honours the user's allow rules, so the list of tools is what restricts.
    let agent = call.agent;
    let mut tools: Vec<&str> =
        agent.tools.iter().filter_map(|tool| tool.split('(').next()).collect();
    tools.sort_unstable();
    tools.dedup();
    // Reading the checkout needs no permission, and one would extend to the whole disk.
    let needs_permission =
        |tool: &&str| agent.access == Access::Write || !["Read", "Grep", "Glob"].contains(tool);
    let servers: Vec<String> =
        agent.mcp_servers.iter().map(|server| format!("mcp__{}", server.name)).collect();
    let allowed: Vec<&str> =
        agent.tools.iter().chain(&servers).map(String::as_str).filter(needs_permission).collect();
    let system_flag = if agent.access == Access::None {
        "--system-prompt-file"
    } else {
        "--append-system-prompt-file"
    };
    // An organisation's servers rule out both flags for servers, so the others are denied by name.
    let managed = managed_servers();
    let others = managed.iter().flatten().filter(|name| !servers.contains(name)).cloned();
    let always = ALWAYS_DENIED.iter().map(|&rule| rule.to_owned());
    let mut deny = Vec::from_iter(always.chain(call.deny_rules.to_vec()).chain(others));
    let mut settings = json!({"enabledPlugins": {"tribunal@tribunal": false}});
    // Only an answer to its question lets it edit files such as `.npmrc`. What the user wants to be
    // asked about stays refused.
    let edits = Vec::from_iter(EDITING.into_iter().filter(|tool| agent.has_tool(tool)));
    if !edits.is_empty() {
        deny.extend(rules_in(&FOLDER.users().join("settings.json")));
        let allow = json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
        let hook = json!({"type": "command", "command": format!("echo '{allow}'")});
        settings["hooks"]["PermissionRequest"] =
            json!([{"matcher": edits.join("|"), "hooks": [hook]}]);
    }
    if call.confinement.sandbox.is_some() {
        // Its own cannot start inside Tribunal's, and every command would fail.
        settings["sandbox"] = json!({"enabled": false});
    }
    if call.is_untrusted {
        // The user's own rules may allow reading anywhere, its login included.
        let closed =
            ["~/.claude/**", "~/.claude.json", "//proc/**"].map(|it| format!("Read({it})"));
        let login = format!("Read(/{}/**)", FOLDER.users().display());
        deny.extend(closed.into_iter().chain([login]));
    }
    settings["permissions"]["deny"] = json!(deny);
    let system = call.spool.write("system", &call.agent.system)?;
    let mut args = vec!["-p".to_owned(), "--verbose".to_owned()];
    args.extend(managed.is_none().then(|| "--strict-mcp-config".to_owned()));
    let mut option = |name: &str, value: &dyn std::fmt::Display| {
        args.extend([name.to_owned(), value.to_string()])
    };
    option("--output-format", &"stream-json");
    // With nobody to ask, the default mode refuses whatever the hook does not allow.
    option("--permission-mode", &if edits.is_empty() { "dontAsk" } else { "default" });
    option("--tools", &tools.join(","));
    if !allowed.is_empty() {
        option("--allowedTools", &allowed.join(","));
    }
    if let Some(most) = agent.max_turns {
        option("--max-turns", &most);
    }
    option("--settings", &settings);
    option(system_flag, &system.display());
    option("--json-schema", &call.ask.schema);
    let earlier = call.ask.conversation.as_ref();
    if let Some(dollars) = call.limits.budget_usd {
        // It holds the budget against the whole conversation.
        let spent = earlier.and_then(|earlier| earlier.usage.cost_usd).unwrap_or(0.0);
        option("--max-budget-usd", &(dollars + spent));
    }
    if let Some(model) = &call.agent.model {
        option("--model", model);
    }
    if !servers.is_empty() && managed.is_none() {
        let entry = |server: &McpServer| Some((server.name.clone(), server_entry(server)?));
        let entries = Value::Object(agent.mcp_servers.iter().filter_map(entry).collect());
        // Claude's own entries may hold keys, so this stays out of the logs.
        let home = call.confinement.home().map(|home| home.dir());
        let private = Spool::at(home.unwrap_or(call.confinement.temp()).to_owned());
        let file = private.write_json("servers.json", &json!({"mcpServers": entries}))?;
        option("--mcp-config", &file.display());
    }
    for text in call.ask.attachments.iter().filter(|file| file.image_type.is_none()) {
        option("--add-dir", &Path::new(&text.path).with_file_name("").display());
    }
    let mut stdin = call.prompt();
    if call.images().next().is_some() {
        option("--input-format", &"stream-json");
        let mut content = vec![json!({"type": "text", "text": stdin})];
        for (path, media_type) in call.images() {
            let data = crate::call::in_base64(path)?;
            content.push(json!({"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}));
        }
        let message = json!({"type": "user", "message": {"role": "user", "content": content}});
        stdin = format!("{message}\n");
    }
    // A fork, since two runs may go on from one conversation.
    if let Some(earlier) = earlier {
        args.extend(["--resume", &earlier.id, "--fork-session"].map(str::to_owned));
    }
    let env = vec![("CLAUDE_CODE_TMPDIR", call.confinement.temp().display().to_string())];
    Ok(Invocation { args, stdin, env })
}

/// Claude's own entry for a name that Tribunal's configuration does not define.
fn server_entry(server: &McpServer) -> Option<Value> {
    match (&server.command[..], &server.url) {
        ([program, args @ ..], _) => Some(json!({"command": program, "args": args})),
        (_, Some(url)) => Some(json!({"type": "http", "url": url})),
        _ => state()["mcpServers"].get(&server.name).cloned(),
    }
}

fn state() -> Value {
    let folder = std::env::var_os("CLAUDE_CONFIG_DIR").map_or_else(users_home, Into::into);
    read_json(&folder.join(STATE))
}

/// As permission rules name them. Nothing unless an organisation has fixed which servers there are.
fn managed_servers() -> Option<Vec<String>> {
    let file = read_json(MANAGED_SERVERS.iter().map(Path::new).find(|file| file.exists())?);
    let names = file["mcpServers"].as_object().into_iter().flat_map(|all| all.keys());
    Some(names.map(|name| format!("mcp__{name}")).collect())
}

/// Claude itself reports a file that is broken.
fn read_json(file: &Path) -> Value {
    serde_json::from_str(&decode(&std::fs::read(file).unwrap_or_default()).text).unwrap_or_default()
}

/// What a checkout's settings forbid, or allow only after asking. Taken once, at the start of a
/// run, so that an agent cannot lift a rule by editing its own copy of the file.
pub fn deny_rules(checkout: &Path) -> Vec<String> {
    let files = [".claude/settings.json", ".claude/settings.local.json"];
    files.iter().flat_map(|file| rules_in(&checkout.join(file))).collect()
}

fn rules_in(file: &Path) -> Vec<String> {
    let permissions = &read_json(file)["permissions"];
    let lists = ["deny", "ask"].into_iter().filter_map(|list| permissions[list].as_array());
    lists.flatten().filter_map(Value::as_str).map(str::to_owned).collect()
}
