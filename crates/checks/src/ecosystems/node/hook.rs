//! What Node's runners have in common: a script that every Node process of a test gate loads, and
//! that adds a report to a runner's arguments, however deep in scripts and task runners it starts.

use std::path::Path;

use tribunal_core::Result;
use tribunal_process::Spool;

use crate::environment::Environment;
use crate::runner::{Missing, Runner};
use crate::{pattern, write_program};

pub struct Hook;

impl Runner for Hook {
    fn is_started_by(&self, _: &[&str]) -> bool {
        false
    }

    fn prepare(&self, _: &Path, reports: &Path, environment: &mut Environment) -> Result<()> {
        if environment.find("node").is_none() {
            return Ok(());
        }
        let folder = Spool::at(reports.to_owned());
        folder.write("mocha-reporter.cjs", include_str!("../../../node/mocha-reporter.cjs"))?;
        folder.write("node-reporter.cjs", include_str!("../../../node/node-reporter.cjs"))?;
        folder.write("focus.cjs", include_str!("../../../node/focus.cjs"))?;
        let hook = folder.write("report.cjs", include_str!("../../../node/report.cjs"))?;
        // Either way alone can be cut off: by a script that sets the variable, or by a version manager.
        environment.append("NODE_OPTIONS", &format!("--require \"{}\"", hook.display()));
        write_program(&reports.join("bin"), "node", include_str!("../../../node/node.sh"))?;
        environment.put_first("PATH", reports.join("bin"));
        Ok(())
    }

    fn missing(&self, message: &str) -> Option<Missing> {
        if pattern!(r#"(Cannot find (module|package)|Failed to resolve import) ['"]@?\w"#)
            .is_match(message)
        {
            return Some(Missing::Dependency);
        }
        let lacks_code = pattern!(
            r"is not a (function|constructor)|Cannot find module|Failed to (resolve import|load url)|does not provide an export|error TS\d+"
        );
        lacks_code.is_match(message).then_some(Missing::Code)
    }
}
