#!/bin/sh
# Adds this folder's hsiscope to the current user's applications menu and to ~/.local/bin.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
data=${XDG_DATA_HOME:-$HOME/.local/share}
icons=$data/icons/hicolor/256x256/apps

mkdir -p "$HOME/.local/bin" "$data/applications" "$icons"
ln -sf "$here/hsiscope" "$HOME/.local/bin/hsiscope"
cp "$here/hsiscope.png" "$icons/"
# ~/.local/bin is not on the desktop's PATH until the next login, so the entry names it in full.
sed "s|^Exec=hsiscope|Exec=\"$HOME/.local/bin/hsiscope\"|" "$here/hsiscope.desktop" \
    >"$data/applications/hsiscope.desktop"
echo "Added. Keep this folder where it is: $here"
