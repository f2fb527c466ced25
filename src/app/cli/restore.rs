//! `threadkeep restore`.

use clap::Args;

use super::settings::Storage;
use super::{Stop, output};
use crate::records::threads::Restored;
use crate::{RawJson, Threadkeep};

#[derive(Args)]
pub(super) struct Restore {
    /// Print the counts as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    storage: Storage,
}

impl Restore {
    pub async fn run(self) -> Result<(), Stop> {
        let keep = Threadkeep::open(self.storage.config(Some("REDIS_URL"))?).await?;
        let spinner =
            indicatif::ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        let done = keep.restore(move |so_far| spinner.set_message(sentence(so_far))).await?;
        output::line(&if self.json { RawJson::encode(&done).into() } else { sentence(&done) })?;
        if done.skipped.is_empty() {
            return Ok(());
        }
        let folders: Vec<_> = done.skipped.iter().map(|folder| output::printable(folder)).collect();
        Err(Stop(format!(
            "these are damaged, or their id is in use, and were left alone:\n{}",
            folders.join("\n")
        )))
    }
}

fn sentence(Restored { restored, present, ended, others, .. }: &Restored) -> String {
    format!(
        "Restored {restored} threads; {present} were there already, and {ended} had ended. Restored {others} other records."
    )
}
