//! The thread that waits in a reported system call, and what its arguments point to.

use std::cell::Cell;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::sandbox::os::user_id;

/// The paths that mean something else to each process, and what they are under its folder in `/proc`.
const OWN: [(&str, &str); 6] = [
    ("/proc/self/", ""),
    ("/proc/thread-self/", ""),
    ("/dev/fd/", "fd/"),
    ("/dev/stdin", "fd/0"),
    ("/dev/stdout", "fd/1"),
    ("/dev/stderr", "fd/2"),
];

pub(crate) struct Caller {
    pub id: i32,
    pub arguments: [u64; 6],
    is_hidden: Cell<bool>,
}

impl Caller {
    pub fn new(id: i32, arguments: [u64; 6]) -> Self {
        Self {
            id,
            arguments,
            is_hidden: Cell::new(false),
        }
    }

    /// Whether mutgrade may read the memory of its own children at all.
    pub fn can_be_read() -> bool {
        let yama = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
        let is_forbidden = match yama.unwrap_or_default().trim() {
            "2" => user_id() != 0,
            scope => scope == "3",
        };
        let (own, byte) = (Self::new(std::process::id() as i32, [0; 6]), 1u8);
        !is_forbidden && own.memory((&raw const byte) as u64, 1) == [byte]
    }

    /// Whether the kernel has refused to show this process's state, as it does for `ssh-agent`.
    pub fn is_hidden(&self) -> bool {
        self.is_hidden.get()
    }

    /// Whether it is in another namespace of this kind, as in a container that a test has started.
    pub fn has_own_namespace(&self, kind: &str) -> bool {
        let of = |process: &str| std::fs::read_link(format!("/proc/{process}/ns/{kind}")).ok();
        let both = of(&self.id.to_string()).zip(of("self"));
        both.is_some_and(|(theirs, ours)| theirs != ours)
    }

    /// The argument at this index, as a C `int`.
    pub fn int(&self, at: usize) -> i32 {
        self.arguments[at] as i32
    }

    /// A link to what one of its descriptors is open on.
    pub fn descriptor(&self, number: i32) -> PathBuf {
        match number {
            libc::AT_FDCWD => format!("/proc/{}/cwd", self.id).into(),
            _ => format!("/proc/{}/fd/{number}", self.id).into(),
        }
    }

    /// The real path of what a descriptor is open on. `None` for a pipe, a socket or a deleted file.
    pub fn open_file(&self, number: i32) -> Option<PathBuf> {
        let path = self.descriptor(number).read_link();
        let path = path.inspect_err(|it| self.note(it)).ok()?;
        (path.is_absolute() && path.symlink_metadata().is_ok()).then_some(path)
    }

    /// The C string that the argument at this index points to.
    pub fn text(&self, at: usize) -> Vec<u8> {
        let mut bytes = self.memory(self.arguments[at], libc::PATH_MAX as usize);
        bytes.truncate(bytes.find_byte(0).unwrap_or(bytes.len()));
        bytes
    }

    /// The C strings in the list that the argument at this index points to, as `execve` takes them.
    pub fn texts(&self, at: usize) -> Vec<String> {
        let places = (self.arguments[at]..).step_by(size_of::<u64>());
        let pointers = places.map_while(|it| field(&self.memory(it, size_of::<u64>()), 0));
        let pointers = pointers.map(u64::from_ne_bytes).take_while(|it| *it != 0);
        pointers.map(|it| self.long_text(it)).collect()
    }

    fn long_text(&self, address: u64) -> String {
        let (mut text, piece) = (Vec::new(), 1024);
        loop {
            let more = self.memory(address + text.len() as u64, piece);
            let end = more.find_byte(0).unwrap_or(more.len());
            text.extend(&more[..end]);
            if end < piece {
                return text.to_str_lossy().into_owned();
            }
        }
    }

    /// Whether this path leads elsewhere for mutgrade than for the caller.
    pub fn is_own(path: &[u8]) -> bool {
        OWN.iter().any(|it| path.starts_with_str(it.0))
    }

    /// A path by which mutgrade finds what the caller finds at `path`, from the folder `start`.
    pub fn path(&self, start: i32, path: &[u8]) -> PathBuf {
        for (own, there) in OWN {
            if let Some(rest) = path.strip_prefix(own.as_bytes()) {
                let start = format!("/proc/{}/{there}", self.id);
                return OsStr::from_bytes(&[start.as_bytes(), rest].concat()).into();
            }
        }
        let path = Path::new(OsStr::from_bytes(path));
        self.descriptor(start).join(path)
    }

    /// As much of its memory at `address` as can be read, up to `length` bytes.
    pub fn memory(&self, address: u64, length: usize) -> Vec<u8> {
        let span = |start: usize, iov_len| libc::iovec {
            iov_base: start as *mut _,
            iov_len,
        };
        // The next page may not be mapped, and a read is sure to stop short only between two spans.
        let (address, page) = (address as usize, 4096);
        let first = (page - address % page).min(length);
        let theirs = [
            span(address, first),
            span(address.wrapping_add(first), length - first),
        ];
        let mut buffer = vec![0; length];
        let ours = span(buffer.as_mut_ptr() as usize, length);
        // SAFETY: the kernel writes only to `buffer`, and checks the other process's addresses.
        let read = unsafe { libc::process_vm_readv(self.id, &ours, 1, theirs.as_ptr(), 2, 0) };
        if read < 0 {
            self.note(&io::Error::last_os_error());
        }
        buffer.truncate(usize::try_from(read).unwrap_or(0));
        buffer
    }

    fn note(&self, failure: &io::Error) {
        if failure.kind() == io::ErrorKind::PermissionDenied {
            self.is_hidden.set(true);
        }
    }
}

/// The real path of a name in a folder, which is not followed if it is a link.
pub(super) fn unfollowed(path: &Path) -> Option<PathBuf> {
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// The bytes of a field in a structure of the kernel's.
pub(super) fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
