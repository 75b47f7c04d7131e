//! mutgrade's end of switch.hpp: the file that names the mutant to run, and what processes leave there.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// The words at the head of `mutgrade_board`, in bytes.
const HEAD: usize = 11 * 8;
/// The places of some of them, in words.
const LAPS: usize = 7;
const STOPPED: usize = 8;
const HIT_COUNT: usize = 9;
const OPTIMISED: usize = 10;
/// More than any flag, limit or process ID.
const NONE: u64 = 1 << 62;
const MAX_HITS: usize = 8 << 20;
const OUTPUT_BYTES: u64 = 64 << 20;

/// A place in the code that reports being reached. A mutant's own has the mutant's index.
pub(super) type Flag = usize;

/// What the next processes are to do.
#[derive(Clone, Copy)]
pub(super) enum Setting {
    /// Run the original, and record each launch.
    Survey,
    /// Run the original, and record how much output there is whenever a flag is reached.
    Trace,
    Mutant(Flag, LoopLimits),
    /// Run the original as it runs around a mutant: through the bypasses.
    Control,
}

/// When a process is in an endless loop. A lap is 1024 turns of any loops.
#[derive(Clone, Copy)]
pub(super) struct LoopLimits {
    /// It is once it has passed both of these.
    pub laps: u64,
    pub processor_time: Duration,
    /// Past either of these, it looks for proof that it repeats itself. That is only for a program
    /// that mutgrade starts: any other may have a parent that means to stop it.
    pub usual: Option<(u64, Duration)>,
}

/// Why a process ended itself.
#[derive(Clone, Copy)]
pub(super) enum Endless {
    Outruns,
    Repeats,
}

impl Endless {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Outruns => "its loops do not end",
            Self::Repeats => "a loop comes back to the same state",
        }
    }
}

/// How a process that holds mutants was started.
#[derive(Clone, PartialEq)]
pub(super) struct Launch {
    pub program: PathBuf,
    pub folder: PathBuf,
    pub argv: Vec<OsString>,
    /// `NAME=value` entries.
    pub env: Vec<OsString>,
}

impl Launch {
    /// False if the command that started it has cleaned up after itself.
    pub fn can_start(&self) -> bool {
        self.program.is_file() && self.folder.is_dir()
    }
}

pub(super) struct Switch {
    folder: PathBuf,
    board: File,
    flags: usize,
}

impl Switch {
    pub fn install(scratch: &Path, flags: usize) -> io::Result<Self> {
        let (folder, flags) = (scratch.join("switch"), flags.next_multiple_of(8));
        fs::create_dir_all(&folder)?;
        let header = format!(
            "#define MUTGRADE_FOLDER \"{}\"\n#define MUTGRADE_FLAGS {flags}\n\
             #define MUTGRADE_SIGHTINGS {MAX_HITS}\n{}{}",
            folder.display(),
            include_str!("switch.hpp"),
            include_str!("loops.hpp")
        );
        let switch = Self {
            board: File::create_new(folder.join("board"))?,
            folder,
            flags,
        };
        fs::write(switch.header(), header)?;
        // A build that was made in another sandbox must not look stale beside it.
        File::open(switch.header())?
            .set_modified(std::time::UNIX_EPOCH + Duration::from_secs(1))?;
        let bytes = HEAD + flags + 8 * MAX_HITS;
        switch.board.set_len(bytes as u64)?;
        Ok(switch)
    }

    pub fn header(&self) -> PathBuf {
        self.folder.join("switch.hpp")
    }

