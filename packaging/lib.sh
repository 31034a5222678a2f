# shellcheck shell=bash disable=SC2034 # The scripts that source this read its variables.
# What 'dist' and 'check' share. Source it from the repository's root. It makes the folder $work, and removes it.
# shellcheck source=scripts/paths
. scripts/paths

say() { echo "${0##*/}: $*" >&2; }
die() {
  say "$*"
  exit 1
}

[ "$(uname -s)" = Linux ] || die "this needs Linux; elsewhere, use 'make install'"
for tool in curl ldd readelf; do command -v "$tool" >/dev/null || die "$tool is missing"; done

# Builds with the bundled RocksDB share this folder with 'make install'.
builds=$CARGO_TARGET_DIR/install
work=$(mktemp -d)
demo_pid=''
trap 'stop_demo; rm -rf "$work"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM

# dynamic BINARY TAG: prints the values of a tag of the dynamic section.
dynamic() { LC_ALL=C readelf --dynamic "$1" | sed -nE "s/.*\(($2)\).*\[(.*)\]/\2/p"; }

# Prints one line for each thing that would keep the binary from starting on another machine.
link_faults() {
  local library
  dynamic "$1" 'RPATH|RUNPATH' | sed 's/^/it looks for libraries in /'
  for library in $(dynamic "$1" NEEDED); do
    # docs/install.md names the packages of these.
    case ${library%%.so*} in
      ld-linux* | libc | libdl | libm | libpthread | librt | libgcc_s | libstdc++) ;;
      libssl | libcrypto | libz | libgssapi_krb5) ;;
      *) echo "it needs $library, which is not among the system libraries that docs/install.md lists" ;;
    esac
  done
  env -u LD_LIBRARY_PATH ldd "$1" 2>&1 | sed -n 's/^\s*\(.*\) => not found/it needs \1, which is not installed/p'
}

# Prints the binary's libraries, and the newest version that it asks of each family of symbols.
requirements() {
  dynamic "$1" NEEDED | sort
  LC_ALL=C readelf --version-info "$1" | sed -nE 's/.*Name: ((GLIBC|GLIBCXX|OPENSSL)_[0-9.]+) .*/\1/p' |
    sort --reverse --version-sort | sort --stable --unique --field-separator _ --key 1,1
}

# Where a mount namespace can be had, 'alone' hides the checkout and cargo's copies of it.
hide=()
if unshare --map-root-user --mount mount -t tmpfs none "$PWD" 2>/dev/null && [[ $work != "$PWD"/* ]]; then
  # shellcheck disable=SC2016 # The inner shell expands them.
  hide=(unshare --map-root-user --mount sh -ec
    'for each in "$1" "$2"; do [ ! -d "$each" ] || mount -t tmpfs none "$each"; done; shift 2; exec "$@"'
    sh "$PWD" "${CARGO_HOME:-$HOME/.cargo}/git")
fi

# alone COMMAND...: replaces the shell with the command, in an empty folder, with an empty home and no settings.
alone() {
  local room
  room=$(mktemp -d "$work/room.XXXXXX")
  mkdir "$room"/{folder,home,tmp}
  cd "$room/folder" || exit
  exec "${hide[@]}" env -i HOME="$room/home" TMPDIR="$room/tmp" PATH=/usr/bin:/bin "$@"
}

# start_demo BINARY: returns once the demo has printed its link, and sets demo_pid and demo_url.
start_demo() {
  local line
  rm -f "$work/output"
  mkfifo "$work/output"
  alone "$1" demo --listen 127.0.0.1:0 </dev/null >"$work/output" &
  demo_pid=$!
  # It stays open, since the demo prints more.
  exec 3<"$work/output"
  while read -r -t 60 -u 3 line; do
    [[ $line =~ (http://[0-9.:]+)/ui/ ]] || continue
    demo_url=${BASH_REMATCH[1]}
    return
  done
  die "the demo printed no link"
}

stop_demo() {
  [ -n "$demo_pid" ] || return 0
  kill "$demo_pid" 2>/dev/null || true
  wait "$demo_pid" || true
  demo_pid=''
}

# from_demo PATH
from_demo() { curl --disable --silent --fail --compressed --noproxy '*' --max-time 30 "$demo_url$1"; }

# Whether the demo serves the page, and every script and style sheet that the page names.
serves_application() {
  local files file
  files=$(from_demo /ui/ | grep -oE '/ui/assets/[^"]+') || return
  for file in $files; do from_demo "$file" >/dev/null || return; done
}
