//! What the output of a failed configure step or build says is missing.

use regex::{Regex, regex};

/// A cause, and what to do about it.
pub(crate) struct Lack {
    pub cause: String,
    pub fix: String,
}

/// The first group that matches, or else the whole match.
fn found<'t>(pattern: &Regex, output: &'t str) -> Option<&'t str> {
    let groups = pattern.captures(output)?;
    let group = groups.iter().skip(1).flatten().next();
    Some(group.or(groups.get(0))?.as_str())
}

/// Debian's package of a build tool.
fn package_of(tool: &str) -> Option<&str> {
    Some(match tool {
        "autoreconf" | "autoconf" | "libtoolize" => "autoconf automake libtool",
        _ if tool.starts_with("aclocal") || tool.starts_with("automake") => "automake",
        "cmake" | "ctest" => "cmake",
        "cc" | "gcc" => "gcc",
        "c++" | "g++" => "g++",
        "clang" | "clang++" => "clang",
        "ninja" => "ninja-build",
        "yacc" => "bison",
        "make" | "meson" | "pkg-config" | "flex" | "bison" | "autopoint" => tool,
        _ => return None,
    })
}

pub(crate) fn lack_in(output: &str) -> Option<Lack> {
    let lack = |cause: String, fix: String| Some(Lack { cause, fix });
    if let Some((tool, package)) = missing_tool(output).and_then(|it| Some((it, package_of(it)?))) {
        let fix = format!("install it; on Debian and Ubuntu, `sudo apt install {package}`");
        return lack(format!("{tool} is not installed"), fix);
    }
    let version = regex!(r"CMake ([0-9.]+) or higher is required");
    if let Some(version) = found(version, output) {
        let fix = "install a newer one, for instance with `pip install --upgrade cmake`";
        return lack(
            format!("the project needs CMake {version} or later"),
            fix.into(),
        );
    }
    if let Some(version) = found(
        regex!(r"Compatibility with CMake < ([0-9.]+) has been removed"),
        output,
    ) {
        let fix = format!("run `CMAKE_POLICY_VERSION_MINIMUM={version} mutgrade run`");
        return lack("the project is written for an older CMake".into(), fix);
    }
    let download = regex!(
        r"Could not resolve host|Failed to clone repository|Each download failed|could not get \S+ is the internet available"
    );
    if download.is_match(output) {
        let address = found(regex!(r#"https?://[^\s'"]*[^\s'"/.,:]"#), output);
        let fix = "connect to the network, or give `--configure` a command that uses a local copy: \
                   CMake takes `-DFETCHCONTENT_SOURCE_DIR_<NAME>=PATH`, and Meson one from `meson subprojects download`";
        return lack(
            format!("it cannot download {}", address.unwrap_or("what it needs")),
            fix.into(),
        );
    }
    if regex!(r"does\s+not\s+contain\s+a\s+CMakeLists\.txt").is_match(output) {
        let fix = "if it is a submodule, run `git submodule update --init --recursive`";
        return lack("a folder that it builds is empty".into(), fix.into());
    }
    let library = regex!(
        r#"(?mx) ^\ \ Could\ NOT\ find\ (\S+) | ^\ \ Could\ not\ find\ a\ package\ configuration\ file\ provided\ by\s+"([^"]+)"
        | ERROR:\ (?:Dependency\ "([^"]+)"|C\S*\ shared\ or\ static\ library\ '([^']+)')\ not\ found
        | No\ package\ '([^']+)'\ found | Package\ '([^']+)',\ required\ by .* not\ found | cannot\ find\ -l([\w+.-]+)"#
    );
    if let Some(name) = found(library, output) {
        let fix = format!(
            "install its development files; on Debian and Ubuntu, `apt search {}` finds them",
            name.to_lowercase()
        );
        return lack(format!("{name} is not installed"), fix);
    }
    let header =
        regex!(r"fatal error: (?:(\S+): No such file or directory|'(\S+)' file not found)");
    let header = found(header, output)?;
    let fix = format!(
        "install the library that has it (`apt-file search {header}` finds it on Debian and Ubuntu), \
         or fetch it with `git submodule update --init --recursive`"
    );
    lack(format!("the compiler cannot find {header}"), fix)
}

fn missing_tool(output: &str) -> Option<&str> {
    let by_shell = regex!(
        r"(?mx) :\ ([\w+.-]+):\ (?:command\ )?not\ found$ | ^g?make\S*:\ ([\w+.-]+):\ (?:No\ such\ file|Command\ not)
        | Can't\ exec\ .([\w-]+)"
    );
    let by_name = [
        (
            regex!(r"No CMAKE_CXX_COMPILER could be found|Unknown compiler\(s\): \[\['c\+\+'"),
            "g++",
        ),
        (
            regex!(
                r"No CMAKE_C_COMPILER could be found|Unknown compiler\(s\): \[\['cc'|no acceptable C compiler"
            ),
            "gcc",
        ),
        (
            regex!(r#"build program corresponding to "Ninja|Could not detect Ninja"#),
            "ninja",
        ),
        (regex!(r#"build program corresponding to "Unix"#), "make"),
        (regex!(r"(?m)^  Could NOT find PkgConfig"), "pkg-config"),
    ];
    let named = by_name.into_iter().find(|it| it.0.is_match(output));
    named.map(|it| it.1).or_else(|| found(by_shell, output))
}