    /// Also wipes what earlier processes left.
    pub fn set(&self, setting: Setting) -> io::Result<()> {
        let words = match setting {
            Setting::Mutant(flag, it) => {
                let micros = |time: Duration| time.as_micros() as u64;
                let (usual_laps, usual_time) = it.usual.unwrap_or((it.laps, it.processor_time));
                let leader = it.usual.map_or(NONE, |_| 0);
                let limits = [it.laps, micros(it.processor_time)];
                let tries = [usual_laps, micros(usual_time), leader];
                [&[flag as u64 + 1, 0][..], &limits, &tries].concat()
            }
            Setting::Control => vec![NONE, 0, NONE, NONE, NONE, NONE, NONE],
            Setting::Survey => {
                File::create(self.folder.join("launches"))?;
                vec![0, 1]
            }
            Setting::Trace => vec![0, 2],
        };
        let mut bytes: Vec<u8> = words.into_iter().flat_map(u64::to_ne_bytes).collect();
        bytes.resize(HEAD + self.flags, 0);
        self.board.write_all_at(&bytes, 0)
    }

    fn read(&self, offset: usize, length: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.board.read_exact_at(&mut bytes, offset as u64)?;
        Ok(bytes)
    }

    fn word(&self, index: usize) -> io::Result<u64> {
        let mut bytes = [0; 8];
        self.board.read_exact_at(&mut bytes, 8 * index as u64)?;
        Ok(u64::from_ne_bytes(bytes))
    }

    pub fn laps(&self) -> io::Result<u64> {
        self.word(LAPS)
    }

    /// Whether a process held a file with mutants that was compiled with optimisation.
    pub fn is_optimised(&self) -> io::Result<bool> {
        Ok(self.word(OPTIMISED)? != 0)
    }

    /// Whether a process stopped itself for passing its loop limits.
    pub fn stopped_loop(&self) -> io::Result<Option<Endless>> {
        Ok(match self.word(STOPPED)? {
            0 => None,
            1 => Some(Endless::Outruns),
            _ => Some(Endless::Repeats),
        })
    }

    pub fn reached(&self) -> io::Result<BTreeSet<Flag>> {
        let marks = self.read(HEAD, self.flags)?;
        Ok((0..self.flags).filter(|&flag| marks[flag] != 0).collect())
    }

    /// A blank file for the output of a traced process, which reads it as it grows.
    pub fn blank_output(&self) -> io::Result<PathBuf> {
        let path = self.folder.join("output");
        File::create(&path)?.set_len(OUTPUT_BYTES)?;
        Ok(path)
    }

    /// Each flag that a trace reached, after the length of the output at that moment.
    pub fn hits(&self) -> io::Result<Vec<(usize, Flag)>> {
        let count = MAX_HITS.min(self.word(HIT_COUNT)? as usize);
        let bytes = self.read(HEAD + self.flags, 8 * count)?;
        let number = |bytes: &[u8; 4]| u32::from_ne_bytes(*bytes) as usize;
        let pairs = bytes.as_chunks().0.chunks(2);
        Ok(pairs.map(|it| (number(&it[0]), number(&it[1]))).collect())
    }

    /// The processes of a survey, in the order of their start.
    pub fn launches(&self) -> io::Result<Vec<Launch>> {
        let records = fs::read(self.folder.join("launches"))?;
        let mut rest = &records[..];
        let mut field = || {
            let (length, tail) = rest.split_first_chunk()?;
            let (field, tail) = tail.split_at_checked(u64::from_ne_bytes(*length) as usize)?;
            rest = tail;
            Some(field)
        };
        let text = |bytes: &[u8]| OsString::from_vec(bytes.to_vec());
        let list = |bytes: &[u8]| {
            let entries = bytes.strip_suffix(b"\0").unwrap_or(bytes);
            entries.split(|&it| it == 0).map(text).collect()
        };
        let (mut launches, mut seen) = (Vec::new(), BTreeSet::new());
        while let [
            Some(process),
            Some(program),
            Some(folder),
            Some(argv),
            Some(env),
        ] = std::array::from_fn(|_| field())
        {
            // Each shared library of a process records it again.
            if seen.insert((process, argv)) {
                launches.push(Launch {
                    program: text(program).into(),
                    folder: text(folder).into(),
                    argv: list(argv),
                    env: list(env),
                });
            }
        }
        Ok(launches)
    }
}
