//! The catalog's files as people save them, and other tools' files.

use serde_json::json;
use tribunal_testkit::{assert_has, assert_lacks};

use super::{as_people_save, ask, each, refusal};
use crate::bare;

const AGENT_JSON: &str = r#"{
  // As CodingBuddy has it.
  "name": "Data Engineer", "description": "Builds pipelines",
  "role": {"title": "Senior Data Engineer", "type": "primary", "expertise": ["Spark", "dbt",]},
  "context_files": [".ai-rules/rules/core.md"],
  "communication": {"style": "terse"},
}
"#;
const BUDDY_JSON: &str = r#"{
  "language": "ko", /* Korean */
  "techStack": {"backend": ["NestJS"]},
  "ai": {"primaryAgent": "backend-developer", "excludeAgents": ["seo-specialist", "mobile-developer"]},
  "auto": {"maxIteration": 9, "maxIterations": 5},
  "context": {"maxArrayItems": 10},
}
"#;
const AUTODEV_JSON: &str = r#"{
  "schema_version": "1.0.0",
  "qa_retry_limit": 1,
  "agents": {"architect": {"model": "opus", "effort": "high"}, "designer": {"disabled": false}, "judge": {"max_turns": "many"}},
  "hive": {"enabled": true}
}
"#;

#[test]
fn every_format_reads_the_same_however_it_was_saved() {
    let formats: [(&str, &str, &[&str]); 13] = [
        (
            ".tribunal/roles/db.md",
            "---\ndescription: >-\n  Two\n  lines.\ntools:\n  - Read\n---\nÜber\n\n- SQL\n",
            &["roles", "db"],
        ),
        (
            ".claude/agents/db.md",
            "---\nname: db\ndescription: Use when: SQL\ntools: Read\n---\nSQL\n",
            &["roles", "db"],
        ),
        (".ai-rules/agents/db.json", AGENT_JSON, &["roles", "db"]),
        (
            ".tribunal/skills/db/SKILL.md",
            "---\nname: db\ndescription: D\nmetadata:\n  when: 쿼리, sql\n---\nSteps\n",
            &["skills", "db"],
        ),
        (".ai-rules/rules/db.md", "# Title\n\nA rule\n", &["catalog", "rules", "db"]),
        (
            ".tribunal/checklists/db.toml",
            "[[categories]]\nname = 'a'\nitems = [{ text = 'b' }]\n",
            &["catalog", "checklists", "db"],
        ),
        (
            ".ai-rules/keyword-modes.json",
            "{\"modes\": {\n\"ACT\": {\"rules\": [\"a\"], \"agent\": \"act-mode\", \"instructions\": \"Go\"}}}\n",
            &["catalog", "modes", "act"],
        ),
        (".tribunal/commands/db.md", "Do $ARGUMENTS\n", &["catalog", "commands", "db"]),
        (
            ".tribunal/loops/db.md",
            "---\ncheck: make lint\nmax_iterations: 2\n---\nLint\n",
            &["catalog", "loops", "db"],
        ),
        (".tribunal/assets/db.md", "---\nwhen: sql\n---\nText\n", &["catalog", "assets", "db"]),
        ("codingbuddy.config.json", BUDDY_JSON, &["config"]),
        (
            "codingbuddy.config.js",
            "// Ours\nmodule.exports = {\n  auto: { maxIterations: 4 },\n};\n",
            &["config"],
        ),
        (".autodev/config.json", AUTODEV_JSON, &["config"]),
    ];
    for (path, text, command) in formats {
        let world = bare();
        let read = || world.tribunal(&[command, &["--json"]].concat()).stdout;
        let without = read();
        world.write(path, text);
        let clean = read();
        assert_ne!(clean, without, "{path}");
        for saved in as_people_save(text) {
            world.write(path, &saved);
            assert_eq!(read(), clean, "{path}: {:?}", String::from_utf8_lossy(&saved));
        }
    }
}

