//! What an artifact may be called, and where its object goes.
//!
//! An object is at `<tenant>/sessions/<session id>/<life>-<random>/<name>`. The folder alone tells
//! objects apart, so the name in it is only a harmless likeness of the artifact's.

use crate::base::{hex_id, limits};
use crate::records::sessions::SessionId;
use crate::storage::objects::{Path, sessions_folder};
use crate::{Error, Result, TenantId};

/// With the folders before it, this fits every cloud's keys and every file system's names.
const LIKENESS_CHARS: usize = 200;

/// Refuses the names that would not survive in a URL's path.
pub(super) fn check_name(name: &str) -> Result<()> {
    limits::check_name("name", name)?;
    if name.contains(char::is_control) {
        return Err(Error::invalid("name", "must hold no control characters"));
    }
    if name.split('/').any(|part| matches!(part, "" | "." | "..")) {
        let problem = "must be a relative path such as notes/plan.md, with no empty, . or .. part";
        return Err(Error::invalid("name", problem));
    }
    Ok(())
}

/// The session's id (6 bytes), its life (4) and a random part (6): what names one object.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Subject(pub [u8; 16]);

impl Subject {
    /// No object has this, since lives are counted from 1.
    pub const NONE: Self = Self([0; 16]);

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        bytes.first_chunk().copied().map(Self).ok_or_else(|| Error::unreadable("artifact"))
    }

    /// Of an object, by its path from the session's folder on.
    pub fn in_path(session: SessionId, path: &str) -> Option<Self> {
        let (life, random) = path.split('/').next()?.split_once('-')?;
        let (life, random) = (life.parse::<u32>().ok()?, hex_id::parse::<6>(random)?);
        let parts = [session.as_bytes(), &life.to_be_bytes(), &random];
        Self::from_bytes(&parts.concat()).ok()
    }

    pub fn session(self) -> Result<SessionId> {
        SessionId::from_bytes(&self.0)
    }

    /// The folder of all the session's objects.
    pub fn workspace(self, tenant: &TenantId) -> Result<Path> {
        Ok(sessions_folder(tenant).join(self.session()?.to_string()))
    }

    /// What the folders of this life of the session start with.
    pub fn life(self) -> String {
        format!("{}-", u32::from_be_bytes(std::array::from_fn(|i| self.0[6 + i])))
    }

    pub fn folder(self) -> String {
        self.life() + &hex::encode(&self.0[10..])
    }

    pub fn object(self, tenant: &TenantId, name: &str) -> Result<Path> {
        let folder = self.workspace(tenant)?.join(self.folder());
        Ok(likeness(name).split('/').fold(folder, |path, part| path.join(part)))
    }
}

/// The end of `name`, with nothing in it that means something to a file system or a URL. Pointers
/// do not repeat it, so it is part of the stored format.
fn likeness(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || "-./".contains(c) { c } else { '_' };
    let all: String = name.chars().map(safe).collect();
    let end = &all[all.len().saturating_sub(LIKENESS_CHARS)..];
    let part = |part: &str| match part.trim_end_matches('.') {
        "" => "_".to_owned(),
        part => part.to_owned(),
    };
    end.split('/').map(part).collect::<Vec<_>>().join("/")
}

#[cfg(test)]
mod tests {
    use super::{Subject, check_name};

    #[test]
    fn no_name_and_no_tenant_leaves_its_folder() {
        let pieces =
            ["a", "B", ".", "..", "/", "\\", "%2F", "#1", " ", "会", ":", "*", &"x".repeat(150)];
        let mut random = fastrand::Rng::with_seed(1);
        let mut text =
            || (0..random.u8(1..9)).map(|_| random.choice(pieces).unwrap()).collect::<String>();
        let subject = Subject(*b"\x01\x02\x03\x04\x05\x06\0\0\0\x07abcdef");
        let mut accepted = 0;
        for _ in 0..5_000 {
            let (Ok(tenant), name) = (text().parse(), text()) else { continue };
            let path = subject.object(&tenant, &name).unwrap();
            let parts: Vec<&str> = path.as_ref().split('/').collect();
            assert_eq!(parts[1..4], ["sessions", "010203040506", "7-616263646566"], "{path}");
            let plain = |part: &&str| {
                part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            };
            assert!(
                parts.len() > 4 && parts.iter().all(|part| plain(part) && !part.ends_with('.')),
                "{path}"
            );
            assert!(path.as_ref().len() < 512);
            accepted += usize::from(check_name(&name).is_ok());
        }
        assert!(accepted > 2_000);
    }
}
