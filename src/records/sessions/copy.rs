//! A session's way into the ledger, and back.

use std::sync::LazyLock;

use futures_util::FutureExt;

use super::{Place, SessionId};
use crate::base::caller::Scope;
use crate::storage::backend::Backend;
use crate::storage::kinds::Records;
use crate::storage::ledger::{Copier, Id};
use crate::storage::store::{Call, Script, Word, script};
use crate::{Result, TenantId};

static COPY: LazyLock<Script> = script!("copy_session", Maintains, "storage/store": "advance", "storage/ledger": "image", "records/sessions": "session" "copy");
static PUT_BACK: LazyLock<Script> = script!(
    "put_session_back", Grows,
    "storage/index": "holder", "storage/ledger": "image", "records/sessions": "session", "records/workspace": "artifact", "records/sessions": "put_back"
);

pub(crate) static COPIER: Copier = Copier {
    records: Records::Sessions,
    letter: b's',
    copy: |keep, tenant, id| call(keep, tenant, id, &COPY).map(Call::bulk),
    put_back: |keep, tenant, id, arguments| {
        let putting = async move {
            let call = call(keep, tenant, id, &PUT_BACK)?.args(arguments);
            Ok(keep.store().run(&call).await?.word == Word::Ok)
        };
        putting.boxed()
    },
};

fn call(keep: &Backend, tenant: &TenantId, id: Id, script: &'static Script) -> Result<Call> {
    let place = Place { keep, scope: Scope::housekeeping(tenant), id: SessionId::from_bytes(&id)? };
    Ok(place.call(script, None).unpromised())
}
