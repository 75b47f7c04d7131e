//! The system calls that can act outside a sandbox, and a filter that reports them.

use libc::{c_long, sock_filter};

use super::Scope;
use Does::*;
use Kind::*;
use Place::*;
use When::*;

/// As a third argument of `kill`, this keeps the call from being reported. A reported call fails
/// once mutgrade is dead, which is just when a keeper must end its command.
pub(in crate::sandbox) const UNREPORTED: u32 = 0x6b65_6570;

/// What a write does to its path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// Changes a file that is there.
    Change,
    ChangeOrCreate,
    /// Adds a name that is not there.
    Create,
    /// Removes a name that is there, or links to its file.
    Take,
    /// Adds a name, or replaces it.
    Put,
}

/// Where a call has a path to write. Here and below, arguments go by their index.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Path(usize),
    /// A folder's descriptor, and after it a path from there.
    At(usize),
}

/// How the first arguments of a call name a file.
#[derive(Clone, Copy)]
pub(super) enum File {
    Path,
    /// A path whose last link is not followed.
    Link,
    Descriptor,
    /// A folder's descriptor and a path, and perhaps flags that say how to follow it.
    At(Option<usize>),
}

/// What a call does.
#[derive(Clone, Copy)]
pub(super) enum Does {
    Writes(&'static [(Place, Kind)]),
    /// With the place of its flags.
    Opens(Place, usize),
    Binds,
    Listens,
    /// With the place of the address, which its length follows.
    Reaches(usize),
    SendsMessage,
    SendsMessages,
    /// As `kill` does, to a process or a group. With the place of the signal, as in the next two.
    Kills(usize),
    SignalsProcess(usize),
    SignalsByDescriptor(usize),
    /// Picks who gets the `SIGIO` of a descriptor.
    DirectsSignals,
    SetsPriority,
    SetsLimits,
    SetsMode(File, usize),
    /// With the place of the owner, which the group follows.
    SetsOwner(File, usize),
    SetsTimes(File),
    SetsAttributes(File),
    /// Uses a System V object of the kind that has this name in `/proc/sysvipc`.
    UsesObject(&'static str),
    UsesQueue,
    /// Changes what only root may, which has this name in a message.
    Administers(&'static str),
}

impl Does {
    /// The smallest scope in which it is watched.
    fn scope(self) -> Scope {
        match self {
            Writes(_) | Opens(..) | Binds => Scope::Writes,
            SetsMode(..) | SetsOwner(..) | SetsTimes(_) | SetsAttributes(_) => Scope::Metadata,
            _ => Scope::Peers,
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

type Call = (c_long, Does, &'static [When]);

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
    (libc::SYS_unlinkat, Writes(&[(At(0), Take)]), &[]),
    (libc::SYS_linkat, Writes(&[(At(0), Take), (At(2), Create)]), &[]),
    (RENAMEAT, Writes(&[(At(0), Take), (At(2), Put)]), &[]),
    (libc::SYS_renameat2, Writes(&[(At(0), Take), (At(2), Put)]), &[]),

    (libc::SYS_bind, Binds, &[]),
    (libc::SYS_listen, Listens, &[]),
    (libc::SYS_connect, Reaches(1), &[]),
    // With no address it is `send`, which goes where the socket was allowed to connect.
    (libc::SYS_sendto, Reaches(4), &[Not(5, 0)]),
    (libc::SYS_sendmsg, SendsMessage, &[]),
    (libc::SYS_sendmmsg, SendsMessages, &[]),

    // The signal 0 only asks whether a process exists.
    (libc::SYS_kill, Kills(1), &[Not(1, 0), Not(2, UNREPORTED)]),
    (libc::SYS_tkill, SignalsProcess(1), &[Not(1, 0)]),
    (libc::SYS_tgkill, SignalsProcess(2), &[Not(2, 0)]),
    (libc::SYS_rt_sigqueueinfo, SignalsProcess(1), &[Not(1, 0)]),
    (libc::SYS_rt_tgsigqueueinfo, SignalsProcess(2), &[Not(2, 0)]),
    (libc::SYS_pidfd_send_signal, SignalsByDescriptor(1), &[Not(1, 0)]),
    (libc::SYS_fcntl, DirectsSignals, &[OneOf(1, &[F_SETOWN, F_SETOWN_EX])]),
    (libc::SYS_setpriority, SetsPriority, &[]),
    // The ID 0 is the caller's own.
    (libc::SYS_prlimit64, SetsLimits, &[Not(0, 0)]),

    (libc::SYS_fchmod, SetsMode(File::Descriptor, 1), &[]),
    (libc::SYS_fchmodat, SetsMode(File::At(None), 2), &[]),
    (FCHMODAT2, SetsMode(File::At(Some(3)), 2), &[]),
    (libc::SYS_fchown, SetsOwner(File::Descriptor, 1), &[]),
    (libc::SYS_fchownat, SetsOwner(File::At(Some(4)), 2), &[]),
    (libc::SYS_utimensat, SetsTimes(File::At(Some(3))), &[]),
    (libc::SYS_setxattr, SetsAttributes(File::Path), &[]),
    (libc::SYS_lsetxattr, SetsAttributes(File::Link), &[]),
    (libc::SYS_fsetxattr, SetsAttributes(File::Descriptor), &[]),
    (SETXATTRAT, SetsAttributes(File::At(Some(2))), &[]),
    (libc::SYS_removexattr, SetsAttributes(File::Path), &[]),
    (libc::SYS_lremovexattr, SetsAttributes(File::Link), &[]),
    (libc::SYS_fremovexattr, SetsAttributes(File::Descriptor), &[]),
    (REMOVEXATTRAT, SetsAttributes(File::At(Some(2))), &[]),
    (FILE_SETATTR, SetsAttributes(File::At(Some(4))), &[]),
    (libc::SYS_ioctl, SetsAttributes(File::Descriptor), &[OneOf(1, &SET_FLAGS)]),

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
    (libc::SYS_unlink, Writes(&[(Path(0), Take)]), &[]),
    (libc::SYS_rmdir, Writes(&[(Path(0), Take)]), &[]),
    (libc::SYS_link, Writes(&[(Path(0), Take), (Path(1), Create)]), &[]),
    (libc::SYS_rename, Writes(&[(Path(0), Take), (Path(1), Put)]), &[]),
    (libc::SYS_chmod, SetsMode(File::Path, 1), &[]),
    (libc::SYS_chown, SetsOwner(File::Path, 1), &[]),
    (libc::SYS_lchown, SetsOwner(File::Link, 1), &[]),
    (libc::SYS_utime, SetsTimes(File::Path), &[]),
    (libc::SYS_utimes, SetsTimes(File::Path), &[]),
    (libc::SYS_futimesat, SetsTimes(File::At(None)), &[]),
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
pub(super) fn find(number: c_long) -> Option<Does> {
    let mut all = CALLS.iter().chain(OLDER_CALLS);
    all.find(|it| it.0 == number).map(|it| it.1)
}

/// A seccomp program that reports the calls in `scope`, and itself refuses nothing.
pub(super) fn filter(scope: Scope) -> Option<Vec<sock_filter>> {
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
    for (number, does, conditions) in all.filter(|it| it.1.scope() <= scope) {
        let mut body = Vec::new();
        let is_always = scope == Scope::Reads && matches!(does, Opens(..));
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
