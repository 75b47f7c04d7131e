//! Notes which programs a command starts, and which files and sockets each of them uses.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::arguments::{self, Address};
use super::caller::{Caller, unfollowed};
use super::calls::{Effect, PathArgument, WRITING};
use super::listener::{Answer, Listener};
use super::monitor::Monitor;
use super::processes::origin_of;
use crate::sandbox::policy::WatchScope;
use crate::sandbox::programs::{Program, Refuses};

pub(crate) struct Recorder {
    refuses: Refuses,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    programs: Vec<Program>,
    /// The process that started each of them.
    processes: Vec<i32>,
    /// The program that each thread or process runs.
    owners: HashMap<i32, usize>,
}

impl Recorder {
    pub fn new(refuses: Refuses) -> Arc<Self> {
        let state = Mutex::default();
        Arc::new(Self { refuses, state })
    }

    /// A listener that notes each call which `monitor` lets go on.
    pub fn listen(self: &Arc<Self>, monitor: Option<Arc<Monitor>>) -> io::Result<Listener> {
        let recorder = Arc::clone(self);
        Listener::start(WatchScope::Programs, move |effect, caller, supervisors| {
            let answer = monitor
                .as_ref()
                .map(|it| it.answer(effect, caller, supervisors));
            match answer.unwrap_or(Answer::Continue) {
                Answer::Continue => recorder.note(effect, caller),
                other => other,
            }
        })
    }

    pub fn take(&self) -> Vec<Program> {
        std::mem::take(&mut *self.state.lock().expect("no worker panicked")).programs
    }

    fn note(&self, effect: Effect, caller: &Caller) -> Answer {
        let mut state = self.state.lock().expect("no worker panicked");
        let owner = state.owner_of(caller.id);
        if let Effect::Starts(place, at) = effect {
            let Some(mut program) = started(caller, place, at) else {
                return Answer::Continue;
            };
            if (self.refuses)(&program) {
                return Answer::Fail(libc::EIO);
            }
            let number = state.programs.len();
            // An orphan has lost its parent, and descends from the first program all the same.
            program.parent = owner.or((number > 0).then_some(0));
            program.replaces_parent = owner.is_some_and(|it| state.processes[it] == caller.id);
            state.programs.push(program);
            state.processes.push(caller.id);
            state.owners.insert(caller.id, number);
        } else if let Some(owner) = owner {
            note_use(&mut state.programs[owner], effect, caller);
        }
        Answer::Continue
    }
}

impl State {
    fn owner_of(&mut self, id: i32) -> Option<usize> {
        let mut origins = std::iter::successors(Some(id), |it| origin_of(*it));
        let owner = origins.find_map(|it| self.owners.get(&it).copied())?;
        self.owners.insert(id, owner);
        Some(owner)
    }
}

/// `None` where the call will fail, as it does for most folders in a search of `PATH`.
fn started(caller: &Caller, place: PathArgument, at: usize) -> Option<Program> {
    let path = arguments::read_path(caller, place)?;
    let file = path.metadata().ok()?;
    (file.is_file() && file.permissions().mode() & 0o111 != 0).then_some(())?;
    let path = PathBuf::from_iter(path.components())
        .to_string_lossy()
        .into_owned();
    let variable = |text: &String| text.split_once('=').map(|it| (it.0.into(), it.1.into()));
    let [input, output] = [0, 1].map(|it| caller.descriptor(it).read_link().unwrap_or_default());
    Some(Program {
        argv: Vec::from_iter(
            [path]
                .into_iter()
                .chain(caller.texts(at).into_iter().skip(1)),
        ),
        env: caller.texts(at + 1).iter().filter_map(variable).collect(),
        folder: caller.open_file(libc::AT_FDCWD)?,
        input,
        output,
        ..Program::default()
    })
}

fn note_use(program: &mut Program, effect: Effect, caller: &Caller) {
    let written = |place| unfollowed(&arguments::written_path(caller, place)?);
    match effect {
        Effect::Opens(place, flags) if caller.int(flags) & WRITING as i32 == 0 => {
            let path = arguments::read_path(caller, place).and_then(|it| it.canonicalize().ok());
            program.reads.extend(path.filter(|it| it.is_file()));
        }
        Effect::Opens(place, _) => program.writes.extend(written(place)),
        Effect::Writes(all) => program
            .writes
            .extend(all.iter().flat_map(|it| written(it.0))),
        Effect::Listens => program.listens = true,
        Effect::Reaches(at) => {
            let address = arguments::address(caller, caller.arguments[at], caller.int(at + 1));
            // The C library looks for a name service, which most machines lack.
            program.connects |= !matches!(address, Some(Address::Path(path)) if !path.exists());
        }
        _ => {}
    }
}
