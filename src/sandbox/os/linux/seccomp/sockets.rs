//! Asks the kernel which sockets of this machine would receive what is sent to an address.
//!
//! A socket is known by its inode.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;
use libc::{AF_INET, AF_INET6};

use super::caller::field;
use crate::sandbox::policy::Protocol;

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const TCP_LISTEN: u32 = 10;
/// The sizes of `nlmsghdr`, and of that with an `inet_diag_req_v2`.
const HEADER: usize = 16;
const REQUEST: usize = 72;

/// The inode of the socket that this link in `/proc` leads to.
pub(super) fn inode(descriptor: &Path) -> Option<u64> {
    Some(fs::metadata(descriptor).ok()?.ino())
}

pub(super) fn protocol(descriptor: &Path) -> Protocol {
    let mut name = [0; 32];
    let length = rustix::fs::getxattr(descriptor, "system.sockprotoname", &mut name[..]);
    match &name[..length.unwrap_or(0)] {
        b"TCP\0" | b"TCPv6\0" | b"MPTCP\0" | b"MPTCPv6\0" => Protocol::Tcp,
        b"UDP\0" | b"UDPv6\0" => Protocol::Udp,
        _ => Protocol::Other,
    }
}

/// The sockets at `address`. `None` if it is not on this machine, or the kernel does not tell.
pub(super) fn at_address(protocol: Protocol, address: SocketAddr) -> Option<Vec<u64>> {
    let (host, port) = (address.ip(), address.port());
    if protocol == Protocol::Other || !is_local(host) {
        return None;
    }
    // A socket of IPv6 takes what comes by IPv4 too, unless one of IPv4 does.
    for is_v6 in [false, true].into_iter().filter(|it| *it || host.is_ipv4()) {
        let bound = sock_diag(protocol, is_v6, port).or_else(|_| read_table(protocol, is_v6, port));
        let bound = bound.ok()?;
        let those = |fits: &dyn Fn(IpAddr) -> bool| {
            let all = bound.iter().filter(|it| fits(it.0.to_canonical()));
            Some(Vec::from_iter(all.map(|it| it.1))).filter(|it| !it.is_empty())
        };
        if let Some(all) = those(&|it| it == host).or_else(|| those(&|it| it.is_unspecified())) {
            return Some(all);
        }
    }
    Some(Vec::new())
}

/// The Unix sockets that have this abstract name. `None` if the kernel's table cannot show it.
pub(super) fn named(name: &[u8]) -> Option<Vec<u64>> {
    let table = fs::read("/proc/net/unix").ok()?;
    let shown = [b" @", &name.replace([0], "@")[..]].concat();
    let lines = table.split_str("\n");
    let inode = |line: &[u8]| line.fields().nth(6)?.to_str().ok()?.parse().ok();
    let all = lines.filter_map(|it| inode(it.strip_suffix(&shown[..])?));
    (!name.contains(&b'\n')).then(|| all.collect())
}

fn is_local(host: IpAddr) -> bool {
    let interfaces = || if_addrs::get_if_addrs().unwrap_or_default();
    host.is_loopback() || interfaces().iter().any(|it| it.ip() == host)
}

/// The host and the inode of each socket that receives at `port`, from a netlink query.
fn sock_diag(protocol: Protocol, is_v6: bool, port: u16) -> io::Result<Vec<(IpAddr, u64)>> {
    let family = if is_v6 { AF_INET6 } else { AF_INET };
    let (number, states) = match protocol {
        Protocol::Tcp => (libc::IPPROTO_TCP, 1 << TCP_LISTEN),
        _ => (libc::IPPROTO_UDP, u32::MAX),
    };
    let mut request = [
        &(REQUEST as u32).to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &((libc::NLM_F_REQUEST | libc::NLM_F_DUMP) as u16).to_ne_bytes(),
        &[0; 8],
        &[family as u8, number as u8, 0, 0],
        &states.to_ne_bytes(),
        &port.to_be_bytes(),
    ]
    .concat();
    request.resize(REQUEST, 0);
    let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC;
    // SAFETY: the descriptor is new, and nothing else owns it.
    let mut kernel = match unsafe { libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_SOCK_DIAG) }
    {
        ..0 => return Err(io::Error::last_os_error()),
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    kernel.write_all(&request)?;
    let (mut buffer, mut found) = ([0; 8192], Vec::new());
    loop {
        let length = kernel.read(&mut buffer)?;
        let is_done = take_answers(&buffer[..length], is_v6, port, &mut found);
        if is_done.ok_or(io::ErrorKind::Unsupported)? {
            return Ok(found);
        }
    }
}

