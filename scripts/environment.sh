# shellcheck shell=bash
# Sourced by the other scripts: moves to the repository's root and enters .venv, making it if need be.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

[ -d .venv ] || "${PYTHON:-python3}" -m venv .venv
# shellcheck disable=SC1091
source .venv/bin/activate

# Dependency groups came with this version.
pip install --quiet 'pip>=25.1'
