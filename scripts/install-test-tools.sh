#!/bin/sh
# Installs the programs that the tests run, if they are absent: as system packages, or from conda-forge into .tools.
set -eu

has() { command -v "$1" >/dev/null; }

from_apt() {
    has apt-get || return 1
    if [ "$(id -u)" = 0 ]; then sudo=; else sudo=sudo; fi
    $sudo apt-get update -qq && $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$1" >/dev/null
}

from_conda() {
    has micromamba || return 1
    if [ -d .tools/conda-meta ]; then verb=install; else verb=create; fi
    micromamba "$verb" --yes --quiet --prefix "$PWD/.tools" --channel conda-forge "$1"
}

missing() {
    echo "The tests need $1. Install it on the PATH, then run make test again." >&2
    exit 1
}

has redis-server || from_apt redis-server || from_conda redis-server || missing "redis-server 7 or later"
has chromium || from_apt chromium || missing chromium
has docker-compose || from_conda docker-compose || from_apt docker-compose || missing docker-compose
has npm || from_conda nodejs || from_apt npm || missing "Node.js 18 or later, with npm"
# Debian's packages of these two would also start them as system services, so conda-forge comes first.
has nginx || from_conda nginx || from_apt nginx-light || missing nginx
has prometheus || from_conda prometheus || from_apt prometheus || missing prometheus
