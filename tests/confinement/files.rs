//! A mutant leaves the mode, owner, times and attributes of outside files alone, and shared memory too.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::assert_refusals;
use crate::support::Project;

fn with_a_key() -> Project {
    let project = Project::python(&[]).file("../key", "");
    fs::set_permissions(project.path("../key"), Permissions::from_mode(0o600)).unwrap();
    project
}

#[test]
fn no_kind_of_call_changes_an_outside_files_mode_owner_times_or_attributes() {
    let project = with_a_key();
    let changed = || {
        project
            .path("../key")
            .metadata()
            .map(|it| (it.ctime(), it.ctime_nsec()))
    };
    let before = changed().unwrap();
    let usual = "K = os.path.realpath('../key'); F = os.open(K, 0); U = os.getuid()";
    let [mode, owner, times, attributes] =
        ["mode of", "owner of", "times of", "attributes of"].map(Some);
    let lines = [
        ("os.chmod(K, 0o644)", Some("home/key\"]`")),
        ("os.symlink(K, 'link'); os.chmod('link', 0o644)", mode),
        ("os.fchmod(F, 0o644)", mode),
        ("os.chmod(f'/proc/self/fd/{F}', 0o644)", mode),
        (
            "os.chmod('key', 0o644, dir_fd=os.open(os.path.dirname(K), 0))",
            mode,
        ),
        ("os.chown(K, U, -1)", owner),
        ("os.fchown(F, U, -1)", owner),
        ("os.utime(K, (1, 1))", times),
        ("os.utime(F, (1, 1))", times),
        ("os.setxattr(K, 'user.a', b'')", attributes),
        ("os.removexattr(F, 'user.a')", attributes),
        (
            "os.symlink(K, 'link'); os.lchown('link', U, -1); os.utime('link', follow_symlinks=False)",
            None,
        ),
        (
            "open('own', 'w'); os.chmod('own', 0o700); os.utime('own'); os.fchmod(os.pipe()[0], 0o600)",
            None,
        ),
        ("os.chmod(K + '-missing', 0o644)", None),
    ];
    assert_refusals(&project, usual, &lines);
    assert_eq!(changed().unwrap(), before);
}

#[test]
fn a_mutant_may_repeat_the_originals_change_and_make_no_other_unless_allowed() {
    let project = with_a_key();
    let mode = |project: &Project| project.path("../key").metadata().unwrap().mode() & 0o777;
    let (same, other) = ("os.chmod('../key', 0o400)", "os.chmod('../key', 0o444)");
    assert_refusals(&project, same, &[(same, None), (other, Some("mode of"))]);
    assert_eq!(mode(&project), 0o400);
    let project = project.configured("allow_write = ['../key']");
    assert_refusals(&project, "", &[(other, None)]);
    assert_eq!(mode(&project), 0o444);
}

#[test]
fn the_shared_memory_of_other_programs_is_safe_and_a_mutants_own_is_removed() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let file = folder.path().join("data");
    fs::write(&file, "theirs").unwrap();
    let usual = format!("D, F = {:?}, {file:?}", folder.path());
    let refused = Some("allow_write");
    let lines = [
        ("open(F, 'w')", refused),
        ("os.remove(F)", refused),
        ("os.rename(D, D + '-moved')", refused),
        ("open(D + '/new', 'w')", refused),
        (
            "os.mkdir(D + '-own'); open(D + '-own/a', 'w'); os.chmod(D + '-own/a', 0o600)",
            None,
        ),
    ];
    assert_refusals(&Project::python(&[]), &usual, &lines);
    assert_eq!(fs::read_to_string(file).unwrap(), "theirs");
    assert!(!fs::exists(format!("{}-own", folder.path().display())).unwrap());
}

#[test]
fn the_terminals_queues_and_semaphores_of_other_programs_are_safe() {
    let owner = "import ctypes, os, subprocess, sys\nlibc = ctypes.CDLL(None)\n\
                 queue, semaphore = b'/mutgrade-test-%d' % os.getpid(), libc.semget(0, 1, 0o600)\n\
                 libc.mq_open(queue, os.O_CREAT, 0o600, None)\n\
                 print(f'T, Q, S = {os.ttyname(os.openpty()[1])!r}, {queue}, {semaphore}', flush=True)\n\
                 sys.stdin.read()\n\
                 sys.exit((libc.mq_unlink(queue), libc.semctl(semaphore, 0, 0)) != (0, 0))";
    let project = Project::python(&[]);
    let (mut python, piped) = (project.command("python3"), std::process::Stdio::piped);
    let owner = python.args(["-c", owner]).stdin(piped()).stdout(piped());
    let (mut owner, mut usual) = (owner.spawn().unwrap(), String::new());
    let mut said = std::io::BufReader::new(owner.stdout.take().unwrap());
    std::io::BufRead::read_line(&mut said, &mut usual).unwrap();
    // A terminal of the last moment before a run passes for one of the tests'.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let lines = [
        ("open(T, 'w')", Some("a write to /dev/pts/")),
        ("libc.mq_unlink(Q)", Some("the message queue")),
        ("libc.semctl(S, 0, 0)", Some("System V")),
        ("open(os.ttyname(os.openpty()[1]), 'w')", None),
        (
            "libc.mq_open(Q + b'-own', os.O_CREAT, 0o600, None); libc.mq_unlink(Q + b'-own')",
            None,
        ),
        (
            "assert libc.semctl(libc.semget(0, 1, 0o600), 0, 0) == 0",
            None,
        ),
    ];
    assert_refusals(&project, &usual, &lines);
    assert!(owner.wait().unwrap().success());
}

#[test]
fn the_c_library_gets_its_nameless_file_though_it_ignores_tmpdir() {
    let project = Project::python(&["assert __import__('ctypes').CDLL(None).tmpfile()"]);
    let report = project.run(&[]);
    report.assert_split(1, 1);
    assert!(!report.notes.contains("confinement"), "{}", report.notes);
}
