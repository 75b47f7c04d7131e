//! The SQLite file. Each row carries a checksum, in the column `seal`,
//! since SQLite does not notice every kind of damage.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::time::{Duration, SystemTime};

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, Transaction, TransactionBehavior, ffi, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::digest::{Digest, digest};

/// The version of the file's format. A file of another is emptied.
const VERSION: i64 = 2;
/// How long to wait for another run to finish a write.
const BUSY_TIMEOUT: Duration = Duration::from_secs(20);
/// The two latest states are kept, and more up to these totals.
const MAX_STATES: usize = 24;
const MAX_ROWS: i64 = 200_000;

/// The kinds of row. In SQL they share one table, whose column `shelf` tells them apart.
#[derive(Clone, Copy)]
pub(super) enum Table {
    /// By a file's path and times, its digest. It belongs to no state.
    Files,
    /// By a state's digest, its parts.
    States,
    Runs,
    Verdicts,
}

pub(super) enum StoreError {
    /// It is no SQLite file of this format, or a row is not as it was written.
    Damaged,
    /// There is no room to write.
    Full(String),
    Other(String),
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::{DatabaseCorrupt, DiskFull, NotADatabase, Unknown};
        let text = error.to_string();
        match error.sqlite_error() {
            // A quota or a limit on the size of files fails the write itself.
            Some(it)
                if it.code == DiskFull || it.extended_code.get() == ffi::SQLITE_IOERR_WRITE =>
            {
                Self::Full(text)
            }
            Some(it) if !matches!(it.code, DatabaseCorrupt | NotADatabase | Unknown) => {
                Self::Other(text)
            }
            // A table is missing, or a value has the wrong type.
            _ => Self::Damaged,
        }
    }
}

impl Display for StoreError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Damaged => out.write_str("it is damaged"),
            Self::Full(cause) | Self::Other(cause) => out.write_str(cause),
        }
    }
}

type Result<T> = std::result::Result<T, StoreError>;

pub(super) struct Store(Connection);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        // A checkout could hold a link in its place, to a file that is not mutgrade's to empty.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
            | OpenFlags::SQLITE_OPEN_CREATE
            | OpenFlags::SQLITE_OPEN_NOFOLLOW;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        // A transaction that begins by reading could not wait for another run's write.
        connection.set_transaction_behavior(TransactionBehavior::Immediate);
        Ok(Self(connection))
    }

    /// Makes the tables of a new file, and checks the version of an old one.
    pub fn prepare(&mut self) -> Result<()> {
        // A write that has returned outlives the process without a sync. After a power cut, the
        // checksums show what was torn. A write-ahead log would not work on a network's file system.
        self.0.pragma_update(None, "synchronous", "OFF")?;
        self.0.pragma_update(None, "auto_vacuum", "FULL")?;
        self.0.pragma_update(None, "journal_mode", "TRUNCATE")?;
        self.write(|Batch(batch)| {
            match batch.pragma_query_value(None, "user_version", |it| it.get(0))? {
                VERSION => Ok(()),
                0 => {
                    batch.execute_batch(include_str!("tables.sql"))?;
                    Ok(batch.pragma_update(None, "user_version", VERSION)?)
                }
                _ => Err(StoreError::Damaged),
            }
        })
    }

    /// Empties it in place, under SQLite's locks, so that a run that has it open comes to no harm.
    pub fn empty(&mut self) -> Result<()> {
        let reset = DbConfig::SQLITE_DBCONFIG_RESET_DATABASE;
        self.0.flush_prepared_statement_cache();
        self.0.set_db_config(reset, true)?;
        let emptied = self.0.execute_batch("VACUUM");
        self.0.set_db_config(reset, false)?;
        emptied?;
        self.prepare()
    }

    /// The rows of `state` whose key is `wanted`.
    pub fn read<T: DeserializeOwned>(
        &self,
        table: Table,
        state: &str,
        wanted: impl Fn(&str) -> bool,
    ) -> Result<HashMap<Digest, T>> {
        let query = "SELECT key, body, seal FROM items WHERE state = ? AND shelf = ?";
        let mut query = self.0.prepare_cached(query)?;
        let (mut rows, mut found) = (query.query(params![state, table as u8])?, HashMap::new());
        while let Some(row) = rows.next()? {
            let key: String = row.get(0)?;
            if wanted(&key) {
                let (body, stored): (String, String) = (row.get(1)?, row.get(2)?);
                let value = serde_json::from_str(&body).ok();
                let value = value.filter(|_| stored == checksum(table, state, &key, &body));
                found.insert(key, value.ok_or(StoreError::Damaged)?);
            }
        }
        Ok(found)
    }

    /// The states, the last used first.
    pub fn states(&self) -> Result<Vec<Digest>> {
        let query = "SELECT state FROM uses ORDER BY time DESC";
        let mut query = self.0.prepare_cached(query)?;
        let states = query.query_map([], |it| it.get(0))?;
        Ok(states.collect::<rusqlite::Result<_>>()?)
    }

    /// Makes all of the changes, or none.
    pub fn write(&mut self, changes: impl FnOnce(&Batch) -> Result<()>) -> Result<()> {
        let batch = Batch(self.0.transaction()?);
        changes(&batch)?;
        Ok(batch.0.commit()?)
    }
}

