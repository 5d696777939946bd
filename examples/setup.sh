# shellcheck shell=bash
# Sourced by each example: finds or builds the binary, and enters a new repository that is removed on exit.
examples=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)

if [[ -z ${RALLYGATE:-} ]]; then
  # A first build is quicker without the bookkeeping for later ones.
  CARGO_INCREMENTAL=0 cargo build --locked --manifest-path "$examples/../Cargo.toml"
  RALLYGATE=${CARGO_TARGET_DIR:-$examples/../target}/debug/rallygate
fi
RALLYGATE=$(cd "$(dirname "$RALLYGATE")" && pwd)/$(basename "$RALLYGATE")
clippy-driver --version >/dev/null 2>&1 || rustup component add clippy

repo=$(mktemp -d)
trap 'rm -rf "$repo"' EXIT
cd "$repo" || exit
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
unset RALLYGATE_POLICY RALLYGATE_FORGE

say() { printf '\n== %s\n\n' "$1"; }

commit() {
  git add --all
  git -c user.name=example -c user.email=example@example.com commit --quiet --message "$1"
}

# Runs the gate, which must end with this exit code. Further arguments are its flags.
gate() {
  local expected=$1 code=0
  "$RALLYGATE" run --repo . --check "${@:2}" || code=$?
  if ((code != expected)); then
    echo "rallygate exited with $code, not $expected" >&2
    exit 1
  fi
}

git init --quiet --initial-branch=main
