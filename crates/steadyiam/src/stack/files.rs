//! Finding the files of a configuration and of its modules.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::Value as Json;
use steadyiam_terraform::configuration::Configuration;

const ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

pub(crate) fn read_configuration(folder: &Path, data_folder: &Path) -> io::Result<Configuration> {
    let mut configuration = Configuration::default();
    for (key, module) in modules(folder, data_folder)? {
        for entry in fs::read_dir(module)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with('.') && ENDINGS.iter().any(|ending| name.ends_with(ending)) && path.is_file() {
                configuration.add(&key, &name, &fs::read(&path)?);
            }
        }
    }
    Ok(configuration)
}

/// The key and folder of the root and of every module that `init` found, local ones too.
fn modules(folder: &Path, data_folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let manifest: Json = match fs::read(data_folder.join("modules/modules.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Json::Null,
        manifest => serde_json::from_slice(&manifest?)?,
    };
    let module = |entry: &Json| Some((entry["Key"].as_str()?.to_owned(), folder.join(entry["Dir"].as_str()?)));
    let called = manifest["Modules"].as_array().into_iter().flatten().filter_map(module);
    // The manifest keeps modules that are no longer called, and whose folders may be gone.
    let called = called.filter(|(key, folder)| !key.is_empty() && folder.exists());
    Ok([(String::new(), folder.to_owned())].into_iter().chain(called).collect())
}
