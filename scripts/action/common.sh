# shellcheck shell=bash
# Sourced by the action's steps that download and build rallygate.

# The cache action knows an entry by its path too, so that must be the same on every runner.
# shellcheck disable=SC2034
cache=${GITHUB_WORKSPACE:-$PWD}/.rallygate-cache
# The workspace may hold a change's cargo settings, so nothing runs there.
cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

fail() {
  echo "error: $1" >&2
  echo " hint: $2" >&2
  exit 1
}

download() {
  curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --max-time 300 \
    --output "$2" "$1"
}

sha256() {
  if command -v sha256sum >/dev/null; then sha256sum; else shasum --algorithm 256; fi | cut -c1-64
}

verify() {
  local file=$1 expected=$2 actual
  actual=$(sha256 <"$file")
  [[ $actual == "$expected" ]] ||
    fail "${file##*/} has the SHA-256 $actual, but its release says ${expected:-nothing}" \
      "run again; if it stays so, do not trust that download"
}

manifest() {
  sed -n "s/^$1 = \"\(.*\)\"/\1/p" Cargo.toml | head -n 1
}

is_github() {
  [[ -z ${GITEA_ACTIONS:-}${FORGEJO_ACTIONS:-} && ${GITHUB_API_URL:-} != */api/v1 ]]
}

# Other jobs can write to the cache too. Where this job has a lasting secret, a cached build comes
# with a seal that only its holder can make. On GitHub a token may be a new one for each job.
seal_secret=${INPUT_APP_KEY:-${RALLYGATE_APP_KEY:-}}
is_github || seal_secret=${RALLYGATE_TOKEN:-${INPUT_TOKEN:-}}

seal() {
  printf '%s%s' "$seal_secret" "$(printf '%s %s' "$seal_secret" "$1" | sha256)" | sha256
}

# shellcheck disable=SC2034
case $(uname -sm) in
  'Linux x86_64') target=x86_64-unknown-linux-musl ;;
  'Linux aarch64') target=aarch64-unknown-linux-musl ;;
  'Darwin x86_64') target=x86_64-apple-darwin ;;
  'Darwin arm64') target=aarch64-apple-darwin ;;
  Linux* | Darwin*) target= ;;
  *) fail "rallygate does not run on $(uname -s)" "use a Linux or macOS runner" ;;
esac
