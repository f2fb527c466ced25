//! Lays out the tokenizer's vocabulary as a table that is used straight from the binary.

#[path = "src/base/tokens/slots.rs"]
mod slots;

use std::error::Error;
use std::path::PathBuf;

/// Those of o200k that are not special.
const TOKENS: u32 = 199_998;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=src/base/tokens/slots.rs");
    let (tokenizer, mut texts) = (tiktoken_rs::o200k_base()?, Vec::new());
    let mut table = vec![0; slots::COUNT];
    for rank in 0..TOKENS {
        let token = tokenizer.decode_bytes(&[rank])?;
        let (mut places, mark) = slots::search(&token);
        let free = places.find(|place| table[*place] == 0).ok_or("the table is full")?;
        table[free] = mark | (texts.len() as u64) << slots::RANK_BITS | u64::from(rank);
        texts.extend(token);
    }
    let folder = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(folder.join("texts"), texts)?;
    std::fs::write(
        folder.join("slots"),
        Vec::from_iter(table.into_iter().flat_map(u64::to_le_bytes)),
    )?;
    Ok(())
}
