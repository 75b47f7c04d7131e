//! Private copies of a project, and the processes that run in them.

mod cancel;
mod compilers;
mod fence;
mod home;
mod layout;
mod outputs;
mod process;
mod products;
mod relocation;
pub(crate) mod system;
mod tree;
mod watch;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::os::fd::BorrowedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use crate::config::Sanitizer;
use crate::error::{Error, Result};
use crate::shell::{Finished, Invocation};
pub(crate) use cancel::Cancel;
pub(crate) use compilers::CompilerFlags;
pub(crate) use fence::{
    Allowed, Denial, Denied, Fence, Refusals, Refused, Scope, Usual, tells_of_eintr,
};
use home::Home;
pub(crate) use home::remove_abandoned;
pub(crate) use layout::{Depth, Layout, Planned};
pub(crate) use outputs::is_own_output;
pub(crate) use process::{Event, Process};
pub(crate) use products::{is_binary, is_header};
use relocation::Relocation;
pub(crate) use tree::Checkpoint;
use tree::{Entry, Tree};
pub(crate) use watch::Openings;

const EXEC_ARGUMENTS: &str = "exec \"$@\"";

/// What holds for every process in a sandbox.
#[derive(Clone)]
pub(crate) struct Confinement {
    pub memory_bytes: Option<u64>,
    /// The canonical paths that may be written beside the sandbox. `/` lifts the fence.
    pub writable: Vec<PathBuf>,
    /// What a mutant may touch beyond what the original does.
    pub allowed: Allowed,
    /// The calls that are watched, but for the time in which reads are noted.
    pub scope: Scope,
    /// Gathers what is touched and what is refused with nothing mutated.
    pub usual: Usual,
    /// Variables to set. Paths of the user's tree in them become the sandbox's.
    pub env: Vec<(OsString, OsString)>,
    /// What the compilers are to build with.
    pub sanitizers: Vec<Sanitizer>,
    pub cancel: Cancel,
}

/// A copy of the project that one worker may break. Dropping it removes it.
pub(crate) struct Sandbox {
    root: PathBuf,
    scratch: PathBuf,
    tree: Tree,
    relocation: Relocation,
    env: Vec<(OsString, OsString)>,
    confinement: Confinement,
    fence: Option<Fence>,
    refusals: Arc<Refusals>,
    builds: products::Builds,
    home: Home,
}

impl Sandbox {
    pub fn create(layout: &Layout, confinement: &Confinement) -> Result<Self> {
        Self::try_create(layout, confinement).map_err(failure)
    }

    fn try_create(layout: &Layout, confinement: &Confinement) -> io::Result<Self> {
        crate::secrets::learn(&layout.root, layout.entries.keys().map(|it| &**it));
        let home = Home::create(&layout.root)?;
        let [top, scratch, store] = ["live", "scratch", "store"].map(|it| home.path().join(it));
        fs::create_dir(&scratch)?;
        fs::create_dir(&store)?;
        // Some tools take a package's name from its folder's, so the mirror keeps the names.
        let (files, tmp) = (top.join("files"), top.join("tmp"));
        let relocation = Relocation {
            base: layout.base.clone(),
            mirror: files.join(layout.base.file_name().unwrap_or("root".as_ref())),
            copied: layout.copied.clone(),
        };
        let planned = layout.entries.iter();
        let mut entries: BTreeMap<_, _> = planned
            .map(|(path, entry)| (relocation.path(path), entry.clone()))
            .collect();
        entries.extend([&top, &files, &tmp].map(|it| (it.clone(), Entry::folder(0o700))));
        let root = relocation.path(&layout.root);
        let mut env = environment(&relocation, confinement, &root, &tmp);
        let refusals = Arc::new(Refusals::new(confinement.usual.clone()));
        let fence = Fence::new(home.path(), confinement, &refusals)?;
        if fence.as_ref().and_then(Fence::rules).is_some() {
            env.extend(Fence::variables(&scratch));
        }
        compilers::install(&scratch, &confinement.sanitizers, &mut env)?;
        for (path, entry) in &mut entries {
            if let Entry::File { modified, .. } = entry
                && !confinement.sanitizers.is_empty()
                && compilers::is_compiled(path)
            {
                *modified = std::time::SystemTime::now();
            }
        }
        Ok(Self {
            env,
            tree: Tree::create(top, entries, relocation.clone(), store)?,
            root,
            scratch,
            relocation,
            confinement: confinement.clone(),
            fence,
            refusals,
            builds: products::Builds::new(layout),
            home,
        })
    }

