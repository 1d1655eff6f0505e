# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root and enters .venv, making it if need be.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

[ -d .venv ] || "${PYTHON:-python3}" -m venv .venv
# The folder is bin, or Scripts on Windows.
# shellcheck disable=SC1090
source .venv/*/activate

# Dependency groups came with this version.
python -m pip install --quiet 'pip>=25.1'

# Builds dtree_rs in place, and installs it with the extras in $1 and pip's further arguments.
install_package() {
    echo "Building and installing dtree_rs. The first time takes a few minutes." >&2
    pip install --quiet --editable ".[$1]" "${@:2}"
}
