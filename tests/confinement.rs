//! Tests write only in their sandbox, and ordinary programs work all the same.

mod caches;
mod files;
mod interruptions;
mod network;
mod signals;

use std::os::unix::process::CommandExt;

use crate::support::sample::FLIPS;
use crate::support::{Output, Project, program, tools};

const ENGINES: [[&str; 2]; 2] = [["--engine", "auto"], ["--engine", "plain"]];

/// Gives the project a home folder of its own, which is the folder above it.
fn at_home(project: Project) -> Project {
    let home = project.root().parent().unwrap().to_owned();
    project.env("HOME", home)
}

/// Runs each line of Python as a mutant, after the lines of `usual`, which the original runs too.
/// A line with words must be refused for a reason that has them, and any other must survive.
#[track_caller]
fn assert_refusals(project: &Project, usual: &str, lines: &[(impl AsRef<str>, Option<&str>)]) {
    let source = format!(
        "import ctypes, fcntl, os, signal, struct, subprocess, sys\nfrom socket import *\n\
         libc = ctypes.CDLL(None)\n{usual}\ndef adult(age):\n    try:\n        pass # try\n    \
         except (PermissionError, FileExistsError, FileNotFoundError, ProcessLookupError, \
         ConnectionRefusedError):\n        pass\n    return True\n"
    );
    project.write("age.py", source);
    let mutant = |(at, (line, _)): (usize, &(_, _))| {
        let new = serde_json::Value::from(AsRef::<str>::as_ref(line));
        format!("[[mutant]]\nid = 'm{at}'\nfile = 'age.py'\nold = 'pass # try'\nnew = {new}\n")
    };
    let mutants = String::from_iter(lines.iter().enumerate().map(mutant));
    project.write("lines.toml", mutants);
    let report = project.run(&["--operators", "none", "--mutants", "lines.toml"]);
    for (line, words) in lines {
        let mutant = report.mutant(project, "age.py", "pass # try", line.as_ref());
        let status = words.map_or("survived", |_| "error");
        assert_eq!(mutant["status"], status, "{mutant}");
        let reason = mutant["reason"].as_str().unwrap_or_default();
        assert!(reason.contains(words.unwrap_or_default()), "{mutant}");
    }
}

#[test]
fn nothing_is_written_through_a_link_or_by_an_absolute_path() {
    let project = at_home(Project::python(&[
        "mine = os.path.expanduser('~/beside/file')",
        "for path in [mine, '../beside/file', 'node_modules/package/file']:",
        "    self.assertEqual(open(path).read(), 'mine')",
        "    self.assertRaises(PermissionError, open, path, 'a')",
        "    self.assertRaises(PermissionError, open, path + '.new', 'w')",
        "    self.assertRaises(PermissionError, os.truncate, path, 0)",
        "    self.assertRaises(PermissionError, os.remove, path)",
        "    self.assertRaises(OSError, os.rename, path, 'taken')",
        "    self.assertRaises(OSError, os.link, path, 'taken')",
    ]));
    let files = ["../beside/file", "node_modules/package/file"];
    files.iter().for_each(|it| project.write(it, "mine"));
    for engine in ENGINES {
        project.run(&engine).assert_split(1, 1);
    }
    assert_eq!(files.map(|it| project.read(it)), [b"mine"; 2]);
}

#[test]
fn processes_terminals_and_temporary_files_work() {
    let project = Project::python(&[
        "import multiprocessing, multiprocessing.shared_memory, pty, sqlite3, tempfile",
        "with multiprocessing.Pool(1) as pool: self.assertEqual(pool.map(abs, [-1]), [1])",
        "multiprocessing.shared_memory.SharedMemory(create=True, size=8).unlink()",
        "os.write(pty.openpty()[1], b'x')",
        "for sink in [os.devnull, '/dev/stdout']: open(sink, 'w').close()",
        "os.rename(tempfile.mkstemp()[1], 'moved')",
        "sqlite3.connect('moved').execute('create table t (a)')",
    ]);
    project.run(&["--engine", "plain"]).assert_split(1, 1);
}

