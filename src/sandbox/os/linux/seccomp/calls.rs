//! The system calls that can act outside a sandbox, and a filter that reports them.

use libc::{c_long, sock_filter};

use crate::sandbox::policy::WatchScope;
use Effect::*;
use PathArgument::*;
use When::*;
use WriteKind::*;

/// As a third argument of `kill`, this keeps the call from being reported. A reported call fails
/// once mutgrade is dead, which is just when a supervisor must end its command.
pub(crate) const UNREPORTED: u32 = 0x6b65_6570;

/// What a write does to its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WriteKind {
    /// Changes a file that is there.
    Change,
    ChangeOrCreate,
    /// Adds a name that is not there.
    Create,
    /// Removes a name that is there, or links to its file.
    Remove,
    /// Adds a name, or replaces it.
    Replace,
}

/// Which arguments of a call hold a path. Here and below, a number is the index of an argument.
#[derive(Clone, Copy)]
pub(super) enum PathArgument {
    Path(usize),
    /// A folder's descriptor, and after it a path from there.
    At(usize),
}

/// How the first arguments of a call name a file.
#[derive(Clone, Copy)]
pub(super) enum FileArgument {
    Path,
    /// A path whose last link is not followed.
    Link,
    Descriptor,
    /// A folder's descriptor and a path, and perhaps flags that say how to follow it.
    At(Option<usize>),
}

/// How a call names the process that it acts on.
#[derive(Clone, Copy)]
pub(super) enum Via {
    /// As `kill` does, which takes a process or a group.
    Kill,
    /// Has the index of the signal.
    Process(usize),
    Pidfd,
    /// It picks who gets the `SIGIO` of a descriptor.
    FileOwner,
    Priority,
    Limits,
}

