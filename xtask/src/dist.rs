//! The packages: an archive with the command, and each provider as a registry or a mirror wants it.

use std::env::consts::{ARCH, OS};
use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use crate::{root, run};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LARGEST_BINARY: u64 = 50_000_000;
const MANIFEST: &str = "{\"version\":1,\"metadata\":{\"protocol_versions\":[\"5.0\"]}}\n";
const LICENCES: [&str; 2] = ["LICENSE-MIT", "LICENSE-APACHE"];
const COMPLETIONS: [(&str, &str, &str); 3] = [
    ("bash", "share/bash-completion/completions", "steadyiam"),
    ("zsh", "share/zsh/site-functions", "_steadyiam"),
    ("fish", "share/fish/vendor_completions.d", "steadyiam.fish"),
];

/// In Terraform's words.
fn platform() -> String {
    format!("{}_{}", OS.replace("macos", "darwin"), ARCH.replace("x86_64", "amd64").replace("aarch64", "arm64"))
}

fn sha256(path: &Path) -> Result<String> {
    Ok(Sha256::digest(fs::read(path)?).iter().map(|byte| format!("{byte:02x}")).collect())
}

fn write_sums(folder: &Path, list: &str, names: &[&str]) -> Result<()> {
    let line = |name: &&str| Ok(format!("{}  {name}\n", sha256(&folder.join(name))?));
    Ok(fs::write(folder.join(list), names.iter().map(line).collect::<Result<String>>()?)?)
}

fn archive(binary: &Path, dist: &Path) -> Result<()> {
    let name = format!("steadyiam_{VERSION}_{}", platform());
    let tree = dist.join(&name);
    fs::create_dir_all(tree.join("bin"))?;
    fs::copy(binary, tree.join("bin/steadyiam"))?;
    run(Command::new(binary).arg("man").arg(tree.join("share/man/man1")))?;
    for (shell, folder, file) in COMPLETIONS {
        fs::create_dir_all(tree.join(folder))?;
        run(Command::new(binary).args(["completions", shell]).stdout(File::create(tree.join(folder).join(file))?))?;
    }
    let packed = format!("{name}.tar.gz");
    let mut tar = tar::Builder::new(GzEncoder::new(File::create(dist.join(&packed))?, Compression::default()));
    tar.mode(tar::HeaderMode::Deterministic);
    tar.append_dir_all(&name, &tree)?;
    let manual = Path::new(&name).join("share/doc/steadyiam");
    for file in LICENCES.into_iter().chain(["README.md", "ARCHITECTURE.md"]) {
        tar.append_path_with_name(root().join(file), manual.join(file))?;
    }
    for folder in ["docs", "examples"] {
        tar.append_dir_all(manual.join(folder), root().join(folder))?;
    }
    tar.into_inner()?.finish()?;
    fs::remove_dir_all(tree)?;
    write_sums(dist, "SHA256SUMS", &[&packed])
}

/// One folder serves as a packed filesystem mirror, a network mirror, and a registry's release.
fn provider(binary: &Path, dist: &Path, name: &str) -> Result<()> {
    let (folder, stem) =
        (dist.join("mirror/terraform.local/steadyiam").join(name), format!("terraform-provider-{name}_{VERSION}"));
    let (packed, manifest) = (format!("{stem}_{}.zip", platform()), format!("{stem}_manifest.json"));
    fs::create_dir_all(&folder)?;
    let mut zip = ZipWriter::new(File::create(folder.join(&packed))?);
    let licences = LICENCES.map(|file| (file.to_owned(), root().join(file), 0o644));
    for (entry, path, mode) in
        [(format!("terraform-provider-{name}_v{VERSION}"), binary.to_owned(), 0o755)].into_iter().chain(licences)
    {
        zip.start_file(entry, SimpleFileOptions::default().unix_permissions(mode))?;
        io::copy(&mut File::open(path)?, &mut zip)?;
    }
    zip.finish()?;
    fs::write(folder.join(&manifest), MANIFEST)?;
    fs::write(folder.join("index.json"), format!("{{\"versions\":{{{VERSION:?}:{{}}}}}}\n"))?;
    let entry = format!("{{\"url\":{packed:?},\"hashes\":[\"zh:{}\"]}}", sha256(&folder.join(&packed))?);
    fs::write(folder.join(format!("{VERSION}.json")), format!("{{\"archives\":{{{:?}:{entry}}}}}\n", platform()))?;
    write_sums(&folder, &format!("{stem}_SHA256SUMS"), &[&packed, &manifest])
}

/// `release` is cargo's folder of release binaries.
pub(crate) fn write(release: &Path) -> Result<()> {
    let (binary, dist) = (release.join("steadyiam"), release.with_file_name("dist"));
    let size = binary.metadata()?.len();
    ensure!(size <= LARGEST_BINARY, "the binary has {size} bytes, and may have {LARGEST_BINARY}");
    if dist.exists() {
        fs::remove_dir_all(&dist)?;
    }
    archive(&binary, &dist)?;
    ["aws", "minio"].into_iter().try_for_each(|name| provider(&binary, &dist, name))?;
    println!("Wrote {}. The binary has {:.1} MB.", dist.display(), size as f64 / 1e6);
    Ok(())
}
