//! What is slow to work out about a package, kept between runs. An entry that is not exactly right counts as absent.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use aws_lc_rs::digest::{Context, Digest, SHA256, SHA256_OUTPUT_LEN, digest};
use bytes::Bytes;

pub(super) struct Cache(PathBuf);

/// An entry's checksum. It covers our version too, so that one release never reads another's entry.
fn checksum(stamp: &str, content: &[u8]) -> Digest {
    let mut hash = Context::new(&SHA256);
    hash.update(format!("{}\0{stamp}\0", env!("CARGO_PKG_VERSION")).as_bytes());
    hash.update(content);
    hash.finish()
}

impl Cache {
    pub(super) fn new(folder: PathBuf) -> Self {
        Self(folder)
    }

    fn path(&self, key: &str) -> PathBuf {
        self.0.join(hex::encode(digest(&SHA256, key.as_bytes())))
    }

    /// The entry for `key`, if it was stored with the same `stamp`.
    pub(super) fn get(&self, key: &str, stamp: &str) -> Option<Bytes> {
        let stored = Bytes::from(fs::read(self.path(key)).ok()?);
        let (stored_checksum, content) = stored.split_at_checked(SHA256_OUTPUT_LEN)?;
        (checksum(stamp, content).as_ref() == stored_checksum).then(|| stored.slice_ref(content))
    }

    /// Writes by rename, so that two runs at once each leave a whole entry. A failure only makes the next run slower.
    pub(super) fn put(&self, key: &str, stamp: &str, content: &[u8]) {
        let write = || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            let mut file = tempfile::NamedTempFile::new_in(&self.0)?;
            file.write_all(checksum(stamp, content).as_ref())?;
            file.write_all(content)?;
            file.persist(self.path(key))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!("cannot write to the cache {:?}: {error}", self.0);
        }
    }
}
