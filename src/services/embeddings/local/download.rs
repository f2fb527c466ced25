//! Fetches e5-small-v2 from a model hub, once.

use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tokio::io::AsyncWriteExt;

use crate::Result;
use crate::services::embeddings::setting::web_address;
use crate::services::embeddings::{client, failed, unavailable};

const MODEL: &str = "intfloat/e5-small-v2";
/// It is pinned, so that all replicas have one model whenever they fetched it.
const REVISION: &str = "ffb93f3bd4047442299a41ebb6fa998a38507c52";
/// Each with its size and its SHA-256.
const FILES: [(&str, u64, &str); 3] = [
    ("config.json", 615, "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f"),
    ("tokenizer.json", 711_396, "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66"),
    (
        "model.safetensors",
        133_466_304,
        "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
    ),
];

/// Returns the model's folder. A file appears there only once it is whole, so processes may share it.
pub(in crate::services::embeddings) async fn download(hub: &str, cache: &Path) -> Result<PathBuf> {
    let folder = cache.join("e5-small-v2");
    let unwritable = |error: std::io::Error| {
        unavailable(format!("{} cannot be written ({error}); set --models-dir", folder.display()))
    };
    for (name, size, sha256) in FILES {
        let path = folder.join(name);
        if tokio::fs::metadata(&path).await.is_ok_and(|file| file.len() == size) {
            continue;
        }
        tokio::fs::create_dir_all(&folder).await.map_err(unwritable)?;
        let (file, draft) =
            tempfile::NamedTempFile::new_in(&folder).map_err(unwritable)?.into_parts();
        tracing::info!(model = MODEL, file = name, bytes = size, "downloading");
        let url = web_address(
            "HF_ENDPOINT",
            &format!("{}/{MODEL}/resolve/{REVISION}/{name}", hub.trim_end_matches('/')),
        )?;
        let response = client(&url)?.get(url).send().await;
        let mut response =
            response.and_then(reqwest::Response::error_for_status).map_err(failed)?;
        let (mut file, mut hash, mut received) =
            (tokio::fs::File::from_std(file), Sha256::new(), 0);
        while received <= size
            && let Some(chunk) = response.chunk().await.map_err(failed)?
        {
            received += chunk.len() as u64;
            hash.update(&chunk);
            file.write_all(&chunk).await.map_err(unwritable)?;
        }
        if hex::encode(hash.finalize()) != sha256 {
            return Err(unavailable(format!("the hub's {name} is not the one that was published")));
        }
        file.flush().await.and(file.sync_all().await).map_err(unwritable)?;
        draft.persist(path).map_err(|error| unwritable(error.error))?;
    }
    Ok(folder)
}
