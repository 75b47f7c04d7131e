# Sourced by each project's script, whose one argument is a new folder to set the library up in.
# It needs apt-get, dpkg-dev, g++, make, cmake and ninja-build.
. "$(dirname "$0")/../../speed/projects/lib.sh"

from_debian() { # PACKAGE=VERSION, with Debian's patches
  apt_source "$1"
  dpkg-source -q --no-copy -x "$download"/*.dsc "$download/tree" 2>/dev/null
  cp -a "$download/tree/." .
}
