//! The encryption of the admin API's bodies, under the secret key that signs the request.
//!
//! A message is a salt, the id of a scheme, a nonce, and sealed fragments. The layout was confirmed against a real server.

use std::num::NonZeroU32;

use argon2::{Algorithm, Argon2, Params, Version};
use aws_lc_rs::aead::{AES_256_GCM, Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::pbkdf2::{self, PBKDF2_HMAC_SHA256};

const SALT: usize = 32;
const NONCE: usize = 8;
const TAG: usize = 16;
const FRAGMENT: usize = 16_384;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Argon2Aes = 0,
    Argon2ChaCha = 1,
    Pbkdf2Aes = 2,
}

struct Stream {
    key: LessSafeKey,
    nonce: [u8; NONCE],
}

impl Stream {
    fn new(scheme: Scheme, password: &str, salt: &[u8; SALT], nonce: [u8; NONCE]) -> Option<Self> {
        let mut key = [0; 32];
        if scheme == Scheme::Pbkdf2Aes {
            pbkdf2::derive(PBKDF2_HMAC_SHA256, NonZeroU32::new(8192)?, salt, password.as_bytes(), &mut key);
        } else {
            let argon2 =
                Argon2::new(Algorithm::Argon2id, Version::V0x13, Params::new(65_536, 1, 4, Some(key.len())).ok()?);
            argon2.hash_password_into(password.as_bytes(), salt, &mut key).ok()?;
        }
        let cipher = if scheme == Scheme::Argon2ChaCha { &CHACHA20_POLY1305 } else { &AES_256_GCM };
        Some(Self { key: LessSafeKey::new(UnboundKey::new(cipher, &key).ok()?), nonce })
    }

    fn nonce(&self, counter: usize) -> Option<Nonce> {
        Nonce::try_assume_unique_for_key(&[&self.nonce[..], &u32::try_from(counter).ok()?.to_le_bytes()].concat()).ok()
    }

    /// Each of `fragments` with its nonce, and the data that ties it to this stream and says whether it is the last.
    fn each(
        &self,
        fragments: Vec<&[u8]>,
        mut convert: impl FnMut(Nonce, Aad<Vec<u8>>, Vec<u8>) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let tie = self.key.seal_in_place_separate_tag(self.nonce(0)?, Aad::empty(), &mut []).ok()?;
        let mut all = Vec::new();
        for (index, fragment) in fragments.iter().enumerate() {
            let flag = if index + 1 == fragments.len() { 0x80 } else { 0 };
            all.extend(convert(
                self.nonce(index + 1)?,
                Aad::from([&[flag], tie.as_ref()].concat()),
                fragment.to_vec(),
            )?);
        }
        Some(all)
    }
}

/// `salt` and `nonce` must be random.
pub fn seal(scheme: Scheme, password: &str, salt: [u8; SALT], nonce: [u8; NONCE], plain: &[u8]) -> Option<Vec<u8>> {
    let stream = Stream::new(scheme, password, &salt, nonce)?;
    let fragments = if plain.is_empty() { vec![plain] } else { plain.chunks(FRAGMENT).collect() };
    let sealed = stream.each(fragments, |nonce, tie, mut fragment| {
        stream.key.seal_in_place_append_tag(nonce, tie, &mut fragment).ok().map(|()| fragment)
    })?;
    Some([&salt[..], &[scheme as u8], &nonce, &sealed].concat())
}

/// `None` if the message is cut, altered, or under another password. Argon2 takes 64 MiB for a moment.
pub fn open(password: &str, message: &[u8]) -> Option<Vec<u8>> {
    let (salt, rest) = message.split_first_chunk::<SALT>()?;
    let (id, rest) = rest.split_first()?;
    let (nonce, sealed) = rest.split_first_chunk::<NONCE>().filter(|(_, sealed)| sealed.len() >= TAG)?;
    let scheme = *[Scheme::Argon2Aes, Scheme::Argon2ChaCha, Scheme::Pbkdf2Aes].get(usize::from(*id))?;
    let stream = Stream::new(scheme, password, salt, *nonce)?;
    stream.each(sealed.chunks(FRAGMENT + TAG).collect(), |nonce, tie, mut fragment| {
        stream.key.open_in_place(nonce, tie, &mut fragment).ok().map(|plain| plain.to_vec())
    })
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has random numbers");
    bytes
}
