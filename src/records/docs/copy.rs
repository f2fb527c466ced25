//! A book's way into the ledger, and back.

use std::sync::LazyLock;

use futures_util::FutureExt;

use super::Book;
use crate::storage::kinds::Records;
use crate::storage::ledger::Copier;
use crate::storage::store::{Script, Word, script};

static COPY: LazyLock<Script> = script!("copy_book", Maintains, "storage/store": "advance", "storage/ledger": "image", "records/docs": "book" "copy");
static PUT_BACK: LazyLock<Script> =
    script!("put_book_back", Grows, "storage/ledger": "image", "records/docs": "book" "put_back");

pub(crate) static COPIER: Copier = Copier {
    records: Records::Docs,
    letter: b'd',
    copy: |keep, tenant, id| Ok(Book::by_id(keep, tenant, &id)?.call(&COPY, None)),
    put_back: |keep, tenant, id, arguments| {
        let putting = async move {
            let call = Book::by_id(keep, tenant, &id)?.call(&PUT_BACK, None).args(arguments);
            Ok(keep.store().run(&call.unpromised()).await?.word == Word::Ok)
        };
        putting.boxed()
    },
};
