//! Digests, for a text that is stored only to be recognised again.

use aws_lc_rs::digest::SHA256;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

/// The first 128 bits of the text's SHA-256. Stored formats hold these, so this must never change.
pub fn digest(text: &str) -> String {
    URL_SAFE_NO_PAD.encode(&aws_lc_rs::digest::digest(&SHA256, text.as_bytes()).as_ref()[..16])
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_form_is_fixed() {
        assert_eq!(super::digest("abc"), "ungWv48Bz-pBQUDeXa4iIw");
    }
}