    /// The copy of the project's root.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that holds all of the sandbox.
    pub fn home(&self) -> &Path {
        self.home.path()
    }

    /// A folder outside the project that is never reset.
    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// The scratch folder, with the code that runs inside the test runners unpacked in it.
    pub fn with_runners(&self) -> Result<&Path> {
        crate::runner::unpack(&self.scratch).map_err(failure)?;
        Ok(&self.scratch)
    }

    /// Has `cancel` stop the processes that it starts from now on.
    pub fn obey(&mut self, cancel: Cancel) {
        self.confinement.cancel = cancel;
    }

    /// Whether its commands are known to have used no port, socket or file that another sandbox could.
    pub fn has_shared_nothing(&self) -> bool {
        self.fence.as_ref().is_some_and(Fence::sees_sockets)
            && self.confinement.scope >= Scope::Peers
            && !self.is_open()
            && self.confinement.usual.is_empty()
    }

    /// What its processes are refused.
    pub fn refusals(&self) -> Arc<Refusals> {
        Arc::clone(&self.refusals)
    }

    /// Does `work`, and gives the paths outside the sandbox that the processes which it starts try
    /// to open for reading. There are none where no call is seen.
    pub fn noting_reads<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> T,
    ) -> Result<(T, BTreeSet<PathBuf>)> {
        let noting = self.fence.as_mut().map(Fence::note_reads);
        noting.transpose().map_err(failure)?;
        let outcome = work(self);
        let reads = self.fence.as_mut().map(Fence::take_reads);
        let outside = reads.into_iter().flatten().filter_map(|path| {
            if !path.starts_with(self.home()) {
                return Some(path);
            }
            // The folders around the project's copy are links to the user's.
            let may_leave = !path.starts_with(&self.root) || path.iter().any(|it| it == "..");
            let real = may_leave.then(|| path.canonicalize())?.ok()?;
            (!real.starts_with(self.home())).then_some(real)
        });
        Ok((outcome, outside.collect()))
    }

    /// The regular files of the project's copy, from its root.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = self.tree.files();
        files.filter_map(|path| path.strip_prefix(&self.root).ok())
    }

    /// Overwrites one of `files` until the next reset.
    pub fn write(&mut self, file: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let path = self.root.join(file);
        let write = || {
            // A command may have put a link on the way, and nothing is written through a link.
            if !self.tree.is_file(&path) || path.canonicalize()? != path {
                let path = path.display();
                return Err(io::Error::other(format!("{path} is no longer a file")));
            }
            let permissions = fs::metadata(&path)?.permissions();
            fs::remove_file(&path)?;
            let mut file = fs::File::create_new(&path)?;
            io::Write::write_all(&mut file, bytes)?;
            file.set_permissions(permissions)?;
            // The kernel's own stamp is coarse, and may equal that of the last build's output.
            file.set_modified(std::time::SystemTime::now())
        };
        write().map_err(failure)
    }

    /// The same, and the next build sees it as a build from scratch would.
    pub fn write_to_build(&mut self, file: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        products::write_to_build(self, file.as_ref(), bytes)
    }

    /// Undoes every change to the project's copy and to its temporary folder, times included.
    pub fn reset(&mut self) -> Result<()> {
        self.tree.reset().map_err(failure)
    }

    /// The same. True if something was left or removed, which a later program could have noticed.
    pub fn reset_finds_traces(&mut self) -> Result<bool> {
        self.tree.reset_finds_traces().map_err(failure)
    }

    /// Whether its processes have leave to write where `reset` does not look.
    pub fn is_open(&self) -> bool {
        !self.confinement.writable.is_empty()
    }

    /// Makes the files as they are now the state that `reset` returns to.
    pub fn accept(&mut self) -> Result<()> {
        self.accept_only(|_| true)
    }

    /// Like `accept` for the changed paths that `keep` picks. The other changes are undone.
    pub fn accept_only(&mut self, keep: impl Fn(&Path) -> bool) -> Result<()> {
        let home = self.home.path();
        let keep = |path: &Path| keep(path.strip_prefix(home).unwrap_or(path));
        self.tree.accept(&keep).map_err(failure)
    }

    /// The state that `reset` returns to at present.
    pub fn checkpoint(&self) -> Checkpoint {
        self.tree.checkpoint()
    }

    /// Takes back each `accept` since this sandbox gave `checkpoint`, and resets.
    pub fn return_to(&mut self, checkpoint: &Checkpoint) -> Result<()> {
        self.tree.return_to(checkpoint).map_err(failure)
    }

    /// A command that starts at the root, in the sandbox's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).envs(self.env.clone());
        command.env_remove(crate::catalog::holdout::KEY_VARIABLE);
        command
    }

    /// The same for one of the user's shell lines.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.command("/bin/sh");
        command
            .arg("-c")
            .arg(self.relocation.os_text(line.as_ref()));
        command
    }

    /// The same for a program whose words and environment are already expanded.
    pub fn invoke(&self, invocation: &Invocation) -> Command {
        // The shell finds the program from the sandbox's root and on the PATH given here.
        let mut command = self.command("/bin/sh");
        command
            .args(["-c", EXEC_ARGUMENTS, "sh"])
            .args(&invocation.argv);
        command.env_clear().envs(invocation.env.clone());
        command
    }

    /// Starts a confined process, with `channel` as its descriptor 3.
    pub fn spawn(&self, command: Command, channel: Option<BorrowedFd<'_>>) -> io::Result<Process> {
        let Confinement {
            memory_bytes,
            cancel,
            ..
        } = &self.confinement;
        tracing::info!(
            "{}: $ {}",
            self.name(),
            self.in_users_terms(&line_of(&command))
        );
        Process::spawn(
            command,
            channel,
            self.fence.as_ref(),
            *memory_bytes,
            cancel.clone(),
        )
    }

    /// Runs a confined process to its end, or for `limit`.
    pub fn run(&self, command: Command, limit: Duration) -> Result<Finished> {
        let process = self.spawn(command, None).map_err(failure)?;
        let run = process.finish(limit).map_err(failure)?;
        tracing::info!("{}: {}", self.name(), run.ending());
        if !run.output.trim().is_empty() {
            tracing::debug!(
                "{}: its output:\n{}",
                self.name(),
                self.in_users_terms(run.output.trim_end())
            );
        }
        Ok(run)
    }

    /// What the log calls it.
    fn name(&self) -> std::path::Display<'_> {
        Path::new(self.home().file_name().unwrap_or_default()).display()
    }

    /// Leaves it on disk, with a script that runs `lines` in it as mutgrade would, but unconfined.
    /// Gives the path of the project's copy, and that of the script.
    pub fn keep(mut self, lines: &[&str]) -> Result<[PathBuf; 2]> {
        let quoted = |text: &OsStr| crate::shell::quoted(&text.to_string_lossy());
        let mut script = format!("set -e\ncd {}\n", quoted(self.root.as_ref()));
        // The others come from the user's own shell, and may hold secrets.
        for (name, value) in self
            .env
            .iter()
            .filter(|it| std::env::var_os(&it.0).as_ref() != Some(&it.1))
        {
            script += &format!("export {}={}\n", name.display(), quoted(value));
        }
        for line in lines {
            script += &format!(
                "sh -c {}\n",
                quoted(self.relocation.os_text(line.as_ref()).as_ref())
            );
        }
        let path = self.home().join("test.sh");
        fs::write(&path, script)
            .and_then(|()| self.home.keep())
            .map_err(failure)?;
        Ok([self.root.clone(), path])
    }

    /// `text` as the user may see it: with their own paths, and with no secret.
    pub fn in_users_terms(&self, text: &str) -> String {
        crate::secrets::masked(&self.with_users_paths(text))
    }

    /// `text` with the sandbox's paths turned back into the user's.
    pub fn with_users_paths(&self, text: &str) -> String {
        let root = format!("{}/", self.root.display());
        let Relocation { base, mirror, .. } = &self.relocation;
        let text = text
            .replace(&format!("file://{root}"), "")
            .replace(&root, "");
        text.replace(&*mirror.to_string_lossy(), &base.to_string_lossy())
    }
}