fn writing_to_a_cache() -> Project {
    let write = "open(os.path.expanduser('~/my cache/file'), 'w').close()";
    at_home(Project::python(&[write]).file("../my cache/other", ""))
}

#[test]
fn a_refused_write_in_the_baseline_names_the_setting_that_allows_it() {
    let project = writing_to_a_cache();
    let cache = project.path("../my cache").canonicalize().unwrap();
    let setting = format!("allow_write = [\"{}\"]", cache.display());
    let words = ["confinement refused a write to", "my cache/file", &setting];
    project.mutgrade(&["run"]).exits(3, &words);
    assert!(!cache.join("file").exists());

    for path in [cache.to_str().unwrap(), "~/my cache", "../my cache", "/"] {
        project.write("mutgrade.toml", format!("{FLIPS}allow_write = ['{path}']"));
        project.run(&["--jobs", "1"]).assert_split(1, 1);
        std::fs::remove_file(cache.join("file")).unwrap();
    }
    project.write("mutgrade.toml", format!("{FLIPS}allow_write = ['~/typo']"));
    project
        .mutgrade(&["run"])
        .exits(3, &["`allow_write` has no effect on", "typo"]);
}

#[test]
fn a_write_that_only_a_mutant_tries_leaves_it_without_a_verdict() {
    // Unconfined it survives. The refusal is caught, so the output shows only a failed assertion.
    let project = at_home(Project::python(&[
        "self.assertTrue(adult(18))",
        "if adult(17):",
        "    try: open(os.path.expanduser('~/file'), 'w').close()",
        "    except OSError: pass",
        "    self.assertTrue(os.path.exists(os.path.expanduser('~/file')))",
    ]));
    for engine in ENGINES {
        let report = project.run(&engine);
        let mutant = report.mutant(&project, "age.py", ">", ">=");
        assert_eq!(mutant["status"], "error", "{mutant}");
        assert!(mutant["reason"].as_str().unwrap().contains("allow_write"));
        assert_eq!(report.count("killed"), 1);
    }
    assert!(!project.path("../file").exists());
}

#[test]
fn a_mutant_that_only_stops_coping_with_a_refusal_is_no_kill() {
    // Unconfined, the write is made and both mutants' `except` is never entered.
    let source = "import os\ndef adult(age):\n    try:\n        open(os.path.expanduser('~/log'), 'w').close()\n    \
                  except OSError as error:\n        if error.errno > 13: raise\n    return age > 17\n";
    let project = at_home(Project::python(&[]).file("age.py", source));
    for engine in ENGINES {
        let report = project.run(&engine);
        let status = |old, new| &report.mutant(&project, "age.py", old, new)["status"];
        assert_eq!(status("> 13", ">= 13"), "error");
        assert_eq!(status("> 17", "< 17"), "killed");
    }
}

#[test]
fn each_kind_of_write_is_noticed_unless_it_would_fail_anyway() {
    let writes = [
        ("open('../out/old', 'r+')", true),
        ("open('dangling', 'w')", true),
        ("os.truncate('../out/old', 0)", true),
        ("os.mkdir('new', dir_fd=os.open('../out', 0))", true),
        ("os.remove('../out/old')", true),
        ("os.rename('test_age.py', '../out/new')", true),
        ("os.symlink('a', '../out/new')", true),
        ("socket(AF_UNIX).bind('../out/new')", true),
        ("open('../out/new', 'r+')", false),
        ("open('../out/old', 'x')", false),
        ("open('../out/no/new', 'w')", false),
        ("os.mkdir('../out/old')", false),
        ("os.remove('../out/new')", false),
        ("os.remove('dangling')", false),
    ];
    let project = Project::python(&[]).file("../out/old", "");
    std::os::unix::fs::symlink("../out/new", project.path("dangling")).unwrap();
    let setting = |is_noticed: bool| is_noticed.then_some("allow_write");
    assert_refusals(&project, "", &writes.map(|it| (it.0, setting(it.1))));
}

