# shellcheck shell=bash
# Programs that come from the system's package manager.

fail() {
    echo "scripts/test: $*" >&2
    exit 1
}

have() {
    command -v "$1" >/dev/null
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif have sudo; then
        sudo "$@"
    else
        echo "scripts/test: $1 needs root, and there is no sudo." >&2
        return 1
    fi
}

# Takes a package's usual name, and translates it where a system has another.
install_package() {
    local package=$1
    echo "Installing $package."
    if have apt-get; then
        case $package in
            redis) package=redis-server ;;
            python3) package=python3-venv ;;
        esac
        # One unreachable source fails the update, though another may have the package.
        as_root apt-get update -qq || true
        as_root env DEBIAN_FRONTEND=noninteractive \
            apt-get install -qq -y --no-install-recommends "$package"
    elif have dnf; then
        as_root dnf install -y "$package"
    elif have apk; then
        as_root apk add --no-cache "$package"
    elif have pacman; then
        as_root pacman -Sy --needed --noconfirm "${package/python3/python}"
    elif have brew; then
        NONINTERACTIVE=1 brew install "$package"
    else
        echo "scripts/test: found none of apt-get, dnf, apk, pacman and brew." >&2
        return 1
    fi
}

# need PROGRAM [PACKAGE]
need() {
    have "$1" || { install_package "${2:-$1}" && have "$1"; } ||
        fail "could not install ${2:-$1}. Put $1 on PATH, and run this again."
}

need_redis() {
    need redis-server redis
    local version
    version=$(redis-server --version)
    if ! [[ $version =~ v=([0-9]+) ]] || ((BASH_REMATCH[1] < 7)); then
        fail "Redis 7.0 or newer is needed, but $(command -v redis-server) is \"$version\"." \
            "Put a newer redis-server first on PATH."
    fi
}

need_python() {
    # Debian ships Python without the part that makes virtual environments.
    python3 -c 'import ensurepip' 2>/dev/null || install_package python3 ||
        fail "could not install Python. Put python3, with its venv module, on PATH."
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer is needed, but python3 is $(python3 --version)."
}

need_cargo() {
    have cargo || fail "cargo is not on PATH. Install Rust, and run this again."
}

# need_component SUBCOMMAND COMPONENT: rustup's minimal profile has neither rustfmt nor clippy.
need_component() {
    need_cargo
    cargo "$1" --version >/dev/null 2>&1 || { have rustup && rustup component add "$2"; } ||
        fail "could not install $2. Add it to your Rust toolchain, and run this again."
}
