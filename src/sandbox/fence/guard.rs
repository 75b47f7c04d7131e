//! Decides on each reported call of one sandbox: whose is it that the call would touch?

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::CString;
use std::fs;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use rustix::fs::{Access, access};

use super::action::{self, Action, Address, Write};
use super::allowed::Allowed;
use super::caller::{Caller, unfollowed};
use super::calls::{Does, Kind};
use super::contact::{Aspect, Contact, Protocol};
use super::lookout::Answer;
use super::processes::{self, Keepers};
use super::refusals::{Refusals, Refused};
use super::sockets;

/// Ordinary programs must write in these folders, where other programs have their files too.
pub(super) const SHARED_MEMORY: &str = "/dev/shm";
pub(super) const TERMINALS: &str = "/dev/pts";

/// The kernel stamps a file by a clock that may be this far behind.
const CLOCK_LAG: Duration = Duration::from_millis(20);

/// What the sandboxes of a run have made outside their folders, each with its maker's folder.
#[derive(Default)]
pub(super) struct Made {
    sockets: HashMap<u64, Arc<Path>>,
    socket_files: HashMap<PathBuf, Arc<Path>>,
    /// The names in the folder of shared memory. Only those that a mutant made have a maker.
    shared_memory: HashMap<PathBuf, Option<Arc<Path>>>,
    queues: HashSet<Vec<u8>>,
}

impl Made {
    pub fn is_empty(&self) -> bool {
        self.sockets.is_empty()
            && self.socket_files.is_empty()
            && self.shared_memory.is_empty()
            && self.queues.is_empty()
    }
}

pub(super) struct Guard {
    home: Arc<Path>,
    /// The sandbox and what `allow_write` lists.
    own: Vec<PathBuf>,
    /// All that Landlock lets be written. `None` without Landlock.
    writable: Option<Vec<PathBuf>>,
    allowed: Allowed,
    made: Arc<Mutex<Made>>,
    refusals: Arc<Refusals>,
    began: SystemTime,
    reads: Mutex<BTreeSet<PathBuf>>,
    /// The outside files whose times the commands have set.
    touched: Mutex<BTreeSet<PathBuf>>,
}

impl Guard {
    pub fn new(
        home: &Path,
        own: Vec<PathBuf>,
        writable: Option<Vec<PathBuf>>,
        allowed: Allowed,
        refusals: &Arc<Refusals>,
    ) -> Self {
        LazyLock::force(&OTHERS_OBJECTS);
        Self {
            home: home.into(),
            own,
            writable,
            allowed,
            made: refusals.made(),
            refusals: Arc::clone(refusals),
            began: SystemTime::now() - CLOCK_LAG,
            reads: Mutex::default(),
            touched: Mutex::default(),
        }
    }

    /// What becomes of the call. A write goes on, since Landlock refuses those.
    pub fn answer(&self, does: Does, caller: &Caller, keepers: Keepers) -> Answer {
        let mut contacts = Vec::new();
        for action in action::read(does, caller) {
            match action {
                Action::Read(path) => self.read(path),
                Action::Write(write) => contacts.extend(self.write(&write)),
                Action::Serve(socket, address) => self.serve(caller, socket, address),
                Action::Reach(socket, address) => {
                    contacts.extend(self.reach(caller, socket, address));
                }
                Action::Signal(receiver, signal) => {
                    let all = keepers.outsiders(caller.id, receiver, signal);
                    contacts.extend(all.into_iter().filter(|_| !caller.has_own_namespace("pid")));
                }
                Action::Alter(path, aspect) => contacts.extend(self.alter(path, aspect)),
                Action::Object(kind, id) => contacts.extend(object(caller, kind, id)),
                Action::Queue(name) => contacts.extend(self.queue(name)),
                Action::Administer(what) if rustix::process::geteuid().is_root() => {
                    contacts.push(Contact::Other(format!("a change to {what}")));
                }
                Action::Administer(_) => {}
            }
        }
        if caller.is_hidden() && !matches!(does, Does::Writes(_) | Does::Opens(..)) {
            let words = "a call by a program that lets nobody see its arguments";
            contacts.push(Contact::Other(words.into()));
        }
        let is_refused =
            |it: &Contact| !self.allowed.covers(it) && !self.refusals.admits(it, caller.id);
        match (contacts.into_iter().find(is_refused), does) {
            (Some(contact), _) => Answer::Fails(contact.error()),
            (_, Does::Kills(at))
                if processes::end_child(caller.id, caller.int(0), caller.int(at)) =>
            {
                Answer::Done
            }
            _ => Answer::GoesOn,
        }
    }

