//! Tells cargo about the folders that `include_dir!` embeds, whose new files it cannot see.

fn main() {
    for folder in ["grammars", "operators", "src/engine"] {
        println!("cargo::rerun-if-changed={folder}");
    }
}
