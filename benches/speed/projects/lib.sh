# Sourced by each project's script, whose one argument is a new folder to set the library up in.
# Libraries whose packages leave the tests out come from Debian's sources, which needs apt-get.
set -euo pipefail
mkdir -p "${1:?usage: $0 NEW_FOLDER}"
cd "$1"
[ -z "$(ls -A)" ] || { echo "$1 is not empty" >&2; exit 2; }
download=$(mktemp -d)
trap 'rm -rf "$download"' EXIT

unpack() { # ARCHIVE [SHA256]
  [ -z "${2:-}" ] || echo "$2  $1" | sha256sum --check --quiet
  tar xf "$1" --strip-components 1 --no-same-owner
}

from_npm() { # PACKAGE@VERSION [SHA256]
  npm pack --silent --pack-destination "$download" "$1" >/dev/null
  unpack "$download"/*.tgz "${2:-}"
}

from_sdist() { # NAME==VERSION [SHA256]
  python3 -m pip download -q --disable-pip-version-check --no-deps --no-binary "${1%%==*}" -d "$download" "$1"
  unpack "$download"/*.tar.gz "${2:-}"
}

from_pypi() { # NAME VERSION SHA256 [TEST_DEPENDENCY...]
  from_sdist "$1==$2" "$3"
  python3 -m venv .venv
  .venv/bin/pip install -q --disable-pip-version-check pytest==8.4.2 "${@:4}"
}

# From the machine's own mirror, with private apt state, which APT_STATE keeps for later calls.
apt_source() { # PACKAGE[=VERSION]
  local release=${DEBIAN_RELEASE:-bookworm} state mirror options
  state=${APT_STATE:-$download}/$release
  mkdir -p "$state"/{lists/partial,cache/archives/partial,parts}
  options=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/parts"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state/cache" -o APT::Sandbox::User=root)
  (
    flock 9
    [ ! -e "$state/updated" ] || exit 0
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
      'Created-By: Packages' 'Release: bookworm' 'Component: main' | sed -n 1p)
    echo "deb-src $mirror $release main" >"$state/sources.list"
    apt-get "${options[@]}" update --error-on=any && touch "$state/updated"
  ) 9>"$state/lock"
  (cd "$download" && apt-get "${options[@]}" source --download-only "$1" >/dev/null)
}

from_debian() { # PACKAGE=VERSION, with Debian's patches; needs dpkg-dev
  apt_source "$1"
  dpkg-source -q --no-copy -x "$download"/*.dsc "$download/tree" 2>/dev/null
  cp -a "$download/tree/." .
}

from_debian_upstream() { # PACKAGE=VERSION [SHA256]
  apt_source "$1" || true # side files may be missing; the archive below decides
  rm -f "$download"/*.asc
  unpack "$download"/*.orig.tar.* "${2:-}"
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
