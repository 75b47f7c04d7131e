//! How `mutgrade list` scales, beside bare parsing of the same files on the same threads.
//!
//!     cargo bench --bench catalog [-- FOLDER...]
//!
//! The code is real: Python's standard library, npm's sources and the C++ standard library's
//! headers as this machine has them, or the folders given, copied until there are a million lines.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use rayon::prelude::*;

const LINES: usize = 1_000_000;
const ROUNDS: usize = 3;
/// The size of an ordinary file, in lines.
const ORDINARY: usize = 500;

/// Shell lines that print where the default sources are.
const FINDERS: [&str; 3] = [
    "python3 -c 'import os; print(os.path.dirname(os.__file__))'",
    "dirname \"$(dirname \"$(readlink -f \"$(command -v npm)\")\")\"",
    "dirname \"$(echo '#include <vector>' | c++ -x c++ -M - | grep -o '[^ ]*/vector\\b' | head -n 1)\"",
];

struct File {
    extension: String,
    bytes: Vec<u8>,
    lines: usize,
}

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    peak_mb: f64,
}

fn grammar(extension: &str) -> Option<tree_sitter::Language> {
    let grammar = match extension {
        "py" => tree_sitter_python::LANGUAGE,
        "js" => tree_sitter_javascript::LANGUAGE,
        "ts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        "h" | "hpp" | "cpp" => tree_sitter_cpp::LANGUAGE,
        _ => return None,
    };
    Some(grammar.into())
}

fn folders() -> Vec<PathBuf> {
    let given = std::env::args().skip(1).filter(|it| !it.starts_with("--"));
    let given: Vec<PathBuf> = given.map(PathBuf::from).collect();
    let find = |line: &str| {
        let printed = Command::new("sh").args(["-c", line]).output().unwrap();
        assert!(printed.status.success(), "this failed: {line}");
        String::from_utf8(printed.stdout).unwrap().trim().into()
    };
    if given.is_empty() {
        FINDERS.map(find).into()
    } else {
        given
    }
}

fn sources(folder: &Path) -> Vec<File> {
    let mut walk = ignore::WalkBuilder::new(folder);
    walk.standard_filters(false).sort_by_file_path(Path::cmp);
    walk.filter_entry(|it| {
        !["site-packages", "test", "tests"]
            .map(AsRef::as_ref)
            .contains(&it.file_name())
    });
    let read = |entry: ignore::DirEntry| {
        let extension = entry.path().extension()?.to_str()?.to_string();
        let bytes = grammar(&extension).and_then(|_| fs::read(entry.path()).ok())?;
        let lines = bytes.iter().filter(|it| **it == b'\n').count();
        // Minified code has too few lines for its size to stand for a line of source.
        (lines > 0 && bytes.len() / lines < 200).then_some(File {
            extension,
            bytes,
            lines,
        })
    };
    let files: Vec<_> = walk.build().flatten().filter_map(read).collect();
    assert!(!files.is_empty(), "{} holds no source", folder.display());
    files
}

/// Files from all over the list, again and again if need be, up to this many lines.
fn fill(files: &[File], lines: usize) -> impl Iterator<Item = &File> {
    let stride = files.iter().map(|it| it.lines).sum::<usize>() / lines;
    files
        .iter()
        .step_by(stride.max(1))
        .cycle()
        .scan(0, move |sum, file| {
            *sum += file.lines;
            (*sum - file.lines < lines).then_some(file)
        })
}

/// A project in which every file is mutated, even one that says it is generated.
fn project(files: &[&File]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (index, file) in files.iter().enumerate() {
        let opening: &[u8] = if file.extension == "py" {
            b"pass\n"
        } else {
            b";\n"
        };
        let body = file
            .bytes
            .strip_prefix(b"#!")
            .map_or(&file.bytes[..], |it| {
                &it[it.iter().position(|it| *it == b'\n').unwrap_or(0)..]
            });
        let path = root.path().join(format!("m{index}.{}", file.extension));
        fs::write(path, [opening, body].concat()).unwrap();
    }
    root
}

