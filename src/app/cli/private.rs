//! Folders and files that only their user can read.

use std::io::{self, Write};
use std::path::Path;

pub(super) fn folder(path: &Path) -> io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    {
        use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
        builder.mode(0o700);
        if path
            .metadata()
            .is_ok_and(|about| about.is_dir() && about.permissions().mode() & 0o077 != 0)
        {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700))?;
        }
    }
    builder.recursive(true).create(path)
}

/// Nobody sees half of it. It is not synced to disk.
pub(super) fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}