    /// Removes the shared memory that mutants have left, which would stay until the next boot.
    pub fn clean_up(&self) {
        for (path, maker) in &self.made().shared_memory {
            if maker.as_ref() == Some(&self.home) {
                // What will not go is left.
                let _ = crate::sandbox::tree::remove(path);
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

    fn read(&self, path: PathBuf) {
        self.reads.lock().expect("no worker panicked").insert(path);
    }

    fn made(&self) -> MutexGuard<'_, Made> {
        self.made.lock().expect("no worker panicked")
    }

    fn is_own(&self, path: &Path) -> bool {
        self.own.iter().any(|it| path.starts_with(it))
    }

    /// Whether it is shared memory or a terminal that the tests have made.
    fn is_made(&self, path: &Path) -> bool {
        if path.parent() == Some(TERMINALS.as_ref()) {
            let changed =
                |it: fs::Metadata| Duration::new(it.ctime() as u64, it.ctime_nsec() as u32);
            let changed = path.metadata().map(changed);
            return changed.is_ok_and(|it| SystemTime::UNIX_EPOCH + it > self.began);
        }
        let made = self.made();
        path.ancestors()
            .any(|it| made.shared_memory.contains_key(it))
    }

    fn write(&self, write: &Write) -> Option<Contact> {
        let target = Refused::target(write)?;
        if self.is_own(&target.place) || !target.would_succeed(write.kind) {
            return None;
        }
        let Refused { path, place } = &target;
        let is_in = |folder: &Path| place.starts_with(folder);
        let memory = shared_memory().filter(|it| is_in(it));
        if memory.is_none() && !is_in(TERMINALS.as_ref()) {
            let writable = self.writable.as_ref()?;
            if !writable.iter().any(|it| is_in(it)) {
                self.refusals.add(target);
            }
            return None;
        } else if memory == Some(place) && path.symlink_metadata().is_err() {
            let maker = self.refusals.is_on_mutant().then(|| self.home.clone());
            self.made().shared_memory.insert(path.clone(), maker);
            return None;
        }
        let is_made = self.is_made(path) || path.ends_with("pts/ptmx");
        (!is_made).then_some(Contact::File(target.path, Aspect::Content))
    }

    fn alter(&self, path: PathBuf, aspect: Aspect) -> Option<Contact> {
        if self.is_own(&path) || self.is_made(&path) {
            return None;
        }
        let user = rustix::process::geteuid();
        let is_owner = user.is_root() || path.symlink_metadata().ok()?.uid() == user.as_raw();
        let may = is_owner
            || matches!(aspect, Aspect::Times | Aspect::Attributes)
                && access(&path, Access::WRITE_OK).is_ok();
        if may && matches!(aspect, Aspect::Times) {
            let mut touched = self.touched.lock().expect("no worker panicked");
            touched.extend(path.canonicalize());
        }
        may.then_some(Contact::File(path, aspect))
    }

    /// Notes a socket as this sandbox's. Its port may be unknown yet, but its inode is not.
    fn serve(&self, caller: &Caller, socket: i32, address: Option<Address>) {
        if let Some(inode) = sockets::inode(&caller.descriptor(socket)) {
            self.made().sockets.insert(inode, self.home.clone());
        }
        if let Some(Address::Path(path)) = address
            && let Some(path) = unfollowed(&path)
            && !path.starts_with(&self.home)
            && !path.exists()
        {
            (self.made().socket_files).insert(path.clone(), self.home.clone());
            let kind = Kind::Create;
            self.write(&Write { path, kind });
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
        let made = self.made();
        let makers = (receivers.iter().flatten()).filter_map(|it| made.sockets.get(it));
        let contact = self.unless_own(contact, &Vec::from_iter(makers))?;
        (!caller.has_own_namespace("net")).then_some(contact)
    }

    fn reach_file(&self, path: PathBuf) -> Option<Contact> {
        let is_outside = !path.starts_with(&self.home)
            && path.metadata().ok()?.file_type().is_socket()
            && access(&path, Access::WRITE_OK).is_ok();
        let made = self.made();
        let makers = Vec::from_iter(made.socket_files.get(&path));
        self.unless_own(is_outside.then_some(Contact::Socket(path))?, &makers)
    }

    /// What `contact` comes to, given the sandboxes that have made a socket at its address.
    fn unless_own(&self, contact: Contact, makers: &[&Arc<Path>]) -> Option<Contact> {
        match makers {
            [] => Some(contact),
            _ if makers.iter().all(|it| **it == self.home) => None,
            _ => Some(Contact::Worker(contact.in_words() + ", another worker's")),
        }
    }

    fn queue(&self, name: Vec<u8>) -> Option<Contact> {
        let path = CString::new([b"/", &name[..]].concat()).ok()?;
        // SAFETY: the name outlives the call, and the descriptor is closed at once.
        let exists = unsafe {
            let queue = libc::mq_open(path.as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            queue >= 0 && libc::mq_close(queue) == 0
        };
        let queues = &mut self.made().queues;
        if !exists {
            queues.insert(name.clone());
        }
        let words = format!("the message queue /{}", name.as_bstr());
        (!queues.contains(&name)).then_some(Contact::Other(words))
    }
}

/// The real path of that folder.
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
