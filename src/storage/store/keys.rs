//! The names of keys. `docs/storage.md` describes what each holds.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::base::hash::digest;
use crate::{Error, Result, TenantId};

/// One hash tag for each partition. The slot of tag `p` lies near the middle of slots `256 * p` to
/// `256 * p + 255`, so any even split of a cluster's slots is an even split of the partitions.
const TAGS: [&str; 64] = [
    "mm", "6q", "9i", "e8", "29", "21", "ap", "ax", "0j", "kv", "dn", "df", "3g", "o6", "gc", "xw",
    "8g", "d6", "lc", "02", "g3", "4c", "on", "4r", "99", "91", "1d", "m5", "fm", "yy", "2i", "iu",
    "7a", "k0", "ce", "8y", "4l", "op", "x9", "x1", "jf", "1z", "zj", "b3", "ik", "2w", "yg", "fs",
    "bk", "9w", "6o", "ms", "af", "an", "5b", "i3", "c5", "dp", "kh", "0t", "xi", "xa", "he", "44",
];

/// What is percent-encoded in a name that becomes part of a key.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// All the keys under one prefix, split into a fixed number of partitions.
#[derive(Debug)]
pub(crate) struct Keyspace(Vec<Partition>);

impl Keyspace {
    /// As many partitions as a cluster can spread.
    pub fn sharded(prefix: &str) -> Result<Self> {
        Self::new(prefix, &TAGS)
    }

    /// One partition, for a store that is one file.
    #[cfg(feature = "embedded")]
    pub fn single(prefix: &str) -> Result<Self> {
        Self::new(prefix, &TAGS[..1])
    }

    fn new(prefix: &str, tags: &[&str]) -> Result<Self> {
        // A brace would take the hash tag's place.
        let allowed = |c: char| c.is_ascii_graphic() && c != '{' && c != '}';
        if prefix.is_empty() || prefix.len() > 128 || !prefix.chars().all(allowed) {
            let problem = "must be 1 to 128 ASCII characters, with no spaces or braces";
            return Err(Error::invalid("key_prefix", problem));
        }
        let partition = |(number, tag)| Partition(format!("{prefix}:{{{tag}}}:"), number);
        Ok(Self(tags.iter().enumerate().map(partition).collect()))
    }

    pub fn partitions(&self) -> &[Partition] {
        &self.0
    }

    /// The partition of the record, or of the name, that `id` stands for.
    pub fn partition(&self, id: &[u8]) -> &Partition {
        let [byte] = digest(&[id]);
        self.numbered(byte)
    }

    /// Whether two ids or names share a partition, however many there are.
    pub fn always_together(one: &[u8], other: &[u8]) -> bool {
        let number = |id| usize::from(digest::<1>(&[id])[0]) % TAGS.len();
        number(one) == number(other)
    }

    /// Whose one of these keys is, and what follows the tenant in it.
    pub(super) fn tenant_in<'a>(&self, key: &'a str) -> Option<(TenantId, &'a str)> {
        let rest = self.0.iter().find_map(|partition| key.strip_prefix(&partition.0))?;
        let (tenant, rest) = rest.split_once(':')?;
        Some((percent_decode_str(tenant).decode_utf8().ok()?.parse().ok()?, rest))
    }

    pub(super) fn prefix(&self) -> &str {
        self.0[0].0.split_once(":{").unwrap_or_default().0
    }

    pub fn numbered(&self, number: u8) -> &Partition {
        &self.0[usize::from(number) % self.0.len()]
    }
}

/// Keys that share a hash tag, so that one script can change them together on a cluster too.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Partition(String, usize);

impl Partition {
    /// Its place among all.
    pub fn number(&self) -> usize {
        self.1
    }

    pub(super) fn key(&self, name: &str) -> String {
        [&self.0, name].concat()
    }

    /// The queue of jobs that need only this store, by due time.
    pub fn jobs(&self) -> String {
        self.key("jobs")
    }

    /// The queue of jobs that also need object storage, which not every replica has.
    pub fn object_jobs(&self) -> String {
        self.key("jobs:objects")
    }

    /// The queue of the archive's jobs, which may take long.
    pub fn archive_jobs(&self) -> String {
        self.key("jobs:archive")
    }

    /// The queue of users who are being erased. Only the first partition's is used.
    pub fn erasures(&self) -> String {
        self.key("jobs:erasures")
    }

    /// The queue of records whose changes the ledger lacks.
    pub fn ledger_jobs(&self) -> String {
        self.key("jobs:ledger")
    }

    /// The queue of jobs that go through all objects. Only the first partition's is used.
    pub fn recovery_jobs(&self) -> String {
        self.key("jobs:recovery")
    }

    /// The queue of jobs that go through every record. Only the first partition's is used.
    pub fn reviews(&self) -> String {
        self.key("jobs:reviews")
    }

    /// The queue of text that waits for its embedding.
    pub fn embedding_jobs(&self) -> String {
        self.key("jobs:embeddings")
    }

    /// The stream of records that have changed, for those who wait.
    pub fn wakes(&self) -> String {
        self.key("wakes")
    }