/// What a call does.
#[derive(Clone, Copy)]
pub(super) enum Effect {
    Writes(&'static [(PathArgument, WriteKind)]),
    /// Has the index of its flags.
    Opens(PathArgument, usize),
    /// Has the index of the list of arguments. The next argument is the environment.
    Starts(PathArgument, usize),
    Binds,
    Listens,
    /// Has the index of the address. The next argument is its length.
    Reaches(usize),
    /// Has the index of the number of messages, if there can be more than one.
    Sends(Option<usize>),
    Signals(Via),
    SetsMode(FileArgument, usize),
    /// Has the index of the owner. The next argument is the group.
    SetsOwner(FileArgument, usize),
    SetsTimes(FileArgument),
    SetsAttributes(FileArgument),
    /// Uses a System V object of the kind that has this name in `/proc/sysvipc`.
    UsesObject(&'static str),
    UsesQueue,
    /// Changes what only root may, which has this name in a message.
    Administers(&'static str),
}

impl Effect {
    /// The smallest scope in which it is watched.
    fn scope(self) -> WatchScope {
        match self {
            Writes(_) | Opens(..) | Binds => WatchScope::Writes,
            SetsMode(..) | SetsOwner(..) | SetsTimes(_) | SetsAttributes(_) => WatchScope::Metadata,
            Starts(..) => WatchScope::Programs,
            _ => WatchScope::Peers,
        }
    }
}

/// What the low half of an argument must be for a call to be reported.
#[derive(Clone, Copy)]
enum When {
    AnyBit(usize, u32),
    OneOf(usize, &'static [u32]),
    Not(usize, u32),
}

type Call = (c_long, Effect, &'static [When]);

pub(super) const WRITING: u32 =
    (libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC) as u32;
pub(super) const F_SETOWN: u32 = 8;
const F_SETOWN_EX: u32 = 15;
/// `FS_IOC_SETFLAGS` and `FS_IOC_FSSETXATTR`, which `chattr` uses.
const SET_FLAGS: [u32; 2] = [0x4008_6602, 0x401c_5820];

// The `libc` crate lacks these numbers for some targets.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") {
    264
} else {
    38
};
const FCHMODAT2: c_long = 452;
const SETXATTRAT: c_long = 463;
const REMOVEXATTRAT: c_long = 466;
const FILE_SETATTR: c_long = 469;

#[rustfmt::skip]
const CALLS: &[Call] = &[
    (libc::SYS_openat, Opens(At(0), 2), &[AnyBit(2, WRITING)]),
    (libc::SYS_truncate, Writes(&[(Path(0), Change)]), &[]),
    (libc::SYS_mkdirat, Writes(&[(At(0), Create)]), &[]),
    (libc::SYS_mknodat, Writes(&[(At(0), Create)]), &[]),
    (libc::SYS_symlinkat, Writes(&[(At(1), Create)]), &[]),
    (libc::SYS_unlinkat, Writes(&[(At(0), Remove)]), &[]),
    (libc::SYS_linkat, Writes(&[(At(0), Remove), (At(2), Create)]), &[]),
    (RENAMEAT, Writes(&[(At(0), Remove), (At(2), Replace)]), &[]),
    (libc::SYS_renameat2, Writes(&[(At(0), Remove), (At(2), Replace)]), &[]),

    (libc::SYS_execve, Starts(Path(0), 1), &[]),
    (libc::SYS_execveat, Starts(At(0), 2), &[]),

    (libc::SYS_bind, Binds, &[]),
    (libc::SYS_listen, Listens, &[]),
    (libc::SYS_connect, Reaches(1), &[]),
    // With no address it is `send`, which goes where the socket was allowed to connect.
    (libc::SYS_sendto, Reaches(4), &[Not(5, 0)]),
    (libc::SYS_sendmsg, Sends(None), &[]),
    (libc::SYS_sendmmsg, Sends(Some(2)), &[]),

    // The signal 0 only asks whether a process exists.
    (libc::SYS_kill, Signals(Via::Kill), &[Not(1, 0), Not(2, UNREPORTED)]),
    (libc::SYS_tkill, Signals(Via::Process(1)), &[Not(1, 0)]),
    (libc::SYS_tgkill, Signals(Via::Process(2)), &[Not(2, 0)]),
    (libc::SYS_rt_sigqueueinfo, Signals(Via::Process(1)), &[Not(1, 0)]),
    (libc::SYS_rt_tgsigqueueinfo, Signals(Via::Process(2)), &[Not(2, 0)]),
    (libc::SYS_pidfd_send_signal, Signals(Via::Pidfd), &[Not(1, 0)]),
    (libc::SYS_fcntl, Signals(Via::FileOwner), &[OneOf(1, &[F_SETOWN, F_SETOWN_EX])]),
    (libc::SYS_setpriority, Signals(Via::Priority), &[]),
    // The ID 0 is the caller's own.
    (libc::SYS_prlimit64, Signals(Via::Limits), &[Not(0, 0)]),

    (libc::SYS_fchmod, SetsMode(FileArgument::Descriptor, 1), &[]),
    (libc::SYS_fchmodat, SetsMode(FileArgument::At(None), 2), &[]),
    (FCHMODAT2, SetsMode(FileArgument::At(Some(3)), 2), &[]),
    (libc::SYS_fchown, SetsOwner(FileArgument::Descriptor, 1), &[]),
    (libc::SYS_fchownat, SetsOwner(FileArgument::At(Some(4)), 2), &[]),
    (libc::SYS_utimensat, SetsTimes(FileArgument::At(Some(3))), &[]),
    (libc::SYS_setxattr, SetsAttributes(FileArgument::Path), &[]),
    (libc::SYS_lsetxattr, SetsAttributes(FileArgument::Link), &[]),
    (libc::SYS_fsetxattr, SetsAttributes(FileArgument::Descriptor), &[]),
    (SETXATTRAT, SetsAttributes(FileArgument::At(Some(2))), &[]),
    (libc::SYS_removexattr, SetsAttributes(FileArgument::Path), &[]),
    (libc::SYS_lremovexattr, SetsAttributes(FileArgument::Link), &[]),
    (libc::SYS_fremovexattr, SetsAttributes(FileArgument::Descriptor), &[]),
    (REMOVEXATTRAT, SetsAttributes(FileArgument::At(Some(2))), &[]),
    (FILE_SETATTR, SetsAttributes(FileArgument::At(Some(4))), &[]),
    (libc::SYS_ioctl, SetsAttributes(FileArgument::Descriptor), &[OneOf(1, &SET_FLAGS)]),

    (libc::SYS_shmat, UsesObject("shm"), &[]),
    (libc::SYS_shmctl, UsesObject("shm"), &[]),
    (libc::SYS_semctl, UsesObject("sem"), &[]),
    (libc::SYS_semop, UsesObject("sem"), &[]),
    (libc::SYS_semtimedop, UsesObject("sem"), &[]),
    (libc::SYS_msgctl, UsesObject("msg"), &[]),
    (libc::SYS_msgsnd, UsesObject("msg"), &[]),
    (libc::SYS_msgrcv, UsesObject("msg"), &[]),
    (libc::SYS_mq_open, UsesQueue, &[]),
    (libc::SYS_mq_unlink, UsesQueue, &[]),

    (libc::SYS_reboot, Administers("the machine's power"), &[]),
    (libc::SYS_settimeofday, Administers("the clock"), &[]),
    (libc::SYS_clock_settime, Administers("the clock"), &[]),
    (libc::SYS_sethostname, Administers("the machine's name"), &[]),
    (libc::SYS_setdomainname, Administers("the machine's name"), &[]),
    (libc::SYS_init_module, Administers("the kernel's modules"), &[]),
    (libc::SYS_finit_module, Administers("the kernel's modules"), &[]),
    (libc::SYS_delete_module, Administers("the kernel's modules"), &[]),
    (libc::SYS_swapon, Administers("the swap space"), &[]),
    (libc::SYS_swapoff, Administers("the swap space"), &[]),
];

/// The older forms, which AArch64 never had.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER_CALLS: &[Call] = &[
    (libc::SYS_open, Opens(Path(0), 1), &[AnyBit(1, WRITING)]),
    (libc::SYS_creat, Writes(&[(Path(0), ChangeOrCreate)]), &[]),
    (libc::SYS_mkdir, Writes(&[(Path(0), Create)]), &[]),
    (libc::SYS_mknod, Writes(&[(Path(0), Create)]), &[]),
    (libc::SYS_symlink, Writes(&[(Path(1), Create)]), &[]),
    (libc::SYS_unlink, Writes(&[(Path(0), Remove)]), &[]),
    (libc::SYS_rmdir, Writes(&[(Path(0), Remove)]), &[]),
    (libc::SYS_link, Writes(&[(Path(0), Remove), (Path(1), Create)]), &[]),
    (libc::SYS_rename, Writes(&[(Path(0), Remove), (Path(1), Replace)]), &[]),
    (libc::SYS_chmod, SetsMode(FileArgument::Path, 1), &[]),
    (libc::SYS_chown, SetsOwner(FileArgument::Path, 1), &[]),
    (libc::SYS_lchown, SetsOwner(FileArgument::Link, 1), &[]),
    (libc::SYS_utime, SetsTimes(FileArgument::Path), &[]),
    (libc::SYS_utimes, SetsTimes(FileArgument::Path), &[]),
    (libc::SYS_futimesat, SetsTimes(FileArgument::At(None)), &[]),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_CALLS: &[Call] = &[];

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`, for which the numbers above hold.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

/// What the call of this number does.
pub(super) fn find(number: c_long) -> Option<Effect> {
    let mut all = CALLS.iter().chain(OLDER_CALLS);
    all.find(|it| it.0 == number).map(|it| it.1)
}

/// A seccomp program that reports the calls in `scope`, and itself refuses nothing.
pub(super) fn filter(scope: WatchScope) -> Option<Vec<sock_filter>> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jt: usize, jf: usize| sock_filter {
        code: code as u16,
        jt: jt as u8,
        jf: jf as u8,
        k,
    };
    // The offsets are those of `seccomp_data`: the number, the architecture, then the arguments.
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let argument = |at: usize| load(16 + 8 * at as u32);
    let skip_if = |value, equal, other| step(BPF_JMP | BPF_JEQ, value, equal, other);
    let allow = step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let mut program = vec![load(4), skip_if(ARCHITECTURE?, 1, 0), allow, load(0)];
    let all = CALLS.iter().chain(OLDER_CALLS);
    for (number, effect, conditions) in all.filter(|it| it.1.scope() <= scope) {
        let mut body = Vec::new();
        let is_always = scope >= WatchScope::Reads && matches!(effect, Opens(..));
        for condition in conditions.iter().filter(|_| !is_always) {
            // A condition that holds skips the `allow` after it.
            match *condition {
                AnyBit(at, bits) => {
                    body.extend([argument(at), step(BPF_JMP | BPF_JSET, bits, 1, 0)]);
                }
                Not(at, value) => body.extend([argument(at), skip_if(value, 0, 1)]),
                OneOf(at, values) => {
                    body.push(argument(at));
                    let tests = values.iter().zip((1..=values.len()).rev());
                    body.extend(tests.map(|(&value, left)| skip_if(value, left, 0)));
                }
            }
            body.push(allow);
        }
        body.push(step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0));
        program.push(skip_if(*number as u32, 0, body.len()));
        program.extend(body);
    }
    program.push(allow);
    Some(program)
}
