//! Decides on each reported call of one sandbox, by who owns what the call would touch.

use std::collections::{BTreeSet, HashSet};
use std::ffi::CString;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use bstr::ByteSlice;

use super::arguments::{self, Address};
use super::caller::{Caller, unfollowed};
use super::calls::{Effect, Via, WRITING, WriteKind};
use super::listener::{Answer, Listener};
use super::processes::{self, Supervisors};
use super::sockets;
use crate::sandbox::disk;
use crate::sandbox::os::{may_write, user_id};
use crate::sandbox::policy::{
    Accesses, Contact, FileChange, Policy, Protocol, RefusedWrite, WatchScope,
};

/// Ordinary programs must write in these folders, where other programs have their files too.
pub(crate) const SHARED_MEMORY: &str = "/dev/shm";
pub(crate) const TERMINALS: &str = "/dev/pts";

/// The kernel stamps a file by a clock that may be this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(20);

pub(crate) struct Monitor {
    policy: Policy,
    /// All that Landlock lets be written. `None` without Landlock.
    writable: Option<Vec<PathBuf>>,
    began: SystemTime,
    reads: Mutex<BTreeSet<PathBuf>>,
    /// The outside files whose times the commands have set.
    touched: Mutex<BTreeSet<PathBuf>>,
}

impl Monitor {
    pub fn new(policy: Policy, writable: Option<Vec<PathBuf>>) -> Self {
        LazyLock::force(&OTHERS_OBJECTS);
        Self {
            policy,
            writable,
            began: SystemTime::now() - CLOCK_LAG,
            reads: Mutex::default(),
            touched: Mutex::default(),
        }
    }

    /// A listener that has this monitor answer the calls in `scope`.
    pub fn listen(self: &Arc<Self>, scope: WatchScope) -> io::Result<Listener> {
        let monitor = Arc::clone(self);
        Listener::start(scope, move |effect, caller, supervisors| {
            monitor.answer(effect, caller, supervisors)
        })
    }

    /// A write to an ordinary file always goes on, since Landlock refuses those.
    pub(super) fn answer(
        &self,
        effect: Effect,
        caller: &Caller,
        supervisors: Supervisors,
    ) -> Answer {
        if let Some(answer) = self.nameless_file(effect, caller) {
            return answer;
        }
        let mut contacts = self.contacts(effect, caller, supervisors);
        if caller.is_hidden()
            && !matches!(
                effect,
                Effect::Writes(_) | Effect::Opens(..) | Effect::Starts(..)
            )
        {
            let words = "a call by a program that lets nobody see its arguments";
            contacts.push(Contact::Other(words.into()));
        }
        let supervisor = || processes::supervisor_of(caller.id);
        let ends_child = || processes::end_child(caller.id, caller.int(0), caller.int(1));
        let refused = contacts
            .iter()
            .find(|it| !self.policy.admits(it, supervisor));
        match (refused, effect) {
            (Some(Contact::Signal { .. } | Contact::Supervisor(_) | Contact::Everyone), _) => {
                Answer::Fail(libc::EPERM)
            }
            (Some(_), _) => Answer::Fail(libc::EACCES),
            (None, Effect::Signals(Via::Kill)) if ends_child() => Answer::Done,
            (None, _) => Answer::Continue,
        }
    }

    /// C's `tmpfile` asks for a file in /tmp, whatever `TMPDIR` says. It can never get a name, so
    /// one in the sandbox serves as well.
    fn nameless_file(&self, effect: Effect, caller: &Caller) -> Option<Answer> {
        const NAMELESS: i32 = libc::O_TMPFILE | libc::O_EXCL | libc::O_RDWR;
        let Effect::Opens(place, at) = effect else {
            return None;
        };
        let flags = Some(caller.int(at)).filter(|it| it & NAMELESS == NAMELESS)?;
        let folder = arguments::written_path(caller, place)?;
        (!self.is_own(&folder) && folder.is_dir() && may_write(&folder)).then_some(())?;
        let file = tempfile::tempfile_in(&self.policy.folder).ok()?;
        Some(Answer::Give(file, flags & libc::O_CLOEXEC))
    }

