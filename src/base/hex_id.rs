//! Ids that are written as hex digits.

/// Gives a newtype around an array of bytes its text form and its schema. `$form` says what is
/// wrong with any other text.
macro_rules! hex_id {
    ($name:ident, $field:literal, $form:literal) => {
        impl $name {
            /// The id that `bytes` start with.
            pub(crate) fn from_bytes(bytes: &[u8]) -> crate::Result<Self> {
                let id = bytes.first_chunk().copied().map(Self);
                id.ok_or_else(|| crate::Error::unreadable("index"))
            }

            pub(crate) fn as_bytes(&self) -> &[u8] {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = crate::Error;

            fn from_str(text: &str) -> crate::Result<Self> {
                let id = crate::base::hex_id::parse(text).map(Self);
                id.ok_or_else(|| crate::Error::invalid($field, $form))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(&hex::encode(self.0))
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(from);
                let id = text.ok().and_then(|text| text.parse().ok());
                id.ok_or_else(|| crate::base::json::refuse($form))
            }
        }

        impl schemars::JsonSchema for $name {
            fn inline_schema() -> bool {
                true
            }

            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string"})
            }
        }
    };
}
pub(crate) use hex_id;

/// Exactly `N` bytes, in hex digits.
pub(crate) fn parse<const N: usize>(text: &str) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    hex::decode_to_slice(text.trim(), &mut bytes).ok().map(|()| bytes)
}

/// Random bytes, at most 12, whose first has the number of a partition in its low bits.
pub(crate) fn draw<const N: usize>(partition: u8) -> [u8; N] {
    const PARTITION: u8 = 0x3f;
    // A version 4 UUID has its fixed bits in the middle.
    let random = uuid::Uuid::new_v4().into_bytes();
    let mut bytes: [u8; N] = std::array::from_fn(|i| random[if i < 6 { i } else { i + 4 }]);
    bytes[0] = (bytes[0] & !PARTITION) | (partition & PARTITION);
    bytes
}
