#!/usr/bin/env bash
# Installs what Qt and OpenGL need on Debian and Ubuntu, and any further packages named as arguments.
# Desktops elsewhere bring their own.
set -euo pipefail
command -v apt-get >/dev/null || exit 0

packages=(
  libgl1 libegl1 libgl1-mesa-dri libglx-mesa0 libglib2.0-0 libfontconfig1 libdbus-1-3 libxkbcommon-x11-0
  libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 libxcb-shape0 libxcb-image0 libxcb-render-util0 libxcb-randr0
  fonts-dejavu-core "$@"
)
dpkg -s "${packages[@]}" >/dev/null 2>&1 && exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
[ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${packages[@]}"
