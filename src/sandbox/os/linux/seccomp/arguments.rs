//! Reads paths, addresses and process IDs from the arguments of a reported system call.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use bstr::ByteSlice;

use super::caller::{Caller, field, unfollowed};
use super::calls::{F_SETOWN, FileArgument, PathArgument, Via};
use crate::sandbox::policy::NO_SIGNAL;

/// The kernel takes no more messages in one call.
const MAX_MESSAGES: usize = 1024;
/// The kind of a `f_owner_ex` that names a process group.
const F_OWNER_PGRP: i32 = 2;
/// The flag of `pidfd_send_signal` that widens it to a process group.
const TO_GROUP: u64 = 4;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Address {
    Inet(SocketAddr),
    /// Absolute, and perhaps through links.
    Path(PathBuf),
    Abstract(Vec<u8>),
    /// One of another family, such as a virtual machine's host.
    Other(i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Receiver {
    Process(i32),
    Group(i32),
    Everyone,
}

/// Who would get which signal. `None` if the call acts on no other process.
pub(super) fn signal(caller: &Caller, via: Via) -> Option<(Receiver, i32)> {
    let first = caller.int(0);
    Some(match via {
        Via::Kill if first == -1 => (Receiver::Everyone, caller.int(1)),
        Via::Kill => (receiver(first)?, caller.int(1)),
        Via::Process(at) => (Receiver::Process(first), caller.int(at)),
        Via::Pidfd => match caller.arguments[3] & TO_GROUP {
            0 => (Receiver::Process(process_of(caller, first)?), caller.int(1)),
            _ => (Receiver::Group(process_of(caller, first)?), caller.int(1)),
        },
        Via::FileOwner => (new_owner(caller)?, libc::SIGIO),
        Via::Priority => (reprioritised(caller)?, NO_SIGNAL),
        // With no new limits, the call only asks for the old ones.
        Via::Limits if caller.arguments[2] == 0 => return None,
        Via::Limits => (Receiver::Process(first), NO_SIGNAL),
    })
}

/// The descriptor of a folder and a path from there. `None` for a path to the caller's own state.
fn path_at(caller: &Caller, place: PathArgument) -> Option<(i32, Vec<u8>)> {
    let (folder, path) = match place {
        PathArgument::Path(at) => (libc::AT_FDCWD, caller.text(at)),
        PathArgument::At(at) => (caller.int(at), caller.text(at + 1)),
    };
    (!path.is_empty() && !Caller::is_own(&path)).then_some((folder, path))
}

/// An absolute path that may lead through links, and is valid while the caller waits.
pub(super) fn written_path(caller: &Caller, place: PathArgument) -> Option<PathBuf> {
    let (folder, path) = path_at(caller, place)?;
    Some(caller.path(folder, &path))
}

/// An absolute path that stays valid after the caller has ended.
pub(super) fn read_path(caller: &Caller, place: PathArgument) -> Option<PathBuf> {
    let (folder, path) = path_at(caller, place)?;
    match path.to_path().ok()? {
        path if path.is_absolute() => Some(path.into()),
        path => Some(caller.open_file(folder)?.join(path)),
    }
}

/// `None` if there is no such file.
pub(super) fn real_path(caller: &Caller, file: FileArgument) -> Option<PathBuf> {
    let (folder, path, follows) = match file {
        FileArgument::Descriptor => return caller.open_file(caller.int(0)),
        FileArgument::Path => (libc::AT_FDCWD, caller.text(0), true),
        FileArgument::Link => (libc::AT_FDCWD, caller.text(0), false),
        FileArgument::At(flags) => {
            let (folder, path) = (caller.int(0), caller.text(1));
            if path.is_empty() {
                return caller.open_file(folder);
            }
            let flags = flags.map_or(0, |at| caller.int(at));
            (folder, path, flags & libc::AT_SYMLINK_NOFOLLOW == 0)
        }
    };
    let path = (!path.is_empty()).then(|| caller.path(folder, &path))?;
    match !follows && path.is_symlink() {
        true => unfollowed(&path),
        false => path.canonicalize().ok(),
    }
}

/// `None` for the caller's own process group.
fn receiver(id: i32) -> Option<Receiver> {
    match id {
        0 => None,
        1.. => Some(Receiver::Process(id)),
        _ => id.checked_neg().map(Receiver::Group),
    }
}

/// Whose priority `setpriority` changes.
fn reprioritised(caller: &Caller) -> Option<Receiver> {
    // The kinds are `PRIO_PROCESS`, `PRIO_PGRP` and `PRIO_USER`.
    match (caller.int(0), caller.int(1)) {
        (0, id @ 1..) => Some(Receiver::Process(id)),
        (1, id @ 1..) => Some(Receiver::Group(id)),
        (2, _) => Some(Receiver::Everyone),
        _ => None,
    }
}

fn new_owner(caller: &Caller) -> Option<Receiver> {
    if caller.int(1) as u32 == F_SETOWN {
        return receiver(caller.int(2));
    }
    let owner = caller.memory(caller.arguments[2], 8);
    let [kind, id] = [field(&owner, 0)?, field(&owner, 4)?].map(i32::from_ne_bytes);
    match kind {
        F_OWNER_PGRP => receiver(id.checked_neg()?),
        _ => receiver(id),
    }
}

/// The process that a pidfd stands for. Its folder in `/proc` serves as one too.
fn process_of(caller: &Caller, descriptor: i32) -> Option<i32> {
    if let Some(folder) = caller.open_file(descriptor) {
        return folder.file_name()?.to_str()?.parse().ok();
    }
    let facts = std::fs::read_to_string(format!("/proc/{}/fdinfo/{descriptor}", caller.id)).ok()?;
    let id = facts.lines().find_map(|it| it.strip_prefix("Pid:"))?;
    id.trim().parse().ok()
}

/// The addresses in the headers of `count` messages.
pub(super) fn addressees(caller: &Caller, count: usize) -> Vec<Address> {
    let size = size_of::<libc::mmsghdr>();
    let headers = caller.memory(caller.arguments[1], count.min(MAX_MESSAGES) * size);
    let addressee = |header: &[u8]| {
        let (name, length) = (field(header, 0)?, field(header, 8)?);
        address(caller, u64::from_ne_bytes(name), i32::from_ne_bytes(length))
    };
    let mut all = Vec::from_iter(headers.chunks(size).filter_map(addressee));
    all.dedup();
    all
}

/// `None` for no address, and for one that leads only to the kernel.
pub(super) fn address(caller: &Caller, pointer: u64, length: i32) -> Option<Address> {
    let length = usize::try_from(length).ok().filter(|_| pointer != 0)?;
    let bytes = caller.memory(pointer, length.min(size_of::<libc::sockaddr_storage>()));
    let inet = |host: IpAddr| {
        // Linux takes the address of no host for that of this one.
        let host = match host.to_canonical() {
            IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
            IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
            host => host,
        };
        let port = u16::from_be_bytes(field(&bytes, 2)?);
        Some(Address::Inet((host, port).into()))
    };
    match i32::from(u16::from_ne_bytes(field(&bytes, 0)?)) {
        libc::AF_INET => inet(field::<4>(&bytes, 4)?.into()),
        libc::AF_INET6 => inet(field::<16>(&bytes, 8)?.into()),
        libc::AF_UNIX => match &bytes[2..] {
            [] => None,
            [0, name @ ..] => Some(Address::Abstract(name.into())),
            path => {
                let path = &path[..path.find_byte(0).unwrap_or(path.len())];
                Some(Address::Path(caller.path(libc::AT_FDCWD, path)))
            }
        },
        libc::AF_UNSPEC | libc::AF_NETLINK | libc::AF_ALG => None,
        family => Some(Address::Other(family)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn own(arguments: [u64; 6]) -> Caller {
        Caller::new(std::process::id() as i32, arguments)
    }

    /// Only the arguments are read, and no call is made.
    #[test]
    fn the_first_argument_of_kill_names_a_process_a_group_or_everyone() {
        let sent = |id: i32| signal(&own([id as u64, 15, 0, 0, 0, 0]), Via::Kill);
        let receiver = |id| sent(id).filter(|it| it.1 == 15).map(|it| it.0);
        assert_eq!(receiver(7), Some(Receiver::Process(7)));
        assert_eq!(receiver(-7), Some(Receiver::Group(7)));
        assert_eq!(receiver(-1), Some(Receiver::Everyone));
        assert_eq!([receiver(0), receiver(i32::MIN)], [None, None]);
    }

    proptest! {
        #![proptest_config(crate::seeded(256))]

        #[test]
        fn an_address_reads_the_same_in_both_families(host in 1..u32::MAX, port: u16, cut in 0..8) {
            let (host, port_bytes) = (Ipv4Addr::from(host), port.to_be_bytes());
            let [four, six] = [libc::AF_INET, libc::AF_INET6].map(|it| (it as u16).to_ne_bytes());
            let four = [&four[..], &port_bytes, &host.octets(), &[0; 8]].concat();
            let six = [&six[..], &port_bytes, &[0; 4], &host.to_ipv6_mapped().octets()].concat();
            for bytes in [four, six] {
                let read = |length| address(&own([0; 6]), bytes.as_ptr() as u64, length);
                prop_assert_eq!(read(bytes.len() as i32), Some(Address::Inet((host, port).into())));
                prop_assert_eq!(read(cut), None);
            }
        }
    }
}