#[test]
fn tools_may_be_a_string_or_a_list_and_a_description_needs_no_quotes() {
    let world = bare();
    let forms = [
        "Read, Grep",
        "[Read, Grep]",
        "\n  - Read\n  - Grep",
        "\n- read\n- grep",
        "\"Read,Grep\"",
        "Read Grep",
    ];
    for (tools, folder) in
        forms.into_iter().zip([".claude/agents", ".tribunal/roles"].into_iter().cycle())
    {
        let path = format!("{folder}/db.md");
        world.write(&path, format!("---\ndescription: Use when: a query is slow. Example: \"why?\"\n  and more\ntools: {tools}\n---\nText\n"));
        let role = ask(&world, &["roles", "db"]);
        assert_eq!(
            (&role["tools"], &role["access"]),
            (&json!(["Read", "Grep"]), &json!("read")),
            "{tools}"
        );
        assert_eq!(role["description"], "Use when: a query is slow. Example: \"why?\" and more");
        world.sh(&format!("rm {path}"));
    }
    world.write(
        ".claude/agents/team/all.md",
        "---\nname: All Rounder\nmodel: haiku\ncolor: red\n---\nstyle={{a}}\n",
    );
    let role = ask(&world, &["roles", "all-rounder"]);
    assert_eq!(
        [&role["access"], &role["prompt"], &role["settings"]["model"]],
        ["write", "style={{a}}", "haiku"]
    );
}

#[test]
fn a_slip_names_the_file_the_line_and_the_nearest_key() {
    let cases = [
        (
            "roles/a.md",
            "---\nicon: x\nacess: read\n---\nT",
            "roles/a.md:3: unknown key `acess`\nhint: did you mean `access`?",
        ),
        (
            "roles/a.md",
            "---\naccess: reed\n---\nT",
            "roles/a.md:2: unknown value `reed`\nhint: did you mean `read`?",
        ),
        (
            "roles/a.md",
            "---\ntriggers:\n  word: a\n---\nT",
            "roles/a.md:3: unknown key `word`\nhint: did you mean `words`?",
        ),
        ("roles/a.md", "---\n\nopt_in: [a]\n---\nT", "roles/a.md:3: `opt_in`: invalid type"),
        (
            "roles/a.md",
            "---\ntools: Read, Grepp\n---\nT",
            "roles/a.md:2: unknown tool `Grepp`\nhint: did you mean `Grep`?",
        ),
        (
            "roles/a.md",
            "---\naccess: read\ntools: Write\n---\nT",
            "roles/a.md:3: `Write` needs more access",
        ),
        ("roles/a.md", "---\nicon: x\nT", "roles/a.md:1: the front matter never ends"),
        (
            "roles/a.md",
            "---\nicon: x\nicon: y\n---\nT",
            "roles/a.md:3: the front matter is not YAML",
        ),
        ("roles/a.md", "---\naliases: judge\n---\nT", "`judge` is taken"),
        ("roles/a.md", "", "it has no text"),
        (
            "rules/a.md",
            "---\nturns: reveiw\n---\nT",
            "rules/a.md:2: unknown value `reveiw` in `turns`\nhint: did you mean `review`?",
        ),
        (
            "skills/a/SKILL.md",
            "---\nname: b\n---\nT",
            "SKILL.md:2: a skill's name must be that of its folder",
        ),
        (
            "skills/a/SKILL.md",
            "---\nmetadata:\n  hands-over-to: brainstormin\n---\nT",
            "did you mean `brainstorming`?",
        ),
        (
            "checklists/a.toml",
            "[[categories]]\nname = 'a'\nitem = []",
            "a.toml:3: unknown key `item`\nhint: did you mean `items`?",
        ),
        (
            "config.toml",
            "\n[agents.judg]\nmodel = 'm'",
            "config.toml:2: there is no role `judg`\nhint: did you mean `judge`?",
        ),
        (
            "config.toml",
            "[tiers.claude]\nfats = 'm'",
            "config.toml:2: unknown value `fats`\nhint: did you mean `fast`?",
        ),
    ];
    for (path, text, message) in cases {
        let world = bare();
        world.write(format!(".tribunal/{path}"), text);
        assert_has(refusal(&world, &["roles"]), message);
    }
    let world = bare();
    world.write(".tribunal/roles/big.md", "x".repeat((1 << 20) + 1));
    assert_has(refusal(&world, &["roles"]), "over the limit of 1 MiB");
}