    /// What the call would touch that is not the sandbox's own. Records what it creates or reads.
    fn contacts(&self, effect: Effect, caller: &Caller, supervisors: Supervisors) -> Vec<Contact> {
        let first = caller.int(0);
        let write = |place, kind| self.write(&arguments::written_path(caller, place)?, kind);
        let address =
            |at: usize| arguments::address(caller, caller.arguments[at], caller.int(at + 1));
        let reach = |address| self.reach(caller, first, address);
        let alter = |file, change| self.alter(arguments::real_path(caller, file)?, change);
        let contact = match effect {
            Effect::Writes(all) => return all.iter().flat_map(|it| write(it.0, it.1)).collect(),
            Effect::Opens(place, flags) => match caller.int(flags) {
                flags if flags & WRITING as i32 == 0 => {
                    let path = arguments::read_path(caller, place);
                    self.reads.lock().expect("no worker panicked").extend(path);
                    None
                }
                flags if flags & libc::O_CREAT == 0 => write(place, WriteKind::Change),
                flags if flags & libc::O_EXCL == 0 => write(place, WriteKind::ChangeOrCreate),
                _ => write(place, WriteKind::Create),
            },
            Effect::Starts(..) => None,
            Effect::Binds | Effect::Listens => {
                let name = matches!(effect, Effect::Binds).then(|| address(1));
                self.serve(caller, first, name.flatten());
                None
            }
            Effect::Reaches(at) => address(at).and_then(reach),
            Effect::Sends(count) => {
                let count = count.map_or(1, |at| caller.int(at) as u32 as usize);
                let all = arguments::addressees(caller, count);
                return all.into_iter().flat_map(reach).collect();
            }
            Effect::Signals(via) => {
                let sent = arguments::signal(caller, via).into_iter();
                let all =
                    sent.flat_map(|(to, signal)| supervisors.outsiders(caller.id, to, signal));
                return all.filter(|_| !caller.has_own_namespace("pid")).collect();
            }
            Effect::SetsMode(file, at) => alter(file, FileChange::Mode(caller.int(at) & 0o7777)),
            Effect::SetsOwner(file, at) => {
                alter(file, FileChange::Owner(caller.int(at), caller.int(at + 1)))
            }
            Effect::SetsTimes(file) => alter(file, FileChange::Times),
            Effect::SetsAttributes(file) => alter(file, FileChange::Attributes),
            Effect::UsesObject(kind) => object(caller, kind, first),
            Effect::UsesQueue => self.queue(caller.text(0)),
            Effect::Administers(what) => {
                (user_id() == 0).then(|| Contact::Other(format!("a change to {what}")))
            }
        };
        Vec::from_iter(contact)
    }

    /// Removes the shared memory that mutants have left, which would stay until the next boot.
    pub fn clean_up(&self) {
        for (path, creator) in &self.accesses().created.shared_memory {
            if creator.as_ref() == Some(&self.policy.folder) {
                // Nothing more can be done about one that cannot be removed.
                let _ = disk::remove(path);
            }
        }
    }

    /// The paths that were opened for reading since the last call. A tool that sets the times of
    /// what it reads, as ccache does, is tending its cache, and such a file is no input.
    pub fn take_reads(&self) -> BTreeSet<PathBuf> {
        let mut reads = std::mem::take(&mut *self.reads.lock().expect("no worker panicked"));
        let touched = self.touched.lock().expect("no worker panicked");
        if !touched.is_empty() {
            reads.retain(|it| !it.canonicalize().is_ok_and(|it| touched.contains(&it)));
        }
        reads
    }

