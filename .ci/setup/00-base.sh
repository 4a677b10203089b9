# git, uv and Chromium. `debian PROGRAM PACKAGE...` installs packages when the program is missing.
debian() {
  command -v "$1" >/dev/null && return
  shift
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@"
}

mkdir -p "$BOSS_TOOLS"
debian git git
debian ssh-keygen openssh-client
debian chromium chromium
source scripts/find-uv.sh
