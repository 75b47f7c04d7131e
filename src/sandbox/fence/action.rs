//! What a reported system call is about to do, read from its arguments.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;

use bstr::ByteSlice;

use super::caller::{Caller, field, unfollowed};
use super::calls::{Does, F_SETOWN, File, Kind, Place, WRITING};
use super::contact::{Aspect, NO_SIGNAL};

/// The kernel takes no more messages in one call.
const MAX_MESSAGES: usize = 1024;
/// The kind of a `f_owner_ex` that names a process group.
const F_OWNER_PGRP: i32 = 2;
/// The flag of `pidfd_send_signal` that widens it to a process group.
const TO_GROUP: u64 = 4;

pub(super) enum Action {
    /// Opens this path, which is absolute and perhaps through links, only to read it.
    Read(PathBuf),
    Write(Write),
    /// Lets others reach the socket of this descriptor, and perhaps names it.
    Serve(i32, Option<Address>),
    /// Connects the socket of this descriptor, or sends from it.
    Reach(i32, Address),
    Signal(Receiver, i32),
    /// Changes the file at this real path.
    Alter(PathBuf, Aspect),
    /// Uses the System V object of this kind and ID.
    Object(&'static str, i32),
    /// Opens or removes the POSIX message queue of this name.
    Queue(Vec<u8>),
    Administer(&'static str),
}

pub(super) struct Write {
    /// Absolute, and perhaps through links.
    pub path: PathBuf,
    pub kind: Kind,
}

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

/// What `caller` is about to do in a call that `does` this.
pub(super) fn read(does: Does, caller: &Caller) -> Vec<Action> {
    let (first, arguments) = (caller.int(0), caller.arguments);
    let reach = |it| Action::Reach(first, it);
    let signal = |to: Option<_>, at| to.map(|it| Action::Signal(it, caller.int(at)));
    let alter = |file, aspect| real_path(caller, file).map(|it| Action::Alter(it, aspect));
    let action = match does {
        Does::Writes(all) => {
            return Vec::from_iter(all.iter().filter_map(|it| write(caller, it.0, it.1)));
        }
        Does::Opens(place, flags) => {
            let has = |flag| caller.int(flags) & flag != 0;
            let kind = match (has(libc::O_CREAT), has(libc::O_EXCL)) {
                (true, true) => Kind::Create,
                (true, false) => Kind::ChangeOrCreate,
                (false, _) => Kind::Change,
            };
            match has(WRITING as i32) {
                true => write(caller, place, kind),
                false => file_read(caller, place).map(Action::Read),
            }
        }
        Does::Binds => {
            let address = address(caller, arguments[1], caller.int(2));
            Some(Action::Serve(first, address))
        }
        Does::Listens => Some(Action::Serve(first, None)),
        Does::Reaches(at) => address(caller, arguments[at], caller.int(at + 1)).map(reach),
        Does::SendsMessage => addressees(caller, 1).pop().map(reach),
        Does::SendsMessages => {
            let all = addressees(caller, (arguments[2] as u32 as usize).min(MAX_MESSAGES));
            return Vec::from_iter(all.into_iter().map(reach));
        }
        Does::Kills(at) if first == -1 => signal(Some(Receiver::Everyone), at),
        Does::Kills(at) => signal(receiver(first), at),
        Does::SignalsProcess(at) => signal(Some(Receiver::Process(first)), at),
        Does::SignalsByDescriptor(at) => match arguments[3] & TO_GROUP {
            0 => signal(process_of(caller, first).map(Receiver::Process), at),
            _ => signal(process_of(caller, first).map(Receiver::Group), at),
        },
        Does::DirectsSignals => new_owner(caller).map(|it| Action::Signal(it, libc::SIGIO)),
        Does::SetsPriority => reprioritised(caller).map(|it| Action::Signal(it, NO_SIGNAL)),
        // With no new limits, it only asks for the old ones.
        Does::SetsLimits if arguments[2] == 0 => None,
        Does::SetsLimits => Some(Action::Signal(Receiver::Process(first), NO_SIGNAL)),
        Does::SetsMode(file, at) => alter(file, Aspect::Mode(caller.int(at) & 0o7777)),
        Does::SetsOwner(file, at) => alter(file, Aspect::Owner(caller.int(at), caller.int(at + 1))),
        Does::SetsTimes(file) => alter(file, Aspect::Times),
        Does::SetsAttributes(file) => alter(file, Aspect::Attributes),
        Does::UsesObject(kind) => Some(Action::Object(kind, first)),
        Does::UsesQueue => Some(Action::Queue(caller.text(0))),
        Does::Administers(what) => Some(Action::Administer(what)),
    };
    Vec::from_iter(action)
}

/// The descriptor of a folder and a path from there. `None` for a path to the caller's own state.
fn path_at(caller: &Caller, place: Place) -> Option<(i32, Vec<u8>)> {
    let (folder, path) = match place {
        Place::Path(at) => (libc::AT_FDCWD, caller.text(at)),
        Place::At(at) => (caller.int(at), caller.text(at + 1)),
    };
    (!path.is_empty() && !Caller::is_own(&path)).then_some((folder, path))
}

fn write(caller: &Caller, place: Place, kind: Kind) -> Option<Action> {
    let (folder, path) = path_at(caller, place)?;
    let path = caller.path(folder, &path);
    Some(Action::Write(Write { path, kind }))
}

/// A path that still holds when the caller has ended.
fn file_read(caller: &Caller, place: Place) -> Option<PathBuf> {
    let (folder, path) = path_at(caller, place)?;
    match path.to_path().ok()? {
        path if path.is_absolute() => Some(path.into()),
        path => Some(caller.open_file(folder)?.join(path)),
    }
}

/// `None` if there is no such file.
fn real_path(caller: &Caller, file: File) -> Option<PathBuf> {
    let (folder, path, follows) = match file {
        File::Descriptor => return caller.open_file(caller.int(0)),
        File::Path => (libc::AT_FDCWD, caller.text(0), true),
        File::Link => (libc::AT_FDCWD, caller.text(0), false),
        File::At(flags) => {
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
fn addressees(caller: &Caller, count: usize) -> Vec<Address> {
    let size = size_of::<libc::mmsghdr>();
    let headers = caller.memory(caller.arguments[1], count * size);
    let addressee = |header: &[u8]| {
        let (name, length) = (field(header, 0)?, field(header, 8)?);
        address(caller, u64::from_ne_bytes(name), i32::from_ne_bytes(length))
    };
    let mut all = Vec::from_iter(headers.chunks(size).filter_map(addressee));
    all.dedup();
    all
}

/// `None` for no address, and for one that leads only to the kernel.
fn address(caller: &Caller, pointer: u64, length: i32) -> Option<Address> {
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
    use proptest::test_runner::RngSeed;

    use super::*;

    fn own(arguments: [u64; 6]) -> Caller {
        Caller::new(std::process::id() as i32, arguments)
    }

    /// Only the arguments are read, and no call is made.
    #[test]
    fn the_first_argument_of_kill_names_a_process_a_group_or_everyone() {
        let receiver = |id: i32| match read(Does::Kills(1), &own([id as u64, 15, 0, 0, 0, 0]))[..] {
            [Action::Signal(receiver, 15)] => Some(receiver),
            _ => None,
        };
        assert_eq!(receiver(7), Some(Receiver::Process(7)));
        assert_eq!(receiver(-7), Some(Receiver::Group(7)));
        assert_eq!(receiver(-1), Some(Receiver::Everyone));
        assert_eq!([receiver(0), receiver(i32::MIN)], [None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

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