fn parse_all(root: &Path) -> Cost {
    let started = Instant::now();
    let paths: Vec<_> = fs::read_dir(root)
        .unwrap()
        .map(|it| it.unwrap().path())
        .collect();
    paths
        .par_iter()
        .for_each_init(tree_sitter::Parser::new, |parser, path| {
            let extension = path.extension().unwrap().to_str().unwrap();
            parser.set_language(&grammar(extension).unwrap()).unwrap();
            parser.parse(fs::read(path).unwrap(), None).unwrap();
        });
    Cost {
        seconds: started.elapsed().as_secs_f64(),
        peak_mb: 0.0,
    }
}

fn list_command(root: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mutgrade"));
    command.arg("list").current_dir(root).stderr(Stdio::null());
    command
}

/// The whole process, down to the last byte of its JSON. The peak is that of all runs so far.
fn list(root: &Path) -> Cost {
    let started = Instant::now();
    let status = list_command(root)
        .args(["--format", "json"])
        .stdout(Stdio::null())
        .status();
    assert!(status.unwrap().success(), "mutgrade list failed");
    let seconds = started.elapsed().as_secs_f64();
    // SAFETY: `rusage` is plain numbers, and `getrusage` only fills it in.
    let peak = unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage.ru_maxrss
    };
    let unit = if cfg!(target_os = "macos") {
        1e6
    } else {
        1e6 / 1024.0
    };
    Cost {
        seconds,
        peak_mb: peak as f64 / unit,
    }
}

fn quickest(costs: impl Iterator<Item = Cost>) -> Cost {
    costs
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        .unwrap()
}

/// Prints one row, and gives the time for each line, the ratio to parsing and the memory.
fn measure(files: &[&File]) -> (f64, f64, f64) {
    let (root, lines) = (
        project(files),
        files.iter().map(|it| it.lines).sum::<usize>(),
    );
    let rounds: Vec<_> = (0..ROUNDS)
        .map(|_| (parse_all(root.path()), list(root.path())))
        .collect();
    let parsing = quickest(rounds.iter().map(|it| it.0)).seconds;
    let Cost { seconds, peak_mb } = quickest(rounds.iter().map(|it| it.1));
    let sampled = list_command(root.path())
        .args(["--format", "json", "--sample", "1"])
        .output();
    let listing: serde_json::Value = serde_json::from_slice(&sampled.unwrap().stdout).unwrap();
    let (mutants, ratio) = (&listing["total"], seconds / parsing);
    println!(
        "| {lines} | {mutants} | {parsing:.2} s | {seconds:.2} s | {ratio:.2}x | {peak_mb:.0} MB |"
    );
    (seconds / lines as f64, ratio, peak_mb)
}

fn main() -> ExitCode {
    let corpora: Vec<_> = folders().iter().map(|it| sources(it)).collect();
    let mut slowest_ms = 0.0_f64;
    for files in &corpora {
        let file = files
            .iter()
            .min_by_key(|it| it.lines.abs_diff(ORDINARY))
            .unwrap();
        let root = project(&[file]);
        let ms = 1000.0 * quickest((0..ROUNDS).map(|_| list(root.path()))).seconds;
        println!(
            "one .{} file of {} lines: {ms:.0} ms",
            file.extension, file.lines
        );
        slowest_ms = slowest_ms.max(ms);
    }
    println!(
        "\n{} threads, quickest of {ROUNDS}\n",
        rayon::current_num_threads()
    );
    println!(
        "| Lines | Mutants | Parsing | `list` | Ratio | Peak memory |\n|---|---|---|---|---|---|"
    );
    // The large project is the small one ten times over, so that only the size differs.
    let share = LINES / 10 / corpora.len();
    let small: Vec<_> = corpora.iter().flat_map(|it| fill(it, share)).collect();
    let (small_pace, ..) = measure(&small);
    let (pace, ratio, peak_mb) = measure(&small.repeat(10));
    println!(
        "\ntime for each line, large over small: {:.2}",
        pace / small_pace
    );
    let goals = [
        ("one file in under 150 ms", slowest_ms < 150.0),
        ("within 3x of parsing", ratio <= 3.0),
        ("under 1 GB", peak_mb < 1000.0),
        ("linear growth, within a quarter", pace / small_pace <= 1.25),
    ];
    for (goal, is_met) in goals {
        println!("{}: {goal}", if is_met { "met" } else { "MISSED" });
    }
    ExitCode::from(u8::from(goals.iter().any(|it| !it.1)))
}
