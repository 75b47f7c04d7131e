//! The system calls that write by a path: a filter that picks them, and what one is about to write.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use libc::{c_long, seccomp_notif, sock_filter};

/// A write that a process is about to try.
pub(super) struct Write {
    /// Absolute, and perhaps through links.
    pub path: PathBuf,
    pub kind: Kind,
}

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

/// Where a call has a path. Arguments go by their index.
#[derive(Clone, Copy)]
enum Place {
    Path(usize),
    /// A folder's descriptor, and after it a path from there.
    At(usize),
    /// A socket's address.
    Address(usize),
}

struct Call {
    number: c_long,
    /// The argument that holds the flags of `open`.
    flags: Option<usize>,
    writes: &'static [(Place, Kind)],
}

const fn call(number: c_long, writes: &'static [(Place, Kind)]) -> Call {
    let flags = None;
    Call {
        number,
        flags,
        writes,
    }
}

const fn open(number: c_long, flags: usize, writes: &'static [(Place, Kind)]) -> Call {
    let flags = Some(flags);
    Call {
        number,
        flags,
        writes,
    }
}

const CALLS: &[Call] = {
    use {Kind::*, Place::*};
    &[
        open(libc::SYS_openat, 2, &[(At(0), Change)]),
        call(libc::SYS_truncate, &[(Path(0), Change)]),
        call(libc::SYS_mkdirat, &[(At(0), Create)]),
        call(libc::SYS_mknodat, &[(At(0), Create)]),
        call(libc::SYS_symlinkat, &[(At(1), Create)]),
        call(libc::SYS_bind, &[(Address(1), Create)]),
        call(libc::SYS_unlinkat, &[(At(0), Take)]),
        call(libc::SYS_linkat, &[(At(0), Take), (At(2), Create)]),
        call(RENAMEAT, &[(At(0), Take), (At(2), Put)]),
        call(libc::SYS_renameat2, &[(At(0), Take), (At(2), Put)]),
        #[cfg(target_arch = "x86_64")]
        open(libc::SYS_open, 1, &[(Path(0), Change)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_creat, &[(Path(0), ChangeOrCreate)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_mkdir, &[(Path(0), Create)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_mknod, &[(Path(0), Create)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_symlink, &[(Path(1), Create)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_unlink, &[(Path(0), Take)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_rmdir, &[(Path(0), Take)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_link, &[(Path(0), Take), (Path(1), Create)]),
        #[cfg(target_arch = "x86_64")]
        call(libc::SYS_rename, &[(Path(0), Take), (Path(1), Put)]),
    ]
};

/// The `libc` crate lacks this number for some targets.
const RENAMEAT: c_long = if cfg!(target_arch = "x86_64") {
    264
} else {
    38
};

/// `AUDIT_ARCH_X86_64` or `AUDIT_ARCH_AARCH64`, for which the numbers above hold.
const ARCHITECTURE: Option<u32> = if cfg!(target_arch = "x86_64") {
    Some(0xc000_003e)
} else if cfg!(target_arch = "aarch64") {
    Some(0xc000_00b7)
} else {
    None
};

const WRITING: i32 = libc::O_WRONLY | libc::O_RDWR | libc::O_CREAT | libc::O_TRUNC;

/// A seccomp program that reports these calls and refuses nothing.
pub(super) fn filter() -> Option<Vec<sock_filter>> {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k, jt, jf| sock_filter {
        code: code as u16,
        jt,
        jf,
        k,
    };
    // The offsets are those of `seccomp_data`: the number, the architecture, then the arguments.
    let load = |offset| step(BPF_LD | BPF_W | BPF_ABS, offset, 0, 0);
    let allow = step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0);
    let report = step(BPF_RET, libc::SECCOMP_RET_USER_NOTIF, 0, 0);
    let is_ours = step(BPF_JMP | BPF_JEQ, ARCHITECTURE?, 1, 0);
    let mut program = vec![load(4), is_ours, allow, load(0)];
    for call in CALLS {
        let writes = step(BPF_JMP | BPF_JSET, WRITING as u32, 0, 1);
        let body = match call.flags {
            Some(flags) => vec![load(16 + 8 * flags as u32), writes, report, allow],
            None => vec![report],
        };
        program.push(step(
            BPF_JMP | BPF_JEQ,
            call.number as u32,
            0,
            body.len() as u8,
        ));
        program.extend(body);
    }
    program.push(allow);
    Some(program)
}

/// What a reported call would write. Its process waits meanwhile.
pub(super) fn writes(notice: &seccomp_notif) -> impl Iterator<Item = Write> {
    let call = CALLS
        .iter()
        .find(|it| it.number == c_long::from(notice.data.nr));
    let flags = call
        .and_then(|it| it.flags)
        .map(|at| notice.data.args[at] as i32);
    let writes = call.into_iter().flat_map(|it| it.writes);
    writes.filter_map(move |&(place, kind)| {
        let kind = match flags.map(|it| (it & libc::O_CREAT != 0, it & libc::O_EXCL != 0)) {
            Some((true, true)) => Kind::Create,
            Some((true, false)) => Kind::ChangeOrCreate,
            _ => kind,
        };
        let path = path(notice, place)?;
        Some(Write { path, kind })
    })
}

fn path(notice: &seccomp_notif, place: Place) -> Option<PathBuf> {
    let (process, arguments) = (notice.pid, &notice.data.args);
    let mut buffer = [0; libc::PATH_MAX as usize];
    let (folder, bytes) = match place {
        Place::Path(at) => (libc::AT_FDCWD, peek(process, arguments[at], &mut buffer)),
        Place::At(at) => (
            arguments[at] as i32,
            peek(process, arguments[at + 1], &mut buffer),
        ),
        Place::Address(at) => {
            let length = (arguments[at + 1] as usize).min(size_of::<libc::sockaddr_un>());
            let address = peek(process, arguments[at], &mut buffer[..length]);
            let family = (libc::AF_UNIX as u16).to_ne_bytes();
            (libc::AT_FDCWD, address.strip_prefix(&family)?)
        }
    };
    let bytes = &bytes[..bytes.find_byte(0).unwrap_or(bytes.len())];
    // These name the caller's own descriptors, and here they would name mutgrade's.
    let own = ["/proc/self/", "/proc/thread-self/", "/dev/fd/", "/dev/std"];
    if bytes.is_empty() || own.iter().any(|it| bytes.starts_with_str(it)) {
        return None;
    }
    let start = match folder {
        libc::AT_FDCWD => format!("/proc/{process}/cwd"),
        _ => format!("/proc/{process}/fd/{folder}"),
    };
    Some(Path::new(&start).join(OsStr::from_bytes(bytes)))
}

/// As much of the process's memory at `address` as can be read and fits.
fn peek(process: u32, address: u64, buffer: &mut [u8]) -> &[u8] {
    let span = |start: usize, iov_len| libc::iovec {
        iov_base: start as *mut _,
        iov_len,
    };
    // The next page may not be mapped, and a read is sure to stop short only between two spans.
    let (address, page) = (address as usize, 4096);
    let first = (page - address % page).min(buffer.len());
    let theirs = [
        span(address, first),
        span(address.wrapping_add(first), buffer.len() - first),
    ];
    let ours = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: buffer.len(),
    };
    // SAFETY: the kernel writes only to `buffer`, and checks the other process's addresses.
    let length = unsafe { libc::process_vm_readv(process as i32, &ours, 1, theirs.as_ptr(), 2, 0) };
    &buffer[..usize::try_from(length).unwrap_or(0)]
}
