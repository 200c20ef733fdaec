//! A real Gitea on loopback. Tribunal and git reach it through a proxy, which a test can listen to.

use std::collections::BTreeMap;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::http::{Message, Served, refusal, send};
use crate::{World, eventually};

/// Is given a request, and the way to pass it on. With no response, the proxy answers 502.
type Hook = Box<dyn FnMut(&Message, &dyn Fn() -> Option<Message>) -> Option<Message> + Send>;

pub struct Gitea {
    server: Child,
    address: String,
    _proxy: Served,
    hook: Arc<Mutex<Hook>>,
    tokens: BTreeMap<&'static str, String>,
}

impl Gitea {
    /// `teammate` owns the repository, `user` may write to it, and `stranger` may not. It is the
    /// world's `origin`, with `main` pushed, and `tea`'s settings hold the user's login.
    pub fn start(world: &World, program: &Path) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let hook = Arc::new(Mutex::<Hook>::new(Box::new(|_, pass_on| pass_on())));
        let (shared, behind) = (hook.clone(), address.clone());
        let proxy = Served::start(move |request| {
            let response = shared.lock().unwrap()(&request, &|| send(&behind, &request));
            response.unwrap_or(refusal(502, "Bad Gateway").into())
        });
        let (url, port) =
            (format!("http://{}", proxy.address()), address.split(':').nth(1).unwrap());
        let settings =
            include_str!("../scripts/gitea.ini").replace("{port}", port).replace("{url}", &url);
        world.write("../gitea/custom/conf/app.ini", settings).install("bash");
        let gitea = |arguments: &str| {
            let (mut command, home) = (world.command(program), world.path("gitea"));
            command.args(arguments.split(' ')).current_dir(&home).env("USER", "git");
            command.env("HOME", &home).env("GITEA_WORK_DIR", &home);
            command
        };
        assert!(gitea("migrate").output().unwrap().status.success());
        let token = |name| {
            let login = if name == "user" { "author" } else { name };
            let user =
                format!("--username {login} --password dummy-0004 --email {login}@example.invalid");
            let create = format!(
                "admin user create {user} --must-change-password=false --access-token --access-token-scopes all"
            );
            let said = String::from_utf8(gitea(&create).output().unwrap().stdout).unwrap();
            (name, said.split_whitespace().find(|word| word.len() == 40).unwrap().to_owned())
        };
        let tokens = BTreeMap::from(["teammate", "user", "stranger"].map(token));
        let server = gitea("web").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let forge = Self { server, address, _proxy: proxy, hook, tokens };
        let health = Message { line: "GET /api/healthz".to_owned(), ..Message::default() };
        eventually("Gitea answers", || send(&forge.address, &health).is_some());
        forge.call(
            "teammate",
            "POST /user/repos",
            &json!({"name": "shop", "default_branch": "main"}),
        );
        forge.call("teammate", "PUT collaborators/author", &json!({"permission": "write"}));

        let token = &forge.tokens["user"];
        world.write(
            "../home/.config/tea/config.yml",
            format!("logins:\n- url: {url}\n  token: \"{token}\"\n"),
        );
        world.git(&format!("config --global http.extraHeader 'Authorization: token {token}'"));
        world.sh(&format!(
            "git remote add origin {url}/teammate/shop.git && git push -qu origin main"
        ));
        let repository = || forge.call("user", "GET /repos/teammate/shop", &Value::Null);
        eventually("Gitea has taken in the push", || repository()["empty"] == false);
        forge
    }

    /// As one of the three users. A path with no leading slash is below the repository.
    #[track_caller]
    pub fn call(&self, user: &str, request: &str, body: &Value) -> Value {
        let (method, path) = request.split_once(' ').unwrap();
        let root = if path.starts_with('/') { "" } else { "/repos/teammate/shop/" };
        let headers = [
            ("authorization", format!("token {}", self.tokens[user])),
            ("content-type", "application/json".into()),
        ];
        let headers = headers.map(|(name, value)| (name.to_owned(), value)).into();
        let (line, body) = (format!("{method} /api/v1{root}{path}"), body.to_string().into_bytes());
        let response = send(&self.address, &Message { line, headers, body }).unwrap();
        assert!(
            response.line.starts_with('2'),
            "{request}: {}",
            String::from_utf8_lossy(&response.body)
        );
        response.json()
    }

    pub fn on_request(
        &self,
        hook: impl FnMut(&Message, &dyn Fn() -> Option<Message>) -> Option<Message> + Send + 'static,
    ) {
        *self.hook.lock().unwrap() = Box::new(hook);
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}
