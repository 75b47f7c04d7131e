//! The `behavior` of a case: the command, and what it must do.

use std::fmt::{self, Display};
use std::time::Duration;

use serde::Deserialize;

use crate::files::portable;

const DEFAULT_SECONDS: f64 = 20.0;
const MAX_REPEATS: usize = 10_000;

#[derive(Clone, Deserialize)]
#[serde(try_from = "RawBehavior")]
pub(in crate::grade) struct Behavior {
    pub cmd: Vec<String>,
    /// `cmd` with the value of each of `contention_args` at 1, if there are any.
    pub uncontended: Option<Vec<String>>,
    pub exit: Exit,
    pub stdout_contains: Vec<String>,
    pub limit: Duration,
    pub repeats: usize,
}

/// The exit codes that pass.
#[derive(Clone, Copy)]
pub(in crate::grade) enum Exit {
    Only(u8),
    AllBut(u8),
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "`cmd` and what to expect of it in {braces}"
)]
struct RawBehavior {
    cmd: Vec<String>,
    #[serde(default)]
    contention_args: Vec<String>,
    #[serde(default)]
    expect_exit: i64,
    #[serde(default)]
    expect_stdout_contains: Vec<String>,
    timeout: Option<f64>,
    repeats: Option<i64>,
}

impl TryFrom<RawBehavior> for Behavior {
    type Error = String;

    fn try_from(raw: RawBehavior) -> Result<Self, String> {
        let seconds = raw.timeout.unwrap_or(DEFAULT_SECONDS);
        if raw.cmd.first().is_none_or(String::is_empty) || raw.cmd.concat().contains('\0') {
            return Err("`behavior.cmd` must start with a program, and hold no NUL".into());
        } else if raw.expect_stdout_contains.iter().any(String::is_empty) {
            return Err(
                "`behavior.expect_stdout_contains` has an empty text, which checks nothing".into(),
            );
        } else if !(seconds > 0.0 && seconds <= 1e6) {
            return Err("`behavior.timeout` must be seconds above 0 and at most 1000000".into());
        }
        let exit = u8::try_from(raw.expect_exit);
        let exit = exit.map_err(|_| "`behavior.expect_exit` must be from 0 to 255")?;
        let repeats = usize::try_from(raw.repeats.unwrap_or(1)).ok();
        let repeats = repeats.filter(|it| (1..=MAX_REPEATS).contains(it));
        let mut uncontended = raw.cmd.clone();
        for flag in &raw.contention_args {
            if !set_to_one(&mut uncontended, flag) {
                return Err(format!(
                    "`behavior.contention_args` has `{flag}`, but `cmd` does not give it a whole number"
                ));
            }
        }
        Ok(Self {
            cmd: raw.cmd,
            uncontended: (!raw.contention_args.is_empty()).then_some(uncontended),
            exit: Exit::Only(exit),
            stdout_contains: raw.expect_stdout_contains,
            limit: Duration::from_secs_f64(seconds),
            repeats: repeats.ok_or(format!(
                "`behavior.repeats` must be from 1 to {MAX_REPEATS}"
            ))?,
        })
    }
}

/// Sets each `FLAG N`, `FLAG=N` and `FLAGN` to 1. False if there is none.
fn set_to_one(cmd: &mut [String], flag: &str) -> bool {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    let mut found = false;
    for at in 1..cmd.len() {
        let value = match cmd[at].strip_prefix(flag) {
            _ if cmd[at - 1] == flag => &cmd[at],
            Some(rest) if !flag.is_empty() => rest.strip_prefix('=').unwrap_or(rest),
            _ => continue,
        };
        if is_number(value) {
            let start = cmd[at].len() - value.len();
            cmd[at].replace_range(start.., "1");
            found = true;
        }
    }
    found
}

impl Behavior {
    /// Which word of `cmd` is the program that `compile` makes, and its path from the root.
    pub fn program(&self) -> Option<(usize, String)> {
        let is_wrapped = !self.cmd[0].contains('/') || self.cmd[0].starts_with('/');
        let local = self.cmd.iter().position(|it| it.starts_with("./"));
        let at = local.filter(|_| is_wrapped).unwrap_or(0);
        Some((at, portable::inside(&self.cmd[at]).ok()?))
    }
}

impl Exit {
    pub fn allows(self, code: i32) -> bool {
        match self {
            Self::Only(only) => code == i32::from(only),
            Self::AllBut(one) => code != i32::from(one),
        }
    }

    pub fn inverted(self) -> Self {
        match self {
            Self::Only(code) => Self::AllBut(code),
            Self::AllBut(code) => Self::Only(code),
        }
    }
}

impl Display for Exit {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Only(code) => write!(out, "{code}"),
            Self::AllBut(code) => write!(out, "anything but {code}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contention_drops_in_each_spelling() {
        let mut cmd = ["./t", "-j", "4", "-j=8", "-j16", "-jobs", "2"].map(String::from);
        assert!(set_to_one(&mut cmd, "-j"));
        assert_eq!(cmd, ["./t", "-j", "1", "-j=1", "-j1", "-jobs", "2"]);
        assert!(!set_to_one(&mut cmd, "--threads"));
    }
}
