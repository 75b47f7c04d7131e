# Sourced by each project's script, whose one argument is a new folder to set the library up in.
# It needs apt-get, dpkg-dev, g++, make, cmake and ninja-build.
. "$(dirname "$0")/../../speed/projects/lib.sh"