/// `command` as one would type it.
fn line_of(command: &Command) -> String {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let words = Vec::from_iter(words.map(OsStr::to_string_lossy));
    let words = Vec::from_iter(words.iter().map(|it| &**it));
    let line =
        |words: &[&str]| Vec::from_iter(words.iter().map(|it| crate::shell::quoted(it))).join(" ");
    match &words[..] {
        ["/bin/sh", "-c", EXEC_ARGUMENTS, _, program @ ..] => line(program),
        ["/bin/sh", "-c", text] => (*text).to_owned(),
        _ => line(&words),
    }
}

/// Runs one of mutgrade's own commands outside any sandbox, to its end or for `limit`.
pub(crate) fn run_unconfined(
    command: Command,
    limit: Duration,
    cancel: &Cancel,
) -> Result<Finished> {
    let process = Process::spawn(command, None, None, None, cancel.clone());
    process.and_then(|it| it.finish(limit)).map_err(failure)
}

/// The variables that differ from mutgrade's own.
fn environment(
    relocation: &Relocation,
    confinement: &Confinement,
    root: &Path,
    tmp: &Path,
) -> Vec<(OsString, OsString)> {
    let relocated = |(name, value): (_, OsString)| (name, relocation.os_text(&value).into());
    let fixed: [(&str, &OsStr); 5] = [
        ("PWD", root.as_ref()),
        ("TMPDIR", tmp.as_ref()),
        // Bytecode is matched to its source by size and whole seconds, which a mutant can share.
        ("PYTHONDONTWRITEBYTECODE", "1".as_ref()),
        // These two would write through the links to the user's environment and repository.
        ("UV_NO_SYNC", "1".as_ref()),
        ("GIT_OPTIONAL_LOCKS", "0".as_ref()),
    ];
    let inherited = std::env::vars_os().chain(confinement.env.clone());
    let fixed = fixed.map(|(name, value)| (name.into(), value.into()));
    let mut env = Vec::<(OsString, OsString)>::from_iter(inherited.map(relocated).chain(fixed));
    let own = env.iter().rfind(|it| it.0 == "UBSAN_OPTIONS");
    let own = own.map(|it| it.1.clone()).unwrap_or_default();
    // With this, a report of UBSan's can be told from a program's own "runtime error:" line.
    let options = OsString::from_iter(["print_summary=1:".into(), own]);
    env.push(("UBSAN_OPTIONS".into(), options));
    env
}

/// The error for a sandbox or a process that the system would not give.
pub(crate) fn failure(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::Interrupted {
        return Error::interrupted();
    }
    let temp = system::temp_dir();
    Error::cannot_judge(
        format!("a sandbox in {} failed: {cause}", temp.display()),
        "set TMPDIR to a folder that exists and has room, or use fewer `--jobs`",
    )
}
