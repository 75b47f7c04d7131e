//! What the detection of CMake and of Meson have in common.

use std::path::Path;

use regex::regex;

/// What the user's own commands say of where the build is.
pub(super) struct BuildChoice {
    /// From the root.
    pub folder: Option<String>,
    pub preset: Option<String>,
    /// False if the user configures it without one.
    pub may_use_preset: bool,
}

impl BuildChoice {
    pub const OPEN: Self = Self {
        folder: None,
        preset: None,
        may_use_preset: true,
    };

    pub fn without_preset(folder: String) -> Self {
        Self {
            folder: Some(folder),
            preset: None,
            may_use_preset: false,
        }
    }
}

/// Whether an option of this name is the switch for all of the tests of `project`, and not for a
/// special kind such as those that need a GPU.
pub(super) fn is_main_test_option(name: &str, project: &str) -> bool {
    let letters = |text: &str| {
        text.to_ascii_lowercase()
            .replace(|it: char| !it.is_alphanumeric(), "")
    };
    let (name, project) = (letters(name), letters(project));
    let shape = regex!(r"^(.*?)(build|enable|with)?(unit)?test(s|ing|suite)?$");
    shape.captures(&name).is_some_and(|found| {
        let prefix = regex!(r"^(build|enable|with)").replace(&found[1], "");
        found.get(2).is_some()
            || prefix.is_empty()
            || prefix.trim_start_matches("lib") == project.trim_start_matches("lib")
    })
}

/// The folder to build in: one that holds `record` from the user's own build, or else a new one.
pub(super) fn build_folder(root: &Path, record: Option<&str>) -> &'static str {
    let is_free = |name: &&str| {
        let path = root.join(name);
        !path.exists() || path.read_dir().is_ok_and(|mut it| it.next().is_none())
    };
    let mut names = ["build", "builddir", "_build"].into_iter();
    let own = names
        .clone()
        .find(|name| record.is_some_and(|it| root.join(name).join(it).exists()));
    own.or_else(|| names.find(is_free))
        .unwrap_or("build-mutgrade")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_switch_for_all_tests_is_the_main_one() {
        for name in [
            "BUILD_TESTING",
            "F_BuildTests",
            "with-tests",
            "tests",
            "FEE_UNIT_TESTS",
            "ENABLE_FEE_TEST",
        ] {
            assert!(is_main_test_option(name, "libfee"), "{name}");
        }
        for name in [
            "FEE_CUDA_TEST",
            "FEE_BUILD_FUZZ_TESTS",
            "WITHOUT_TESTS",
            "latest",
            "TEST_DATA",
        ] {
            assert!(!is_main_test_option(name, "libfee"), "{name}");
        }
    }
}
