//! A command as the shell starts it.

use std::path::PathBuf;

/// A program to start, with globs and variables expanded.
#[derive(Clone, Debug)]
pub(crate) struct Invocation {
    /// The whole environment. Of two entries with one name, the later holds.
    pub env: Vec<(String, String)>,
    pub argv: Vec<String>,
    /// Where it starts, from the sandbox's root. It is empty for the root itself.
    pub folder: PathBuf,
}

impl Invocation {
    /// The program's file name.
    pub fn program(&self) -> &str {
        super::file_name(self.argv.first().map_or("", String::as_str))
    }

    /// The value of a variable, unless it is unset or empty.
    pub fn variable(&self, name: &str) -> Option<&str> {
        let (_, value) = self.env.iter().rfind(|(key, _)| key == name)?;
        (!value.is_empty()).then_some(value)
    }

    /// Another program, or the same with other arguments, in the same environment.
    pub fn with_argv(&self, argv: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            env: self.env.clone(),
            argv: argv.into_iter().map(Into::into).collect(),
            folder: self.folder.clone(),
        }
    }
}

#[cfg(test)]
impl From<&str> for Invocation {
    fn from(line: &str) -> Self {
        let argv = line.split(' ').map(str::to_owned).collect();
        Self {
            env: vec![],
            argv,
            folder: PathBuf::new(),
        }
    }
}