    fn accesses(&self) -> MutexGuard<'_, Accesses> {
        self.policy.refusals.baseline.lock()
    }

    fn is_own(&self, path: &Path) -> bool {
        self.policy.writable.iter().any(|it| path.starts_with(it))
    }

    /// Whether it is shared memory or a terminal that the tests have made.
    fn is_created(&self, path: &Path) -> bool {
        if path.parent() == Some(TERMINALS.as_ref()) {
            let changed =
                |it: fs::Metadata| Duration::new(it.ctime() as u64, it.ctime_nsec() as u32);
            let changed = path.metadata().map(changed);
            return changed.is_ok_and(|it| SystemTime::UNIX_EPOCH + it > self.began);
        }
        let created = &self.accesses().created;
        path.ancestors()
            .any(|it| created.shared_memory.contains_key(it))
    }

    fn write(&self, path: &Path, kind: WriteKind) -> Option<Contact> {
        let target = target_of(path, kind)?;
        if self.is_own(&target.place) || !would_succeed(&target, kind) {
            return None;
        }
        let RefusedWrite { path, place } = &target;
        let is_in = |folder: &Path| place.starts_with(folder);
        let memory = shared_memory().filter(|it| is_in(it));
        if memory.is_none() && !is_in(TERMINALS.as_ref()) {
            let writable = self.writable.as_ref()?;
            if !writable.iter().any(|it| is_in(it)) {
                self.policy.refusals.add(target);
            }
            return None;
        } else if memory == Some(place) && path.symlink_metadata().is_err() {
            let creator = self
                .policy
                .refusals
                .is_on_mutant()
                .then(|| self.policy.folder.clone());
            self.accesses()
                .created
                .shared_memory
                .insert(path.clone(), creator);
            return None;
        }
        let is_created = self.is_created(path) || path.ends_with("pts/ptmx");
        (!is_created).then_some(Contact::File(target.path, FileChange::FileSource))
    }

    fn alter(&self, path: PathBuf, change: FileChange) -> Option<Contact> {
        if self.is_own(&path) || self.is_created(&path) {
            return None;
        }
        let user = user_id();
        let is_owner = user == 0 || path.symlink_metadata().ok()?.uid() == user;
        let may = is_owner
            || matches!(change, FileChange::Times | FileChange::Attributes) && may_write(&path);
        if may && matches!(change, FileChange::Times) {
            let mut touched = self.touched.lock().expect("no worker panicked");
            touched.extend(path.canonicalize());
        }
        may.then_some(Contact::File(path, change))
    }

    /// Notes a socket as this sandbox's. Its port may be unknown yet, but its inode is not.
    fn serve(&self, caller: &Caller, socket: i32, address: Option<Address>) {
        if let Some(inode) = sockets::inode(&caller.descriptor(socket)) {
            self.accesses()
                .created
                .sockets
                .insert(inode, self.policy.folder.clone());
        }
        if let Some(Address::Path(path)) = address
            && let Some(path) = unfollowed(&path)
            && !path.starts_with(&self.policy.folder)
            && !path.exists()
        {
            (self.accesses().created.socket_files).insert(path.clone(), self.policy.folder.clone());
            self.write(&path, WriteKind::Create);
        }
    }

    /// `None` for the sandbox's own servers, and where nobody listens.
    fn reach(&self, caller: &Caller, socket: i32, address: Address) -> Option<Contact> {
        let protocol = sockets::protocol(&caller.descriptor(socket));
        if protocol != Protocol::Tcp {
            // A datagram gives its socket an address, to which the answer goes.
            self.serve(caller, socket, None);
        }
        let (contact, receivers) = match address {
            // The C library connects to this port to learn its own address. Nothing arrives there.
            Address::Inet(address) if address.port() == 0 && protocol != Protocol::Other => {
                return None;
            }
            Address::Inet(address) => (
                Contact::Address(protocol, address),
                sockets::at_address(protocol, address),
            ),
            Address::Abstract(name) => {
                let shown = name.trim_end_with(|it| it == '\0').replace([0], "@");
                let contact = Contact::Abstract(format!("@{}", shown.as_bstr()));
                (contact, sockets::named(&name))
            }
            Address::Path(path) => return self.reach_file(path.canonicalize().ok()?),
            Address::Other(family) => {
                let words = format!("an address of the family {family}");
                return Some(Contact::Other(words));
            }
        };
        if receivers.as_ref().is_some_and(Vec::is_empty) {
            return None;
        }
        let created = &self.accesses().created;
        let creators = (receivers.iter().flatten()).filter_map(|it| created.sockets.get(it));
        let contact = self.unless_own(contact, &Vec::from_iter(creators))?;
        (!caller.has_own_namespace("net")).then_some(contact)
    }

    fn reach_file(&self, path: PathBuf) -> Option<Contact> {
        let is_outside = !path.starts_with(&self.policy.folder)
            && path.metadata().ok()?.file_type().is_socket()
            && may_write(&path);
        let created = &self.accesses().created;
        let creators = Vec::from_iter(created.socket_files.get(&path));
        self.unless_own(is_outside.then_some(Contact::Socket(path))?, &creators)
    }

    /// `None` if only this sandbox is among the `creators` of the sockets at the contact's address.
    fn unless_own(&self, contact: Contact, creators: &[&Arc<Path>]) -> Option<Contact> {
        match creators {
            [] => Some(contact),
            _ if creators.iter().all(|it| **it == self.policy.folder) => None,
            _ => Some(Contact::Worker(contact.describe() + ", another worker's")),
        }
    }

    fn queue(&self, name: Vec<u8>) -> Option<Contact> {
        let path = CString::new([b"/", &name[..]].concat()).ok()?;
        // SAFETY: the name outlives the call, and the descriptor is closed at once.
        let exists = unsafe {
            let queue = libc::mq_open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            queue >= 0 && libc::mq_close(queue) == 0
        };
        let queues = &mut self.accesses().created.queues;
        if !exists {
            queues.insert(name.clone());
        }
        let words = format!("the message queue /{}", name.as_bstr());
        (!queues.contains(&name)).then_some(Contact::Other(words))
    }
}

