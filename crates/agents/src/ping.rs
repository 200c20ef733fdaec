//! One tiny turn, to see that a backend really answers.

use serde_json::json;
use tribunal_core::backend::Backend;
use tribunal_core::turn::{Access, Agent, Ask, TurnLimits};
use tribunal_core::{Context, HumanDuration, Result};
use tribunal_process::{Confinement, LivenessLock, Spool, Stop};

use crate::call::{Answer, Call};

/// `confine` gets the turn's empty checkout.
pub async fn ping(
    backend: &Backend,
    confine: impl FnOnce(&std::path::Path) -> Result<Confinement>,
    timeout: HumanDuration,
    stop: &Stop,
) -> Result<Answer> {
    let folder = tempfile::TempDir::with_prefix("tribunal-doctor-");
    let folder = folder.could_not("create a temporary folder")?;
    let dir = folder.path().join("tree");
    std::fs::create_dir(&dir).could_not("create a temporary folder")?;
    let agent = Agent {
        role: "doctor".to_owned(),
        access: Access::None,
        tools: Vec::new(),
        system: "This is a test of the connection.".to_owned(),
        backend: backend.clone(),
        model: backend.model.clone(),
        max_turns: None,
        mcp_servers: Vec::new(),
    };
    let ask = Ask {
        kind: "ping".to_owned(),
        prompt: "Answer with `ok` set to true.".to_owned(),
        input: json!({}),
        schema: json!({"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}),
        attachments: Vec::new(),
        conversation: None,
    };
    let call = Call {
        agent: &agent,
        ask: &ask,
        limits: TurnLimits { timeout, idle_timeout: timeout, budget_usd: Some(0.25) },
        deny_rules: &[],
        is_untrusted: false,
        sessions: &folder.path().join("sessions"),
        dir: &dir,
        users_dir: &dir,
        spool: &Spool::at(folder.path().join("logs")),
        confinement: &confine(&dir)?,
        env: &Default::default(),
        liveness_lock: &LivenessLock::in_dir(folder.path()),
        stop,
        activity: &drop,
    };
    crate::run(&call).await
}
