# Sourced by each project's script, whose one argument is a new folder to set the library up in.
# Libraries whose packages leave the tests out come from Debian's sources, which needs apt-get.
set -euo pipefail
mkdir -p "${1:?usage: $0 NEW_FOLDER}"
cd "$1"
[ -z "$(ls -A)" ] || { echo "$1 is not empty" >&2; exit 2; }
download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT

unpack() { # ARCHIVE SHA256
  echo "$2  $1" | sha256sum --check --quiet
  tar xzf "$1" --strip-components 1 --no-same-owner
}

from_npm() { # PACKAGE@VERSION SHA256
  npm pack --silent --pack-destination "$download" "$1" >/dev/null
  unpack "$download"/*.tgz "$2"
}

from_pypi() { # NAME VERSION SHA256 [TEST_DEPENDENCY...]
  python3 -m venv .venv
  export PIP_DISABLE_PIP_VERSION_CHECK=1
  .venv/bin/pip download -q --no-deps --no-binary "$1" -d "$download" "$1==$2"
  unpack "$download"/*.tar.gz "$3"
  .venv/bin/pip install -q pytest==8.4.2 "${@:4}"
}

apt_source() { # PACKAGE[=VERSION], from the machine's own mirror, with private apt state
  local mirror options
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
    'Created-By: Packages' 'Release: bookworm' 'Component: main' | sed -n 1p)
  mkdir -p "$download"/{lists/partial,cache/archives/partial,parts}
  echo "deb-src $mirror bookworm main" >"$download/sources.list"
  options=(-qq -o "Dir::Etc::SourceList=$download/sources.list" -o "Dir::Etc::SourceParts=$download/parts"
    -o "Dir::State::Lists=$download/lists" -o "Dir::Cache=$download/cache" -o APT::Sandbox::User=root)
  apt-get "${options[@]}" update
  (cd "$download" && apt-get "${options[@]}" source --download-only "$1" >/dev/null)
}

from_debian_upstream() { # PACKAGE=VERSION SHA256
  apt_source "$1" 2>/dev/null || true # side files may be missing; the checksum below decides
  unpack "$download"/*.orig.tar.gz "$2"
  rm -f package-lock.json
}

npm_project() { # TEST_SCRIPT DEPENDENCY...
  npm pkg delete devDependencies scripts pre-commit
  npm pkg set scripts.test="$1"
  npm install --silent --no-audit --no-fund --ignore-scripts --save-exact --before 2026-12-25 "${@:2}"
}

finish() { # Reads mutgrade.toml from stdin, and proves that its test command passes.
  cat >mutgrade.toml
  sh -c "$(sed -n 's/^test = "\(.*\)"$/\1/p' mutgrade.toml)" >"$download/log" 2>&1 ||
    { tail -n 30 "$download/log" >&2; exit 1; }
}
