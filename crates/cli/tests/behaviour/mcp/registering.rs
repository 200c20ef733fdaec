//! `init` and the editors' own files.

use serde_json::{Value, json};
use tribunal_testkit::assert_has;

use crate::world;

#[test]
fn the_server_is_added_beside_the_others_once_and_taken_out_again() {
    let world = world();
    let desktop = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let desktop = format!("../home/{desktop}/Claude/claude_desktop_config.json");
    let own = [
        (
            ".mcp.json",
            "{\r\n\t\"note\": \"{\",\r\n\t\"mcpServers\": {\"db\": {\"command\": \"db\"}}\r\n}",
        ),
        (&desktop, "{\"theme\": {}}\n"),
        (".codex/config.toml", "# Mine\n[mcp_servers.db]\ncommand = 'db'\n"),
    ];
    own.iter().for_each(|(path, text)| _ = world.write(path, text));
    let before = world.checkout_state();
    let init =
        || world.tribunal(&["init", "--mcp", "claude,claude-desktop,codex,cursor"]).expect(0);
    init();
    let servers =
        |path: &str| serde_json::from_str::<Value>(&world.read(path)).unwrap()["mcpServers"].take();
    assert_eq!(
        servers(".mcp.json"),
        json!({"db": {"command": "db"}, "tribunal": {"command": "tribunal", "args": ["mcp"]}})
    );
    assert_eq!(servers(&desktop)["tribunal-repo"]["args"][2], json!(world.repo));
    assert_eq!(servers(".cursor/mcp.json")["tribunal"]["command"], "tribunal");
    assert_has(world.read(".codex/config.toml"), "command = 'db'\n\n[mcp_servers.tribunal]");
    let registered = world.checkout_state();
    init();
    assert_eq!(world.checkout_state(), registered);

    world.tribunal(&["init", "--remove"]).expect(0);
    assert_eq!((world.checkout_state(), world.read(&desktop).as_str()), (before, own[1].1));
}

#[test]
fn a_file_that_cannot_be_read_stays_as_it_is() {
    let world = world();
    world.write(".mcp.json", "{ // mine\n}");
    let ran = world.tribunal(&["init", "--mcp", "claude"]);
    assert_has(ran.stdout + &ran.stderr, ".mcp.json cannot be read");
    assert_eq!(world.read(".mcp.json"), "{ // mine\n}");
}
