//! Answering an agent's request for permission from its role's access.

use std::path::PathBuf;

use agent_client_protocol::v1::schema::{
    PermissionOptionKind, RequestPermissionOutcome, RequestPermissionRequest,
    RequestPermissionResponse, SelectedPermissionOutcome, ToolCallContent, ToolCallUpdateFields,
    ToolKind,
};
use tribunal_core::turn::{Access, Agent};

use crate::call::Call;
use crate::paths::within;

pub struct Permissions {
    agent: Agent,
    checkout: PathBuf,
}

impl Permissions {
    pub fn of(call: &Call) -> Self {
        Self { agent: call.agent.clone(), checkout: call.dir.to_owned() }
    }

    /// Only ever for one call: an agent may store a lasting answer in the user's settings.
    pub fn answer(&self, request: &RequestPermissionRequest) -> RequestPermissionResponse {
        let wanted = if self.allows(&request.tool_call.fields) {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        let Some(option) = request.options.iter().find(|option| option.kind == wanted) else {
            return RequestPermissionResponse::new(RequestPermissionOutcome::Cancelled);
        };
        let selected = SelectedPermissionOutcome::new(option.option_id.clone());
        RequestPermissionResponse::new(RequestPermissionOutcome::Selected(selected))
    }

    fn allows(&self, tool: &ToolCallUpdateFields) -> bool {
        let agent = &self.agent;
        match tool.kind.unwrap_or_default() {
            _ if agent.access == Access::None => false,
            ToolKind::Read | ToolKind::Search | ToolKind::Think => true,
            ToolKind::Edit | ToolKind::Delete | ToolKind::Move => {
                let diffs = tool.content.iter().flatten().filter_map(|part| match part {
                    ToolCallContent::Diff(diff) => Some(&diff.path),
                    _ => None,
                });
                let paths: Vec<_> =
                    tool.locations.iter().flatten().map(|place| &place.path).chain(diffs).collect();
                agent.access == Access::Write
                    && !paths.is_empty()
                    && paths.iter().all(|path| within(&self.checkout, path).is_ok())
            }
            ToolKind::Execute => agent.has_tool("Bash"),
            ToolKind::Fetch => agent.has_tool("WebFetch") || agent.has_tool("WebSearch"),
            ToolKind::Other => agent.mcp_servers.iter().any(|server| {
                tool.title.as_ref().is_some_and(|title| title.contains(&server.name))
            }),
            _ => false,
        }
    }
}
