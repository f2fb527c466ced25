//! A session's way into the ledger, and back.

use std::sync::LazyLock;

use futures_util::FutureExt;

use super::{Place, SessionId};
use crate::backend::Backend;
use crate::caller::Scope;
use crate::kinds::Records;
use crate::ledger::{Copier, Id};
use crate::store::{Call, Script, script};
use crate::{Result, TenantId};

static COPY: LazyLock<Script> = script!("copy_session", Maintains, store: "advance", ledger: "image", sessions: "session" "copy");
static PUT_BACK: LazyLock<Script> = script!(
    "put_session_back", Grows,
    index: "holder", ledger: "image", sessions: "session", workspace: "artifact", sessions: "put_back"
);

pub(crate) static COPIER: Copier = Copier {
    records: Records::Sessions,
    letter: b's',
    copy: |keep, tenant, id| call(keep, tenant, id, &COPY).map(Call::bulk),
    put_back: |keep, tenant, id, arguments| {
        let putting = async move {
            let call = call(keep, tenant, id, &PUT_BACK)?.args(arguments);
            Ok(keep.store().run(&call).await?.word == "ok")
        };
        putting.boxed()
    },
};

fn call(keep: &Backend, tenant: &TenantId, id: Id, script: &'static Script) -> Result<Call> {
    let place = Place { keep, scope: Scope::housekeeping(tenant), id: SessionId::from_bytes(&id)? };
    Ok(place.call(script, None).unpromised())
}
