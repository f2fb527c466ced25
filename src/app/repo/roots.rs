//! Which part of `--repo-root` a tenant reaches.

use std::collections::HashMap;
use std::convert::Infallible;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::checkout::{Root, blocking};
use crate::{Error, ErrorCode, Result, TenantId, Threadkeep};

pub(crate) struct Roots {
    whole: Arc<Root>,
    /// Every tenant has the whole, and not only the subfolder of its name.
    is_shared: bool,
    /// The subfolders that have been used, for their mirrors.
    used: Mutex<HashMap<TenantId, Arc<Root>>>,
}

impl Roots {
    pub fn new(whole: Root, is_shared: bool) -> Arc<Self> {
        Arc::new(Self { whole: Arc::new(whole), is_shared, used: Mutex::default() })
    }

    /// A subfolder is opened anew for each call, since it may be made or replaced at any time.
    pub(super) async fn of(&self, tenant: &TenantId) -> Result<Arc<Root>> {
        if self.is_shared {
            return Ok(self.whole.clone());
        }
        let (whole, name) = (self.whole.clone(), tenant.clone());
        let mut root = blocking(move || Ok(whole.subfolder(name.as_str()))).await?.ok_or_else(|| {
            let message = "This server's --repo-root has no subfolder of your tenant's name. Ask for one, or run `threadkeep analyze PATH --server URL` where the code is.";
            Error::new(ErrorCode::Forbidden, message)
        })?;
        let mut used = self.used();
        if let Some(earlier) = used.get(tenant) {
            root.mirrors = earlier.mirrors.clone();
        }
        Ok(used.entry(tenant.clone()).insert_entry(Arc::new(root)).get().clone())
    }

    /// Removes the mirrors of ended sessions, until the future is dropped.
    pub async fn tend(&self, keep: &Threadkeep) -> Infallible {
        self.whole.adopt_mirrors(PathBuf::new()).await;
        loop {
            let roots: Vec<_> = self.used().values().chain([&self.whole]).cloned().collect();
            for root in roots {
                root.sweep_mirrors(keep).await;
            }
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    fn used(&self) -> MutexGuard<'_, HashMap<TenantId, Arc<Root>>> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
