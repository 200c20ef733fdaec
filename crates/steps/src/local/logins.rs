//! A set-up that needs a private registry or a git dependency. The base's may use the user's
//! logins; what it downloads then serves the changed trees, whose set-up gets none.

use std::mem::replace;

use tribunal_checks::{home, quote, run_gate};
use tribunal_core::Result;
use tribunal_core::gate::Install;
use tribunal_core::ids::Revision;
use tribunal_process::sandbox::Access;

use super::install::{Prepared, as_gate};
use super::leased_checkout::{HOME, LeasedCheckout};
use crate::BaseSetup;

/// Apart, so that nothing which a change has put in a cache ever runs with a login.
pub const BASE_CACHES: &str = "base";

impl LeasedCheckout<'_> {
    /// Logins are a last resort, since every dependency's install script could read them.
    pub async fn prepare(
        &mut self,
        revision: &Revision,
        installs: &[Install],
        base: Option<&BaseSetup>,
    ) -> Result<Prepared> {
        let plain = self.check_out_and_install(revision, installs).await?;
        let Some(base) = base.filter(|_| !plain.failures.is_empty()) else { return Ok(plain) };
        let (dir, home) = (self.slot.checkout.dir(), self.slot.dir.join(HOME));
        let mut trusted = self.local.confine(self.policy, dir, home, BASE_CACHES)?;
        if !home::give_logins(&mut trusted) || self.watch.stop.is_requested() {
            return Ok(plain);
        }

        // Nothing of another tree's may be left for it to run.
        self.forget_installs()?;
        let own = replace(&mut self.confinement, trusted);
        let on_base = self.check_out_and_install(&base.revision, &base.installs).await;
        self.confinement = own;
        self.reset_home()?;
        self.copy_downloads().await?;
        let on_base = on_base?;
        if (&revision.tree, installs) == (&base.revision.tree, &base.installs) {
            self.check_out_only(revision).await?;
            return Ok(on_base);
        }
        let mut prepared = self.check_out_and_install(revision, installs).await?;
        for (_, failure) in prepared.failures.iter_mut().filter(|_| on_base.failures.is_empty()) {
            failure.output +=
                "\n[only the base's set-up gets your logins to registries and forges]";
        }
        Ok(prepared)
    }

    /// In the sandbox, since steps can have put links in their caches.
    async fn copy_downloads(&mut self) -> Result<()> {
        let caches = self.local.caches()?;
        self.confinement.open(&caches.join(BASE_CACHES), Access::Read);
        let [from, to] =
            [BASE_CACHES, self.caches].map(|it| quote(&caches.join(it).to_string_lossy()));
        let copy = Install { command: format!("cp -Rfp {from}/. {to}"), dir: String::new() };
        if self.confinement.sandbox.is_some() {
            run_gate(&as_gate(&copy), None, &self.site("downloads"), async { Ok(Vec::new()) })
                .await?;
        }
        Ok(())
    }
}