/// Whether the last answer is among these. `None` if the kernel lacks the module for them.
fn take_answers(
    mut answers: &[u8],
    is_v6: bool,
    port: u16,
    found: &mut Vec<(IpAddr, u64)>,
) -> Option<bool> {
    loop {
        let length = u32::from_ne_bytes(field(answers, 0)?) as usize;
        let (kind, body) = (field(answers, 4)?, answers.get(HEADER..length)?);
        if u16::from_ne_bytes(kind) != SOCK_DIAG_BY_FAMILY {
            return (i32::from_ne_bytes(field(body, 0)?) == 0).then_some(true);
        }
        // The offsets are those of `inet_diag_msg`.
        let host = match is_v6 {
            true => field::<16>(body, 8)?.into(),
            false => field::<4>(body, 8)?.into(),
        };
        if u16::from_be_bytes(field(body, 4)?) == port {
            found.push((host, u32::from_ne_bytes(field(body, 68)?).into()));
        }
        match answers.get(length.next_multiple_of(4)..) {
            Some(rest @ [_, ..]) => answers = rest,
            _ => return Some(false),
        }
    }
}

/// What [`sock_diag`] gives, but from `/proc`. That is slower, since it lists every connection too.
fn read_table(protocol: Protocol, is_v6: bool, port: u16) -> io::Result<Vec<(IpAddr, u64)>> {
    let is_tcp = protocol == Protocol::Tcp;
    let name = if is_tcp { "tcp" } else { "udp" };
    let version = if is_v6 { "6" } else { "" };
    let table = match fs::read_to_string(format!("/proc/net/{name}{version}")) {
        Err(cause) if is_v6 && cause.kind() == io::ErrorKind::NotFound => String::new(),
        table => table?,
    };
    let number = |digits: &str| u32::from_str_radix(digits, 16).ok();
    let socket = |line: &str| {
        let columns = Vec::from_iter(line.split_whitespace());
        let (host, its_port) = columns.get(1)?.split_once(':')?;
        let receives = !is_tcp || number(columns.get(3)?)? == TCP_LISTEN;
        (receives && number(its_port)? == u32::from(port)).then_some(())?;
        let words = (0..host.len() / 8).filter_map(|at| number(&host[8 * at..][..8]));
        let bytes = Vec::from_iter(words.flat_map(u32::to_ne_bytes));
        let host = field::<16>(&bytes, 0).map(IpAddr::from);
        let host = host.or(field::<4>(&bytes, 0).map(IpAddr::from))?;
        Some((host, columns.get(9)?.parse().ok()?))
    };
    Ok(table.lines().filter_map(socket).collect())
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, UdpSocket};
    use std::os::fd::{AsRawFd, OwnedFd};

    use super::*;

    #[test]
    fn the_table_in_proc_tells_what_the_quicker_way_does() {
        // A machine may lack IPv6.
        let hosts =
            ["127.0.0.1:0", "[::1]:0"].map(|it| (TcpListener::bind(it), UdpSocket::bind(it)));
        for (tcp, udp) in hosts.into_iter().filter_map(|it| it.0.ok().zip(it.1.ok())) {
            let tcp = (Protocol::Tcp, tcp.local_addr(), OwnedFd::from(tcp));
            let udp = (Protocol::Udp, udp.local_addr(), OwnedFd::from(udp));
            for (kind, address, socket) in [tcp, udp] {
                let link = format!("/proc/self/fd/{}", socket.as_raw_fd());
                let (address, inode) = (address.unwrap(), inode(link.as_ref()).unwrap());
                assert_eq!(protocol(link.as_ref()), kind);
                assert_eq!(at_address(kind, address), Some(vec![inode]));
                let listed = read_table(kind, address.is_ipv6(), address.port());
                assert!(listed.unwrap().contains(&(address.ip(), inode)));
            }
        }
    }
}