/// Where a write would really go. `None` if it leads nowhere.
fn target_of(path: &Path, kind: WriteKind) -> Option<RefusedWrite> {
    let may_exist = matches!(kind, WriteKind::Change | WriteKind::ChangeOrCreate);
    if let Some(Ok(path)) = may_exist.then(|| path.canonicalize()) {
        let place = path.clone();
        return Some(RefusedWrite { path, place });
    }
    let name = match (kind, path.read_link()) {
        (WriteKind::Change, _) => return None,
        // Through a link that leads nowhere, `open` creates the target.
        (WriteKind::ChangeOrCreate, Ok(target)) => target,
        _ => path.file_name()?.into(),
    };
    let path = unfollowed(&path.parent()?.join(name))?;
    let place = path.parent()?.to_owned();
    Some(RefusedWrite { path, place })
}

/// Whether a write of this kind would be made, if nothing confined it.
fn would_succeed(target: &RefusedWrite, kind: WriteKind) -> bool {
    let is_possible = match kind {
        WriteKind::Create => target.path.symlink_metadata().is_err(),
        WriteKind::Remove => target.path.symlink_metadata().is_ok(),
        WriteKind::Change | WriteKind::ChangeOrCreate | WriteKind::Replace => true,
    };
    is_possible && may_write(&target.place)
}

/// The real path of [`SHARED_MEMORY`].
fn shared_memory() -> Option<&'static PathBuf> {
    static FOLDER: LazyLock<Option<PathBuf>> =
        LazyLock::new(|| Path::new(SHARED_MEMORY).canonicalize().ok());
    FOLDER.as_ref()
}

/// The System V objects that were there before the first sandbox, by kind and ID.
static OTHERS_OBJECTS: LazyLock<HashSet<(&str, i32)>> = LazyLock::new(|| {
    let of_kind = |kind| {
        let table = fs::read_to_string(format!("/proc/sysvipc/{kind}")).unwrap_or_default();
        let id = |line: &str| line.split_whitespace().nth(1)?.parse().ok();
        Vec::from_iter(table.lines().filter_map(id).map(|id| (kind, id)))
    };
    HashSet::from_iter(["shm", "sem", "msg"].into_iter().flat_map(of_kind))
});

fn object(caller: &Caller, kind: &'static str, id: i32) -> Option<Contact> {
    let is_others = OTHERS_OBJECTS.contains(&(kind, id)) && !caller.has_own_namespace("ipc");
    is_others.then(|| Contact::Other(format!("the System V object {kind} {id}")))
}
