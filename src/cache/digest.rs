//! Short names for content.

/// 128 bits of BLAKE3, in hexadecimal.
pub(crate) type Digest = String;

/// No two different lists of `parts` share a digest, wherever their bytes are divided.
pub(crate) fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Digest {
    let mut hasher = blake3::Hasher::new();
    for part in parts {
        hasher.update(&(part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part.as_ref());
    }
    finish(&hasher)
}

pub(super) fn finish(hasher: &blake3::Hasher) -> Digest {
    hasher.finalize().to_hex()[..32].to_owned()
}
