//! `threadkeep hook status` and `threadkeep hook flush`.

use std::time::Duration;

use super::deliver;
use super::home::{Home, Note};
use super::spool::{Spool, Tags};
use crate::app::cli::target::Target;
use crate::app::cli::{Stop, output};

pub(super) fn show(home: &Home) -> Result<(), Stop> {
    let folder = output::printable(&home.0.display().to_string());
    let Ok(waiting) = Spool(home).waiting() else {
        return output::line(&format!("No hook has run with {folder}."));
    };
    output::line(&format!("{} events wait in {folder}.", waiting.len()))?;
    for (note, heading) in [
        (Note::Lost, "Events were lost"),
        (Note::Failure, "The last failure"),
        (Note::Context, "The last injected context"),
    ] {
        if let (Some(text), Some(age)) = (home.read(note), home.age(note)) {
            let age = humantime::format_duration(Duration::from_secs(age.as_secs()));
            output::line(&format!(
                "{heading}, {age} ago:\n{}",
                output::quoted(if text.is_empty() { "(nothing)" } else { &text })
            ))?;
        }
    }
    Ok(())
}

pub(super) async fn flush(home: &Home, target: &Target, all: bool) -> Result<(), Stop> {
    let (spool, tags) = (Spool(home), (!all).then(|| Tags::new(&target.destination(), "", "")));
    let delivery = deliver::run(&spool, tags, &target.reach().await?, None).await?;
    let left = spool.waiting()?.len();
    output::line(&format!("Delivered {} events; {left} wait.", delivery.events))?;
    if left > 0 && delivery.failure.is_none() {
        output::say(
            "Those are for another store or credential. Pass the flags of their hook, or --all to send them here.",
        );
    }
    delivery.failure.map_or(Ok(()), |error| Err(Stop::said(error)))
}
