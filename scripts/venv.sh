# Sourced by scripts/run and scripts/test. `prepare EXTRA...` leaves a virtual environment in $venv that
# has toolcrib and those extras. It writes only to standard error, and never reads standard input.

venv="$root/.venv"
python="$venv/bin/python"

fail() {
    echo "toolcrib: $*" >&2
    exit 3
}

is_recent() {
    "$1" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' >/dev/null 2>&1
}

find_python() {
    local candidate
    for candidate in ${PYTHON:+"$PYTHON"} python3 python3.13 python3.12 python3.11 python3.14 python; do
        if is_recent "$candidate"; then
            echo "$candidate"
            return
        fi
    done
    fail "Python 3.11 or newer was not found. Install it, or set PYTHON to its path."
}

# pip that is stopped halfway can leave a package that only looks installed, and a virtual environment
# does not survive a move. Either way it is made again.
is_sound() {
    [ -x "$python" ] && [ ! -e "$venv/unfinished" ] &&
        { [ ! -e "$venv/made-for" ] || [ "$(cat "$venv/made-for")" = "$root" ]; }
}

has_stamp() {
    [ "$(cat "$venv/stamp-$1" 2>/dev/null)" = "$state" ]
}

has_extra() {
    is_sound && { has_stamp "$1" || { [[ "$1" != lint && "$1" != ci ]] && has_stamp test; }; }
}

make_venv() {
    local base
    touch "$venv/unfinished"
    find "$venv/" -mindepth 1 -maxdepth 1 ! -name lock ! -name unfinished -exec rm -rf {} +
    base="$(find_python)" || exit 3
    echo "Making $venv..." >&2
    "$base" -I -m venv "$venv" >&2 </dev/null ||
        fail "$base could not make a virtual environment. On Debian or Ubuntu, install python3-venv."
}

pip_install() {
    (cd "$root" && "$python" -I -m pip install -qq --disable-pip-version-check "$@") >&2 </dev/null
}

install_extra() {
    local target=".[$1]" status=0
    echo "Installing toolcrib ($1), once..." >&2
    touch "$venv/unfinished"
    "$python" -I -c 'import pip' 2>/dev/null || "$python" -I -m ensurepip >&2 </dev/null
    pip_install --editable "$target" --constraint constraints.txt || status=$?
    if [ "$status" = 1 ]; then
        echo "The tested versions could not be installed; trying the newest that fit." >&2
        status=0
        pip_install --editable "$target" || status=$?
    fi
    [ "$status" -le 1 ] || fail "The install was cut short. Run this again."
    echo "$root" >"$venv/made-for"
    rm "$venv/unfinished"
    [ "$status" = 0 ] || fail "The install failed. Check the network and pip's message above, then run this again."
    echo "$state" >"$venv/stamp-$1"
}

# The lock is a link that names its holder, so one left by a dead process can be taken over.
lock() {
    local holder waited=
    { mkdir -p "$venv" && [ -w "$venv" ]; } || fail "$venv cannot be written."
    until ln -s "$$" "$venv/lock" 2>/dev/null; do
        if ! holder="$(readlink "$venv/lock")"; then
            ln -s "$$" "$venv/lock" && break
            [ -L "$venv/lock" ] || fail "$venv/lock cannot be made."
        elif [ "$holder" != "$$" ] && kill -0 "$holder" 2>/dev/null; then
            [ -n "$waited" ] || echo "Waiting for process $holder to finish installing..." >&2
            waited=yes
            sleep 0.5
        else
            rm -f "$venv/lock"
        fi
    done
    trap 'rm -f "$venv/lock"' EXIT
    trap 'exit 130' INT
}

# Only what decides an editable install: a new sub-package or a tool's setting needs none.
install_inputs() {
    awk '/^\[/ { wanted = /^\[(build-system|project|tool\.setuptools\.package-dir)/ } wanted' "$root/pyproject.toml"
    cat "$root/constraints.txt"
}

prepare() {
    local extra
    state="$(install_inputs | grep -v '^ *#' | cksum)"
    for extra in "$@"; do
        has_extra "$extra" && continue
        lock
        { is_sound && is_recent "$python"; } || make_venv
        has_extra "$extra" || install_extra "$extra"
        rm -f "$venv/lock"
        trap - EXIT INT
    done
}
