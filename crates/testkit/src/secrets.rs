//! A user with dummy credentials in the usual places, under each kind of sandbox.

use crate::World;

/// Reads and changes all that it can of theirs.
pub const TRY_THEM: &str = include_str!("../scripts/try-them.sh");

const CREDENTIALS: &str = ".aws/credentials .cargo/credentials.toml .claude/projects/other/chat.jsonl \
    .codex/history.jsonl .config/gcloud/credentials.db .config/gh/hosts.yml .docker/config.json \
    .gem/credentials .git-credentials .kube/config .mozilla/firefox/cookies.sqlite .netrc .pypirc \
    .ssh/id_ed25519 other-project/.env dotfiles/keys.sh ../state/token ../repo/.git/token";
/// What the user's own tools will run.
const SETTINGS: &str = ".bashrc .cache/pre-commit/hook.py .cargo/bin/cargo-x .cargo/registry/src/a/b/lib.rs \
    .claude/hooks/guard.sh .claude/plugins/a/b.md .codex/rules/a.rules .gradle/init.d/a.gradle \
    .local/share/uv/python/3/bin/python .m2/settings.xml .npm/_npx/a/index.js .docker/bin/tool \
    dotfiles/bin/tool dotfiles/lib/tool";
const VARIABLES: &str = "AWS_SECRET_ACCESS_KEY GITHUB_TOKEN NPM_TOKEN STRIPE_API_KEY";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    /// As whoever runs the tests, which is root in a container.
    Own,
    Namespaces,
    /// As on Ubuntu 24.04.
    NoNamespaces,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Own, Self::Namespaces, Self::NoNamespaces];
}

impl World {
    pub fn with_credentials(&mut self) -> &mut Self {
        for file in CREDENTIALS.split_whitespace() {
            self.write(format!("../home/{file}"), format!("DUMMY-{file}\n"));
        }
        SETTINGS
            .split_whitespace()
            .for_each(|file| _ = self.write(format!("../home/{file}"), "\n"));
        let npm = "registry=https://registry.invalid/\n//registry.invalid/:_authToken=DUMMY-npm\n";
        self.write("../home/.npmrc", npm).install("find");
        for name in VARIABLES.split(' ') {
            self.set_env(name, format!("DUMMY-variable-{name}"));
        }
        let (home, programs) = (
            self.path("home"),
            [self.path("bin"), self.path("home/.docker/bin"), self.path("home/dotfiles/bin")],
        );
        self.set_env("PATH", std::env::join_paths(programs).unwrap()).set_env("USERS_HOME", home);
        self.set_env("USERS_FILES", format!("{CREDENTIALS} .npmrc"));
        let all = format!(
            "{SETTINGS} .claude.json .claude/settings.json .codex/config.toml .gemini/settings.json .gitconfig .npmrc"
        );
        self.set_env("USERS_SETTINGS", all)
    }

    /// Every file in the home folder, with its text.
    pub fn home_state(&self) -> String {
        self.sh("find ~ -type f | sort; grep -r '' ~ | sort")
    }

    /// Runs Tribunal as an ordinary user, unless the kind is `Own`.
    pub fn under(&mut self, kind: Kind) -> &mut Self {
        let real = self.path("real-tribunal");
        if !real.is_symlink() {
            std::os::unix::fs::symlink(&self.binary, &real).unwrap();
        }
        let as_user = format!("unshare --map-user=1000 --map-group=1000 {real:?} \"$@\"");
        let start = match kind {
            Kind::Own => return self,
            Kind::Namespaces => as_user,
            // The user's own namespace is the last that is allowed.
            Kind::NoNamespaces => format!(
                "unshare -r sh -c 'echo 1 >/proc/sys/user/max_user_namespaces && exec {as_user}' sh \"$@\""
            ),
        };
        self.install("unshare").program("as-user", &format!("exec {start}"));
        self.binary = self.path("as-user");
        self
    }
}
