//! Finding the files of a configuration and of its modules.

use std::path::Path;
use std::{fs, io};

use serde_json::Value as Json;
use steadyiam_terraform::configuration::Configuration;

const ENDINGS: [&str; 4] = [".tf", ".tofu", ".tf.json", ".tofu.json"];

pub(crate) fn read_configuration(folder: &Path, data_folder: &Path) -> io::Result<Configuration> {
    let mut configuration = Configuration::default();
    for (key, module) in modules(folder, data_folder)? {
        for entry in fs::read_dir(folder.join(&module))? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if !name.starts_with('.') && ENDINGS.iter().any(|ending| name.ends_with(ending)) && path.is_file() {
                configuration.add(&key, &path_in(&module, &name), &fs::read(&path)?);
            }
        }
    }
    Ok(configuration)
}

/// The key and folder of the root and of every module that `init` found, local ones too.
fn modules(folder: &Path, data_folder: &Path) -> io::Result<Vec<(String, String)>> {
    let manifest: Json = match fs::read(data_folder.join("modules/modules.json")) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Json::Null,
        manifest => serde_json::from_slice(&manifest?)?,
    };
    let module = |entry: &Json| Some((entry["Key"].as_str()?.to_owned(), entry["Dir"].as_str()?.to_owned()));
    let called = manifest["Modules"].as_array().into_iter().flatten().filter_map(module);
    // The manifest keeps modules that are no longer called, and whose folders may be gone.
    let called = called.filter(|(key, module)| !key.is_empty() && folder.join(module).exists());
    Ok([(String::new(), ".".to_owned())].into_iter().chain(called).collect())
}

/// A file's path from the root module's folder, as the CLI's own messages give it.
pub(super) fn path_in(module_folder: &str, name: &str) -> String {
    if module_folder == "." { name.to_owned() } else { format!("{module_folder}/{name}") }
}
