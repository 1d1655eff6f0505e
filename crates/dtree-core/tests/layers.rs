//! Each layer of the crate imports only from those that `lib.rs` declares before it.

use std::fs;
use std::path::{Path, PathBuf};

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !(it.is_alphanumeric() || it == '_')).filter(|word| !word.is_empty())
}

/// The text of a file without its comments, whose links may point to any layer.
fn code(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    text.lines().map(|line| line.split("//").next().unwrap_or("")).collect::<Vec<_>>().join("\n")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// The names that follow `crate::` in `code`, alone or in braces.
fn imported(code: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for path in code.split("crate::").skip(1) {
        let items = match path.strip_prefix('{') {
            Some(list) => list.split(';').next().unwrap_or("").split(',').collect(),
            None => vec![path],
        };
        names.extend(items.into_iter().filter_map(|item| words(item).next()));
    }
    names
}

#[test]
fn no_layer_imports_from_a_later_one() {
    let root = code(&source().join("lib.rs"));
    let declarations = root.lines().filter_map(|line| line.strip_suffix(';')?.split_once("mod "));
    let layers: Vec<&str> = declarations.map(|(_, name)| name).collect();
    assert!(layers.len() > 10, "lib.rs declares only {layers:?}");
    let position = |layer: &str| layers.iter().position(|&other| other == layer);
    // A name that `lib.rs` exports belongs to the layer that it comes from.
    let layer_of = |name: &str| {
        let mut exports = root.split("pub use ").skip(1).filter_map(|it| it.split(';').next());
        let export = exports.find(|export| words(export).any(|word| word == name));
        position(name).or(export.and_then(|export| words(export).find_map(position)))
    };
    let mut faults = Vec::new();
    for (index, layer) in layers.iter().enumerate() {
        for file in files_under(&source().join(layer)) {
            let code = code(&file);
            let is_allowed = |name: &&str| layer_of(name).is_some_and(|other| other <= index);
            let later = imported(&code).into_iter().filter(|name| !is_allowed(name));
            faults.extend(later.map(|name| format!("{} imports {name}", file.display())));
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}