#[test]
fn other_tools_settings_apply_and_what_has_no_effect_is_listed() {
    let world = bare();
    world.write("codingbuddy.config.json", BUDDY_JSON).write(".autodev/config.json", AUTODEV_JSON);
    world
        .write(".ai-rules/agents/data-engineer.json", AGENT_JSON)
        .write(".ai-rules/agents/broken.json", "{\n\"name\": ]");
    world
        .write(".ai-rules/rules/augmented-coding.md", "Our way.\n")
        .write(".ai-rules/agents/README.md", "About these.");
    let settings = ask(&world, &["config"]);
    assert_eq!(
        (&settings["limits"]["retries"], &settings["limits"]["max_iterations"]),
        (&json!(1), &json!(5))
    );
    let mut unsupported = each(&settings["unsupported"], "key");
    unsupported.sort_unstable();
    assert_eq!(
        unsupported,
        [
            "agents.architect.effort",
            "agents.mobile-developer",
            "auto.maxIteration",
            "communication",
            "context",
            "hive"
        ]
    );
    let text = world.tribunal(&["config"]).stdout;
    assert_has(&text, "auto.maxIteration (line 5; did you mean `maxIterations`?)");
    assert_has(&text, ".autodev/config.json:4: `agents.judge.max_turns`: invalid type");
    assert_has(&text, ".ai-rules/agents/broken.json:2");

    let route = ask(&world, &["route", "ACT fix the sitemap"]);
    assert_eq!(
        [&route["delegates_to"], &route["primary_agent_source"], &route["language"]],
        ["backend-developer", "config", "ko"]
    );
    assert_lacks(route["parallelAgentsRecommendation"].to_string(), "seo");
    assert_has(route["rules"].to_string(), "Stack: backend (NestJS)");
    assert_eq!(ask(&world, &["catalog", "rules", "tdd"])["content"], "Our way.");
    assert_eq!(ask(&world, &["route", "ACT with data-engineer"])["delegates_to"], "data-engineer");
    assert_has(&ask(&world, &["roles", "data-engineer"])["prompt"], "- dbt");
    assert_eq!(ask(&world, &["roles", "designer"])["enabled"], true);

    world.configure("language = 'es'");
    assert_eq!(ask(&world, &["route", "ACT go"])["language"], "es");
}

#[test]
fn a_script_for_a_config_is_never_run_and_a_link_cannot_pass_for_a_rule() {
    let world = bare();
    world.write("codingbuddy.config.json", "require('fs').writeFileSync('ran', '');\nmodule.exports = { auto: { maxIterations: 2 } };\n");
    world.write("../home/key", "private words").sh("mkdir -p .tribunal/rules && ln -s ~/key .tribunal/rules/key.md && mkfifo .tribunal/rules/pipe.md");
    let route = ask(&world, &["route", "AUTO go"]);
    assert_eq!(route["autoConfig"]["maxIterations"], 2);
    assert_lacks(route.to_string(), "private words");
    assert_has(route["warnings"].to_string(), "key.md is skipped");
    assert!(!world.repo.join("ran").exists());
}

#[test]
fn agents_written_for_claude_code_load_and_keep_to_their_own_place() {
    let world = bare();
    let agent = |name: &str, front: &str| {
        _ = world
            .write(format!(".claude/agents/{name}.md"), format!("---\n{front}\n---\nTheirs.\n"))
    };
    agent(
        "long",
        "description: Examples:\n\n<example>\nContext: one\nuser: \"a\"\nassistant: \"b\"\n</example>\ntools: Read",
    );
    agent("worker", "tools: Read, Grep");
    agent("all", "tools: \"*\"");
    agent("code-reviewer", "access: write\nchecklist: nope");
    agent("frontend-developer", "access: read");
    let role = |name| ask(&world, &["roles", name]);
    assert_eq!(role("long")["tools"], json!(["Read"]));
    assert_has(&role("long")["description"], "</example>");
    assert_eq!([&role("worker")["prompt"], &role("developer")["source"]], ["Theirs.", "built-in"]);
    assert_eq!(
        [
            &role("all")["access"],
            &role("reviewer")["access"],
            &role("frontend-developer")["access"]
        ],
        ["write", "read", "write"]
    );
    assert_has(
        ask(&world, &["route", "EVAL with @long"])["parallelAgentsRecommendation"].to_string(),
        "long",
    );
}