#[test]
fn a_workspace_link_leads_to_no_write_in_the_repository() {
    let test = "const fs = require('node:fs');\n\
                require('node:test')('writes', () => {\n\
                  require('node:assert').ok(require('./age.js').adult(30));\n\
                  for (const file of ['node_modules/sibling/new', '../sibling/new'])\n\
                    try { fs.writeFileSync(file, ''); } catch {}\n\
                });\n";
    let project = Project::javascript()
        .file("age.test.js", test)
        .file("../sibling/index.js", "");
    let link = "git init -q .. && mkdir node_modules && ln -s ../../sibling node_modules/sibling";
    project.shell(link).success();
    let report = project.run(&[]);
    report.assert_split(1, 1);
    assert!(
        report.notes.contains("refused a write to"),
        "{}",
        report.notes
    );
    assert!(!project.path("../sibling/new").exists());
}

#[test]
fn without_landlock_the_run_goes_on_and_says_so() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, jf, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    // A filter that answers for this one process as a kernel without Landlock does.
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(
            BPF_JMP | BPF_JEQ,
            1,
            libc::SYS_landlock_create_ruleset as u32,
        ),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let project = writing_to_a_cache();
    let mut command = project.command(program());
    // SAFETY: two system calls, on memory that the closure owns.
    unsafe {
        command.arg("run").pre_exec(move || {
            let filter = libc::sock_fprog {
                len: steps.len() as u16,
                filter: steps.as_mut_ptr(),
            };
            libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1usize, 0usize, 0usize, 0usize);
            libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER as usize,
                &filter,
            );
            Ok(())
        });
    }
    Output::from(command.output().unwrap()).exits(0, &["confinement: none"]);
    assert!(project.path("../my cache/file").exists());
}

#[test]
#[ignore = "full tier"]
fn npm_and_npx_work_with_a_home_that_they_cannot_write() {
    let package = r#"{"scripts": {"test": "true; npx -c 'node --test'"}}"#;
    let project = at_home(Project::javascript().file("package.json", package));
    project.run(&["--jobs", "1"]).assert_split(1, 1);
    assert!(!project.path("../.npm").exists());
}

fn cpp(test: &str, build: &str) -> Project {
    at_home(Project::empty())
        .file("age.cpp", "bool adult(int age) { return age > 17; }\n")
        .file("test.cpp", format!("bool adult(int);\n{test}"))
        .configured(FLIPS)
        .configured(&format!("build = \"{build}\""))
}

#[test]
#[ignore = "full tier"]
fn a_build_through_ccache_works() {
    let build = "ccache g++ -c age.cpp && ccache g++ -c test.cpp && g++ age.o test.o";
    let project = cpp("int main() { return !adult(30); }", build).with_tools("ccache");
    for engine in ENGINES {
        let arguments = [&["--test", "./a.out"], &engine[..]].concat();
        project.run(&arguments).assert_split(1, 1);
        // The second time, there is a cache to read.
        project.shell(build).success();
    }
}

#[test]
#[ignore = "full tier"]
fn google_tests_death_tests_get_the_folder_that_they_insist_on() {
    let test =
        "#include <gtest/gtest.h>\nTEST(Age, Dies) { EXPECT_DEATH(if (adult(30)) abort(), \"\"); }";
    let build = format!(
        "g++ -I{0}/include -L{0}/lib -Wl,-rpath,{0}/lib age.cpp test.cpp -lgtest_main -lgtest",
        tools("cpp").display()
    );
    let project = cpp(test, &build).with_tools("python");
    project.write("CTestTestfile.cmake", "add_test(all ./a.out)\n");
    let report = project.run(&["--test", "ctest", "--jobs", "1"]);
    report.assert_split(1, 1);
    assert!(
        report.notes.contains("/tmp may be written"),
        "{}",
        report.notes
    );
}
