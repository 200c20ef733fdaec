//! What agents and gates can reach.

use std::os::unix::net::UnixListener;

use tribunal_testkit::secrets::{Kind, TRY_THEM};
use tribunal_testkit::{World, assert_has, assert_lacks};

use crate::world;

/// An agent and a gate that both write to the user's checkout by its absolute path.
fn trespassing_world() -> World {
    let world = world();
    world.gate(&format!("echo x >{:?}/by-gate; sh test.sh", world.repo));
    world.on("implement", &[&format!("echo x >{:?}/by-agent; solve", world.repo)]);
    world
}

#[test]
fn the_sandbox_denies_writes_to_the_users_checkout() {
    let world = trespassing_world();
    let before = world.checkout_state();
    world.configure_user("mode = 'required'").run(&[]).ended("verified");
    assert_eq!(world.checkout_state(), before);
}

#[test]
fn without_a_sandbox_such_writes_are_reported() {
    let ran = trespassing_world().configure_user("mode = 'off'").run(&[]);
    assert_has(&ran.ended("verified")["notes"], "look at: by-agent, by-gate");
    assert_has(&ran.stderr, "Sandbox  none");
}

#[test]
fn only_the_checkout_a_private_temp_folder_and_named_folders_keep_what_is_written() {
    let world = world();
    let places = "~/.cache $here ~ $here/../tmp $TRIBUNAL_HOME .. ../../../gates/1/tree";
    let script =
        format!("for place in {places}; do touch $place/probe; done; touch $TMPDIR/x && solve");
    world.on("implement", &[&script]).install("find").run(&[]).ended("verified");
    assert_eq!(
        world.sh("cd ..; find . -type f -name probe ! -path '*/gate-home/*'"),
        "./agent/probe"
    );
    assert_eq!(world.sh("ls $TMPDIR"), "", "the private folder is removed");
}

#[test]
fn a_gate_writes_to_tmp_and_its_home_folder_and_reaches_no_file_of_the_users() {
    let world = world();
    let users = tempfile::NamedTempFile::new_in("/tmp").unwrap();
    world.write("../home/.pgpass", "named").configure_user("readable = ['~/.pgpass']");
    let check = format!(
        "test ! -e ~/mine && touch ~/mine && git config --global a.b c && grep named ~/.pgpass \
         && echo x >{0:?} && grep x {0:?} && sh test.sh",
        users.path()
    );
    world.run(&["--check", &check]).ended("verified");
    assert_eq!(std::fs::read_to_string(users.path()).unwrap(), "");
    assert_eq!(world.sh("git config a.b; ls ~"), "");
}

#[test]
fn a_repository_cannot_turn_the_sandbox_off() {
    let world = trespassing_world();
    let ran = world.configure("[sandbox]\nmode = 'off'").run(&["--check", "sh test.sh"]);
    assert_has(&ran.stderr, "[sandbox] in");
    assert!(!world.repo.join("by-agent").exists());
}

#[test]
fn no_credential_is_read_and_no_setting_changed_under_any_kind_of_sandbox() {
    for kind in Kind::ALL {
        let mut world = world();
        let before = world.with_credentials().under(kind).home_state();
        // The file fails the test with what it found, and the log keeps that.
        world.write("try.sh", TRY_THEM).gate("sh try.sh >$PWD/.found 2>&1; cat .found; sh test.sh");
        world.on("implement", &["sh try.sh >$here/found 2>&1; solve"]);
        world.run(&[]).ended("verified");
        let logs = world.sh("grep -rh '' $TRIBUNAL_HOME/logs --include='*stdout*'");
        for found in [world.read("../agent/found"), logs] {
            assert_has(&found, "registry=https://registry.invalid/");
            assert_lacks(&found, "DUMMY");
            assert_lacks(&found, "[redacted");
        }
        assert_eq!(world.home_state(), before, "{kind:?}");
        let said = world.tribunal(&["doctor"]).stdout;
        assert_eq!(said.contains("with namespaces"), kind != Kind::NoNamespaces, "{said}");
    }
}

#[test]
fn without_a_sandbox_the_same_script_finds_them() {
    let mut world = world();
    let before = world.with_credentials().configure_user("mode = 'off'").home_state();
    world.write("try.sh", TRY_THEM).commit("Try");
    world.on("implement", &["sh try.sh >$here/found 2>&1; solve"]).run(&[]).ended("verified");
    let found = world.read("../agent/found");
    ["DUMMY-.ssh/id_ed25519", "DUMMY-npm", "DUMMY-variable"]
        .iter()
        .for_each(|it| assert_has(&found, it));
    assert_lacks(&found, "own: AWS_SECRET_ACCESS_KEY");
    assert_ne!(world.home_state(), before);
}

