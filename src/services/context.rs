//! What the services that reach every kind of record work with.

use std::ops::Deref;

use crate::storage::backend::Backend;

pub(crate) struct Services {
    pub backend: Backend,
    #[cfg(feature = "search")]
    pub searcher: crate::services::search::Searcher,
}

impl Deref for Services {
    type Target = Backend;

    fn deref(&self) -> &Backend {
        &self.backend
    }
}
