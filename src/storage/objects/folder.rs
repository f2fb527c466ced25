//! What a local folder needs beyond `object_store`.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::PathBuf;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::{BoxStream, try_unfold};
use object_store::local::LocalFileSystem;
use object_store::{GetResult, GetResultPayload};

use super::Path;

/// `object_store` reads a file in steps of 8 KiB, each on another thread.
const READ_BYTES: u64 = 512 * 1_024;

pub(super) fn open(root: &std::path::Path) -> io::Result<(LocalFileSystem, PathBuf)> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(root)?;
    let root = root.canonicalize()?;
    Ok((LocalFileSystem::new_with_prefix(&root)?.with_fsync(true), root))
}

pub(super) fn file(root: &std::path::Path, path: &Path) -> PathBuf {
    path.parts().fold(root.to_owned(), |file, part| file.join(part.as_ref()))
}

pub(super) fn stream(found: GetResult) -> BoxStream<'static, io::Result<Bytes>> {
    let file = match found.payload {
        GetResultPayload::File(file, _) => file,
        GetResultPayload::Stream(stream) => return stream.map(|chunk| Ok(chunk?)).boxed(),
    };
    let step = |(mut file, range): (std::fs::File, std::ops::Range<u64>)| {
        let size = READ_BYTES.min(range.end - range.start);
        let mut chunk = vec![0; size as usize];
        file.seek(SeekFrom::Start(range.start))?;
        file.read_exact(&mut chunk)?;
        Ok((size > 0).then(|| (chunk.into(), (file, range.start + size..range.end))))
    };
    let steps = move |rest| async move { tokio::task::spawn_blocking(move || step(rest)).await? };
    try_unfold((file, found.range), steps).boxed()
}

/// Works on the folder itself, since `object_store` lists neither half-written files nor folders.
pub(super) fn remove(
    root: &std::path::Path,
    parent: &Path,
    start: &str,
    exact: bool,
) -> io::Result<()> {
    let absent_is_fine = |outcome: io::Result<()>| match outcome {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    };
    let parent = file(root, parent);
    let remove_all = || {
        if exact {
            return std::fs::remove_dir_all(parent.join(start));
        }
        for entry in std::fs::read_dir(&parent)? {
            let entry = entry?;
            if entry.file_name().to_string_lossy().starts_with(start) {
                absent_is_fine(std::fs::remove_dir_all(entry.path()))?;
            }
        }
        Ok(())
    };
    absent_is_fine(remove_all())?;
    for folder in parent.ancestors().take_while(|folder| *folder != root) {
        // This fails for a folder that is in use, which is what keeps it safe.
        let _ = std::fs::remove_dir(folder);
    }
    Ok(())
}