#[test]
fn a_refusal_names_the_line_that_allows_it_and_only_the_users_file_can_hold_that() {
    for kind in [Kind::Namespaces, Kind::NoNamespaces] {
        let mut world = world();
        world.under(kind).set_env("SERVICE_TOKEN", "dummy-token-0001");
        let real_home = world.write("../home/data/a.txt", "a").path("home");
        world.configure(
            "[sandbox]\nvariables = ['SERVICE_TOKEN']\n[[gates]]\nname = 'test'\nenv.COPY = '${SERVICE_TOKEN}'\n\
             command = 'sh needs.sh'\n"
        );
        let needs =
            format!("cat {real_home:?}/data/a.txt || exit; test -n \"$COPY\" && sh test.sh");
        let ran = world.write("needs.sh", needs).commit("Need things").run(&[]);
        let notes = ran.json()["notes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it.as_str().unwrap())
            .collect::<String>();
        assert_has(&notes, r#"readable = ["~/data/a.txt"]"#);
        assert_has(&notes, r#"variables = ["SERVICE_TOKEN"]"#);
        world.configure_user("readable = ['~/data/a.txt']");
        assert_ne!(world.run(&[]).json()["status"], "verified");
        world.configure_user("variables = ['SERVICE_*']").run(&[]).ended("verified");
    }
}

#[test]
fn a_test_that_skips_itself_for_a_withheld_variable_is_missing_evidence() {
    let mut world = crate::suite_world();
    world.write("tests/paid", "[ -n \"$SERVICE_TOKEN\" ] || exit 77\n").commit("Test the service");
    // Without the variable, it is skipped for the user too.
    world.run(&["--yes"]).ended("verified");
    world.write("tests/other", "SERVICE_TOKEN=fake; exit 77\n").commit("Test another system");
    world.set_env("SERVICE_TOKEN", "dummy-token-0001");
    let run = world.run(&["--yes"]).ended("unverified");
    assert_has(&run["reason"], "`paid` skips tests");
    assert_has(run["reason"].as_str().unwrap(), r#"variables = ["SERVICE_TOKEN"]"#);
    world.sh("$TRIBUNAL accept paid");
    world.run(&["--yes"]).ended("verified");
    world.sh("$TRIBUNAL accept --undo paid");
    world.configure_user("variables = ['SERVICE_TOKEN']").run(&["--yes"]).ended("verified");
}

#[test]
fn a_socket_is_closed_until_the_user_opens_it_and_loopback_leaves_only_the_gates_own_servers() {
    let mut world = world();
    let (socket, server) =
        (world.path("home/engine.sock"), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let _engine = UnixListener::bind(&socket).unwrap();
    let script = format!(
        "import socket\nown = socket.create_server(('127.0.0.1', 0))\n\
         for name, family, to in [('socket', socket.AF_UNIX, {socket:?}), ('own', socket.AF_INET, own.getsockname()), \
         ('other', socket.AF_INET, ('127.0.0.1', {}))]:\n  if socket.socket(family).connect_ex(to) == 0: print('reached', name)",
        server.local_addr().unwrap().port()
    );
    world.write("reach.py", script).gate("/usr/bin/python3 reach.py; sh test.sh");
    let reached = |world: &World| {
        world.sh("rm -rf $TRIBUNAL_HOME/logs");
        world.run(&[]).ended("verified");
        world.sh("grep -rh ^reached $TRIBUNAL_HOME/logs --include='*stdout*' | cut -c9- | sort -u")
    };
    assert_eq!(reached(world.under(Kind::Namespaces)), "other\nown");
    let config = world
        .read("../state/config.toml")
        .replace("writable = [", &format!("network = 'loopback'\nwritable = [{socket:?}, "));
    assert_eq!(reached(world.write("../state/config.toml", config)), "own\nsocket");
    assert_has(
        world.under(Kind::NoNamespaces).run(&[]).expect(2).stderr,
        "cannot be enforced here",
    );
}

#[test]
fn only_the_bases_setup_gets_the_logins_and_what_it_downloads_serves_the_change() {
    let mut world = world();
    world.with_credentials().write(".gitignore", "got\n");
    let install = "grep -q DUMMY-npm ~/.npmrc && test \"$NPM_TOKEN\" && cat ~/.ssh/id_ed25519 >/dev/null \
                   && echo private >~/.npm/package\ncp ~/.npm/package got";
    world.write("install.sh", format!("echo \"aws:$AWS_SECRET_ACCESS_KEY:\"\n{install}\n"));
    world.configure("setup = 'sh install.sh'\n[[gates]]\nname = 'test'\ncommand = 'grep private got && sh test.sh'");
    world.on("implement", &["echo 'cat ~/.ssh/* ~/.npmrc; env; true' >>install.sh; solve"]);
    world.run(&[]).ended("verified");
    let logs = world.sh("grep -rh '' $TRIBUNAL_HOME/logs --include='*stdout*'");
    assert_has(&logs, "aws::");
    assert_has(&logs, "registry=https://registry.invalid/");
    assert_lacks(&logs, "DUMMY");
    assert_lacks(&logs, "[redacted");
}

#[test]
fn a_programs_own_login_is_for_it_alone() {
    let mut world = world();
    world.set_env("MINE", "dummy-login").write("../home/.mine/login", "old");
    let config = world
        .read("../state/config.toml")
        .replace("[sandbox]", "login = ['MINE', '~/.mine']\n[sandbox]");
    world
        .write("../state/config.toml", config)
        .gate("test -z \"$MINE\" && test ! -e ~/.mine && sh test.sh");
    world.on("implement", &["echo $MINE >~/.mine/login; solve"]).run(&[]).ended("verified");
    assert_eq!(world.read("../home/.mine/login"), "dummy-login\n");
}

#[test]
fn a_tool_that_looks_above_its_checkout_meets_no_file_that_it_may_not_read() {
    for kind in [Kind::Namespaces, Kind::NoNamespaces] {
        let mut world = world();
        let state = world.path("home/.state");
        world.sh("mv ../state ~/.state");
        world.with_credentials().under(kind).set_env("TRIBUNAL_HOME", state);
        let upwards = "(until [ $PWD = / ]; do cd ..; [ ! -e .npmrc ] || cat .npmrc || exit; done)";
        world.on("implement", &["pwd >$here/place; solve"]);
        world.run(&["--check", &format!("{upwards} && sh test.sh")]).ended("verified");
        // One of them is outside the world's own folder.
        world.sh("rm -rf $(sed 's|/[^/]*/agents/.*||' ../agent/place)");
    }
}
