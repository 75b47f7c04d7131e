//! The members of a workspace of npm, Yarn, pnpm, Bun or Lerna.

use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use regex::regex;
use serde_json::Value;

use super::Package;
use crate::runner::text_of;

/// Each glob, with whether it excludes.
pub(in crate::project) struct Members(Vec<(GlobMatcher, bool)>);

impl Members {
    /// `None` unless the package in `folder` is the top of a workspace.
    pub fn of(folder: &Path, package: &Package) -> Option<Self> {
        let text = |file| text_of(&folder.join(file)).replace('\u{feff}', "");
        let strings = |list: &Value| -> Vec<String> {
            let list = list.get("packages").unwrap_or(list).as_array();
            list.into_iter()
                .flatten()
                .filter_map(|it| Some(it.as_str()?.into()))
                .collect()
        };
        let mut globs = [
            strings(&package.workspaces),
            pnpm_packages(&text("pnpm-workspace.yaml")),
        ]
        .concat();
        if let Ok(lerna) = serde_json::from_str(&text("lerna.json")) {
            globs.extend(strings(&lerna));
            globs.extend(globs.is_empty().then(|| "packages/*".into()));
        }
        // Nx finds its projects wherever they are.
        globs.extend((globs.is_empty() && folder.join("nx.json").exists()).then(|| "**".into()));
        let matcher = |glob: &String| {
            let path = glob.trim_start_matches('!').trim_start_matches("./");
            let built = GlobBuilder::new(path.trim_end_matches('/'))
                .literal_separator(true)
                .build();
            Some((built.ok()?.compile_matcher(), glob.starts_with('!')))
        };
        (!globs.is_empty()).then(|| Self(globs.iter().filter_map(matcher).collect()))
    }

    /// `folder` is from the top of the workspace.
    pub fn include(&self, folder: &Path) -> bool {
        // `a/**` also stands for `a` itself.
        let matches = |glob: &GlobMatcher| {
            glob.is_match(folder)
                || glob.glob().glob().ends_with("/**") && glob.is_match(folder.join("x"))
        };
        let said = Vec::from_iter(self.0.iter().filter(|it| matches(&it.0)).map(|it| it.1));
        !said.is_empty() && !said.contains(&true)
    }
}

/// The list under `packages`, as a block or in brackets.
fn pnpm_packages(yaml: &str) -> Vec<String> {
    let yaml = regex!(r"(?m)(^|\s)#.*").replace_all(yaml, "$1");
    let list = regex!(r"(?m)^packages\s*:(\s*\[[^\]]*\]|(?:\s*\n *- .*)*)").captures(&yaml);
    let entries = regex!(r#"'([^']*)'|"([^"]*)"|([^\s,\[\]]+)"#)
        .captures_iter(list.as_ref().map_or("", |it| &it[1]));
    let entries = entries.map(|it| it.extract::<1>().1[0].to_owned());
    entries.filter(|it| it != "-").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_way_to_write_pnpms_list() {
        for yaml in [
            "packages:\n  - 'a/*'\n  - \"!a/b c\"\n  - d\ncatalog:\n  - e\n",
            "x: 1\r\npackages: # all\r\n- a/*\r\n\r\n# but\r\n- '!a/b c' # no\r\n- d\r\n",
            "packages: ['a/*', \"!a/b c\",\n  d]\nother: [e]",
        ] {
            assert_eq!(pnpm_packages(yaml), ["a/*", "!a/b c", "d"], "{yaml}");
        }
        assert!(pnpm_packages("onlyBuiltDependencies:\n  - esbuild\n").is_empty());
    }
}
