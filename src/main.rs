//! The `mutgrade` program.

fn main() -> std::process::ExitCode {
    mutgrade::cli::main()
}
