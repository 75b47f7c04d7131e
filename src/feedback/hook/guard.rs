//! Keeps the hook from sending an agent back for ever.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::Event;
use crate::feedback::snapshot::Snapshot;
use crate::files::{own_folder, user_file};

const VERSION: u32 = 1;

/// The blocks in a row that one agent has had.
#[derive(Serialize, Deserialize)]
struct BlockCount {
    version: u32,
    blocks: usize,
    /// A digest of the sources and tests at the last one.
    code: String,
}

pub(super) struct Guard<'a> {
    root: &'a Path,
    event: &'a Event,
    /// `None` if nothing can be stored.
    file: Option<PathBuf>,
}

impl<'a> Guard<'a> {
    pub fn new(root: &'a Path, event: &'a Event) -> Self {
        let agent = format!("{:?} {:?}", event.session_id, event.agent_id);
        let name = format!("{}.json", &blake3::hash(agent.as_bytes()).to_hex()[..16]);
        let file = (own_folder::create(root, "hook").ok()).map(|it| root.join(it).join(name));
        Self { root, event, file }
    }

    /// Whether the agent may be sent back once more. If so, that is counted.
    pub fn may_block(&self, most: usize) -> bool {
        let code = Snapshot::of_code(self.root).digest();
        let last = self.read();
        let before = match (self.event.stop_hook_active, last) {
            (Some(false), _) => 0,
            (Some(true), Some(last)) if last.code != code => last.blocks,
            // It has changed nothing since it was sent back, or nothing shows how often that was.
            (Some(true), _) => return false,
            (None, last) => last.filter(|it| it.code == code).map_or(0, |it| it.blocks),
        };
        before < most
            && (self.store(before + 1, code) || self.event.stop_hook_active == Some(false))
    }

    /// Another hook may yet send the agent back, and what it then does must still be checked.
    pub fn note_pass(&self) {
        self.store(0, String::new());
    }

    fn store(&self, blocks: usize, code: String) -> bool {
        let count = BlockCount {
            version: VERSION,
            blocks,
            code,
        };
        let text = serde_json::to_string(&count).expect("it is plain data");
        self.file.iter().any(|it| fs::write(it, &text).is_ok())
    }

    pub fn forget(&self) {
        // Most often there is no such file.
        let _ = self.file.iter().try_for_each(fs::remove_file);
    }

    fn read(&self) -> Option<BlockCount> {
        let bytes = user_file::bytes(self.file.as_ref()?).ok()?;
        let count: BlockCount = serde_json::from_slice(&bytes).ok()?;
        (count.version == VERSION).then_some(count)
    }
}