    /// The handshake of an MCP transport session, which comes before any tenant is known.
    pub fn transport_session(&self, id: [u8; 16]) -> String {
        format!("{}@transport:{:032x}", self.0, u128::from_be_bytes(id))
    }

    pub fn fence(&self, tenant: &TenantId, user: &str) -> String {
        format!("{}{}:fence:{user}", self.0, encode(tenant))
    }

    /// The other partitions in which an owner has sessions.
    pub fn strays(&self, tenant: &TenantId, owner: [u8; 8]) -> String {
        format!("{}{}:strays:{}", self.0, encode(tenant), hex::encode(owner))
    }

    /// An owner's model records.
    pub fn models(&self, tenant: &TenantId, user: &str) -> String {
        format!("{}{}:models:{user}", self.0, encode(tenant))
    }

    /// A tenant's uploads that have no pointer to them yet.
    pub fn uploads(&self, tenant: &TenantId) -> String {
        format!("{}{}:uploads", self.0, encode(tenant))
    }

    /// How far a tenant is ahead of its rate limit.
    pub fn debt(&self, tenant: &TenantId, rate: impl std::fmt::Display) -> String {
        format!("{}{}:debt:{rate}", self.0, encode(tenant))
    }

    /// A tenant's share of every index.
    pub fn index(&self, tenant: &TenantId) -> String {
        format!("{}{}:index", self.0, encode(tenant))
    }

    pub fn thread(&self, tenant: &TenantId, id: impl std::fmt::Display) -> RecordKeys {
        RecordKeys(format!("{}{}:t:{id}", self.0, encode(tenant)))
    }

    pub fn session(&self, tenant: &TenantId, id: impl std::fmt::Display) -> RecordKeys {
        RecordKeys(format!("{}{}:s:{id}", self.0, encode(tenant)))
    }

    pub fn memory(&self, tenant: &TenantId, id: impl std::fmt::Display) -> RecordKeys {
        RecordKeys(format!("{}{}:m:{id}", self.0, encode(tenant)))
    }

    pub fn task(&self, tenant: &TenantId, id: impl std::fmt::Display) -> String {
        format!("{}{}:k:{id}", self.0, encode(tenant))
    }

    /// The latest notifications of one owner's topic, and their count.
    pub fn topic(&self, tenant: &TenantId, subject: &[u8]) -> [String; 2] {
        ["", ":state"]
            .map(|end| format!("{}{}:topic:{}{end}", self.0, encode(tenant), hex::encode(subject)))
    }

    /// The topics in which a user has some.
    pub fn topics(&self, tenant: &TenantId, user: &str) -> String {
        format!("{}{}:topics:{user}", self.0, encode(tenant))
    }

    pub fn book(&self, tenant: &TenantId, id: &str) -> String {
        format!("{}{}:d:{id}", self.0, encode(tenant))
    }

    /// What answers a repeat of the write that stored a memory.
    pub fn memory_receipt(&self, tenant: &TenantId, write: [u8; 16]) -> String {
        format!("{}{}:stored:{:032x}", self.0, encode(tenant), u128::from_be_bytes(write))
    }

    /// The log of changes to a project's memories.
    pub fn changes(&self, tenant: &TenantId, project: [u8; 8]) -> String {
        format!("{}{}:changes:{}", self.0, encode(tenant), hex::encode(project))
    }
}

fn encode(tenant: &TenantId) -> impl std::fmt::Display {
    utf8_percent_encode(tenant.as_str(), RESERVED)
}

/// The keys of one record.
#[derive(Debug)]
pub(crate) struct RecordKeys(String);

impl RecordKeys {
    /// The main one, which for a memory is a string.
    pub fn hash(&self) -> String {
        self.0.clone()
    }

    pub fn turns(&self) -> String {
        [&self.0, ":turns"].concat()
    }

    pub fn files(&self) -> String {
        [&self.0, ":files"].concat()
    }

    /// What answers a repeated delete.
    pub fn receipt(&self) -> String {
        [&self.0, ":gone"].concat()
    }

    pub fn events(&self) -> String {
        [&self.0, ":events"].concat()
    }

    /// A session's state and the pointers to its artifacts.
    pub fn live(&self) -> String {
        [&self.0, ":live"].concat()
    }

    /// The names of a session's artifacts, in order.
    pub fn names(&self) -> String {
        [&self.0, ":names"].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::TAGS;

    /// CRC-16/XMODEM, as the Redis Cluster specification defines a key's slot.
    fn slot(tag: &str) -> usize {
        let crc = tag.bytes().fold(0_u16, |crc, byte| {
            (0..8).fold(crc ^ (u16::from(byte) << 8), |crc, _| {
                (crc << 1) ^ if crc & 0x8000 == 0 { 0 } else { 0x1021 }
            })
        });
        usize::from(crc) % 16_384
    }

    #[test]
    fn each_tag_lands_in_its_own_share_of_the_slots() {
        assert_eq!(slot("123456789"), 0x31c3);
        for (partition, tag) in TAGS.iter().enumerate() {
            assert_eq!(slot(tag) / 256, partition, "{tag}");
        }
    }
}