pub(super) struct Batch<'a>(Transaction<'a>);

impl Batch<'_> {
    fn execute(&self, statement: &str, values: impl rusqlite::Params) -> Result<()> {
        self.0.prepare_cached(statement)?.execute(values)?;
        Ok(())
    }

    /// `run` is the one that the row goes with, or empty.
    pub fn put(
        &self,
        table: Table,
        state: &str,
        key: &str,
        run: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        let body = serde_json::to_string(value).map_err(|it| StoreError::Other(it.to_string()))?;
        let checksum = checksum(table, state, key, &body);
        self.execute(
            "INSERT OR REPLACE INTO items VALUES (?, ?, ?, ?, ?, ?)",
            params![state, table as u8, key, run, checksum, body],
        )
    }

    pub fn remove(&self, table: Table, state: &str, key: &str) -> Result<()> {
        let statement = "DELETE FROM items WHERE state = ? AND shelf = ? AND key = ?";
        self.execute(statement, params![state, table as u8, key])
    }

    pub fn remove_run(&self, state: &str, run: &str) -> Result<()> {
        let statement = "DELETE FROM items WHERE state = ? AND run = ?";
        self.execute(statement, [state, run])
    }

    pub fn mark_used(&self, state: &str) -> Result<()> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let statement = "INSERT OR REPLACE INTO uses VALUES (?, ?)";
        self.execute(statement, params![state, now.as_secs_f64()])
    }

    /// Removes the oldest states, and the runs of `current` that no verdict goes with any more.
    pub fn prune(&self, current: &str) -> Result<()> {
        let query = "SELECT state, (SELECT count(*) FROM items WHERE items.state = uses.state) \
                     FROM uses ORDER BY time DESC";
        let mut query = self.0.prepare_cached(query)?;
        let states = query.query_map([], |it| Ok((it.get(0)?, it.get(1)?)))?;
        let states: Vec<(String, i64)> = states.collect::<rusqlite::Result<_>>()?;
        let mut total = 0;
        for (rank, (state, rows)) in states.iter().enumerate() {
            total += rows;
            if rank >= MAX_STATES || rank >= 2 && total > MAX_ROWS {
                self.execute("DELETE FROM items WHERE state = ?", [state])?;
                self.execute("DELETE FROM uses WHERE state = ?", [state])?;
            }
        }
        self.execute(
            "DELETE FROM items WHERE state = ?1 AND shelf = ?2 AND run NOT IN \
             (SELECT run FROM items WHERE state = ?1 AND shelf = ?3)",
            params![current, Table::Runs as u8, Table::Verdicts as u8],
        )
    }

    pub fn has(&self, table: Table, state: &str, key: &str) -> Result<bool> {
        let query = "SELECT 1 FROM items WHERE state = ? AND shelf = ? AND key = ?";
        let mut query = self.0.prepare_cached(query)?;
        Ok(query.exists(params![state, table as u8, key])?)
    }
}

fn checksum(table: Table, state: &str, key: &str, body: &str) -> Digest {
    let parts = [state, key, body].map(str::as_bytes);
    digest(parts.into_iter().chain([&[table as u8][..]]))
}
