# shellcheck shell=bash
# The suites. Each is a function suite_NAME, run under -e in a shell of its own, from the root.

# shellcheck disable=SC2034 # scripts/test reads them.
{
    DEFAULT_SUITES=(fmt clippy rust)
    EXTRA_SUITES=(s3 sentinel cluster disk redis8 valkey minimal doc shellcheck lua ruff mypy biome audit)
    EXTRA_SUITES+=(python typescript conformance inspector openapi openai providers examples repos)
    EXTRA_SUITES+=(tsc python_package typescript_package backends guides console helm compose monitoring)
    # Each compiles everything again.
    NAMED_SUITES=(outside package fuzz node docker)
}

# Many tests wait for a deadline, and leave a core idle.
THREADS=${RUST_TEST_THREADS:-$(($(getconf _NPROCESSORS_ONLN) + 2))}

suite_fmt() {
    need_component fmt rustfmt
    cargo fmt --check
    rustfmt --check --edition 2024 fuzz/import.rs
}

suite_clippy() {
    need_component clippy clippy
    cargo clippy --locked --all-targets -- -D warnings
}

suite_rust() {
    need_cargo
    need_redis
    need curl
    need git
    cargo test --locked -- --test-threads "$THREADS"
}

# The next four are marked as ignored, so the suite above names their tests as not run. Most of
# those spend most of their time waiting for servers to start, or to find each other.
suite_s3() {
    need_seaweedfs
    run_integration --ignored --test-threads 6 --skip ::on_sentinel --skip ::on_cluster --skip disk::
}

suite_sentinel() {
    run_integration --ignored --test-threads 4 ::on_sentinel
}

suite_cluster() {
    run_integration --ignored --test-threads 6 ::on_cluster
}

suite_disk() {
    need unshare util-linux
    run_integration --ignored disk::
}

suite_redis8() {
    need_server redis8 "$CONDA_REDIS8" redis-server
    run_on_that_server
}

suite_valkey() {
    need_server valkey "$CONDA_VALKEY" valkey-server
    run_on_that_server
}

# Without the tests to which the kind of server makes no difference.
run_on_that_server() {
    run_integration --test-threads 4 --skip embedded --skip history:: --skip access:: \
        --skip mcp:: --skip http:: --skip transfer::commands --skip operating::limits \
        --skip search::hybrid --skip search::local --skip editors:: --skip importers:: --skip looking:: \
        --skip manual:: --skip versions::making --skip versions::contracts \
        --skip disk:: --skip unknown_errors::a_write --skip layout:: --skip recovery::ownership \
        --skip repo::baseline --skip repo::languages --skip repo::files --skip operating::traces \
        --skip workspace::faults
}

run_integration() {
    need_cargo
    need_redis
    need curl
    need git
    cargo test --locked --test it -- "$@"
}

# The library alone, and with each feature that docs/library.md offers. Then the tests' least features.
suite_minimal() {
    need_component clippy clippy
    local feature
    for feature in '' tls s3 gcs azure embedded search semantic; do
        cargo clippy --locked --lib --no-default-features --features "$feature" -- -D warnings
    done
    cargo clippy --locked --test it --no-default-features --features cli,embedded,s3,tls -- -D warnings
    local crates
    crates=$(cargo tree --locked --no-default-features --edges normal,build --prefix none)
    if grep -E '^(libsqlite3-sys|mlua|frostem|ndarray|tree-sitter|clap)' <<<"$crates"; then
        fail "the library alone depends on those."
    fi
}

# A crate elsewhere, with the manifest of docs/library.md, that takes the last commit by its git URL.
suite_outside() {
    need_cargo
    need git
    local crate
    crate=$(mktemp -d)
    # shellcheck disable=SC2064 # The variable is gone by then.
    trap "rm -rf '$crate'" EXIT
    {
        printf '[package]\nname = "outside"\nedition = "2024"\n\n'
        # shellcheck disable=SC2016 # Those are Markdown's backticks.
        sed -n '/^```toml$/,/^```$/{/```/d;p}' docs/library.md | sed "s|THREADKEEP_GIT_URL|file://$PWD|"
    } >"$crate/Cargo.toml"
    mkdir -p "$crate/src/bin"
    cp examples/cart*.rs "$crate/src/bin"
    cargo build --manifest-path "$crate/Cargo.toml" --target-dir "$crate/target"
    need_redis
    need_python_tools
    THREADKEEP_BIN=none THREADKEEP_EXAMPLES=$crate/target/debug \
        pytest tests/clients/test_examples.py -k follows
}

# The binary as users get it: from the crate that `cargo package` makes, and from the git URL.
suite_package() {
    need_cargo
    need git
    need curl
    need_python_tools
    local work
    work=$(mktemp -d)
    # shellcheck disable=SC2064 # The variable is gone by then.
    trap "rm -rf '$work'" EXIT
    local checkout=$PWD
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}
    cargo package --locked --no-verify --target-dir "$work"
    cd "$work" || exit
    tar -xzf package/threadkeep-*.crate
    cargo install --locked --root from-crate --path threadkeep-*
    cargo install --locked --root from-git --git "file://$checkout" threadkeep
    rm -rf threadkeep-*
    local source
    for source in crate git; do
        THREADKEEP_BIN=$work/from-$source/bin/threadkeep pytest "$checkout/tests/clients/test_installed.py"
    done
}

# The importers under libFuzzer for FUZZ_SECONDS, from their fixtures. These are the flags of
# cargo-fuzz, without the sanitizer that needs a nightly compiler.
suite_fuzz() {
    need_cargo
    local host flags=-Cpasses=sancov-module option
    host=$(rustc -vV | sed -n 's/^host: //p')
    for option in level=4 inline-8bit-counters pc-table trace-compares; do
        flags+=" -Cllvm-args=-sanitizer-coverage-$option"
    done
    mkdir -p fuzz/corpus
    cp Cargo.lock fuzz
    RUSTFLAGS=$flags cargo run --manifest-path fuzz/Cargo.toml --target "$host" -- \
        -max_total_time="${FUZZ_SECONDS:-120}" -artifact_prefix=fuzz/ fuzz/corpus tests/fixtures/import
}

suite_doc() {
    need_cargo
    RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --lib
}

suite_shellcheck() {
    need git
    need_python_tools
    # Every script names its shell in a shebang or, if it is only sourced, in a directive.
    git grep --untracked -lzE '^(#!.*[/ ](ba)?sh$|# shellcheck shell=)' -- ':!*.md' ':!*.rs' |
        xargs -0 shellcheck --external-sources
}

# Each script as Redis gets it. One need not use all the helpers and names of the parts that it shares.
suite_lua() {
    need luacheck lua-check
    need_python
    rm -rf "$TOOLS/lua" && mkdir -p "$TOOLS/lua"
    python3 scripts/lib/join_lua.py "$TOOLS/lua"
    luacheck --no-color --quiet --codes --std lua51 --read-globals redis struct KEYS ARGV SHARED \
        --ignore 211 -- "$TOOLS"/lua/*.lua
}

suite_ruff() {
    need_python_tools
    ruff check
    ruff format --check
}

# The peers' libraries are installed only to be measured, so their types are not followed.
suite_mypy() {
    need_python_tools
    mypy --strict --follow-imports=skip --ignore-missing-imports --cache-dir "$TOOLS/mypy" benches scripts
    MYPYPATH=clients/python/src mypy --strict --cache-dir "$TOOLS/mypy-client" clients/python/{src,examples}
}

suite_tsc() {
    need_typescript_package
    npm run --prefix clients/typescript --silent check
}

# Builds it in its own folder, as its users do.
need_typescript_package() {
    need_node_tools
    (cd clients/typescript && npm install --ignore-scripts --no-audit --no-fund --loglevel=error &&
        npm run --silent build)
}

suite_biome() {
    need_from_conda biome "$CONDA_BIOME"
    biome ci --error-on-warnings
}

# Advisories are left out: their database changes from day to day, and needs the network.
suite_audit() {
    need_cargo
    need_from_conda audit "$CONDA_AUDIT"
    cargo deny --locked --all-features check licenses
    cargo machete
    cargo package --locked --no-verify --allow-dirty --quiet
}

suite_python() {
    run_clients test_python_client.py
    run_clients test_python_auth.py
    run_clients test_installed.py
}

suite_typescript() {
    need_node_tools
    run_clients test_typescript_clients.py
}

suite_conformance() {
    need_node_tools
    run_clients test_conformance.py test_tasks.py
}

suite_inspector() {
    need_node_tools
    run_clients test_inspector.py
}

suite_openapi() {
    run_clients test_openapi.py
}

suite_openai() {
    run_clients test_conversations.py
}

suite_providers() {
    need_node_tools
    run_clients test_provider_types.py
    run_clients test_frameworks.py
}

suite_repos() {
    need_seaweedfs
    need curl
    run_clients test_repositories.py
}

suite_console() {
    need chromium
    run_clients test_console.py test_console_finding.py test_console_live.py
    run_clients test_event_source.py
}

suite_python_package() {
    run_clients test_python_package.py test_python_mcp.py
}

suite_typescript_package() {
    need_typescript_package
    run_clients test_typescript_package.py
}

# Servers that are made with either package, as several processes.
suite_backends() {
    need chromium
    need_typescript_package
    run_clients test_backends.py test_web_chat.py
}

suite_guides() {
    need chromium
    need_typescript_package
    run_clients test_guides.py
}

suite_examples() {
    run_clients test_examples.py
}

run_clients() {
    need git
    need_redis
    need_python_tools
    need_binary
    pytest "${@/#/tests/clients/}"
}

suite_helm() {
    need_from_conda kubernetes "$CONDA_KUBERNETES"
    need openssl
    need_stores
    run_deploy test_chart.py test_releases.py test_pods.py
}

suite_compose() {
    need_from_conda compose "$CONDA_COMPOSE"
    # Debian puts it where only root looks.
    PATH=$PATH:/usr/sbin
    need haproxy
    need wget
    need_stores
    run_deploy test_compose.py
}

suite_node() {
    need_from_conda kubernetes "$CONDA_KUBERNETES"
    need_from_conda coredns "$CONDA_COREDNS"
    need openssl
    need git
    need_version_1
    run_in_guest test_node.py
}

suite_docker() {
    need_from_conda compose "$CONDA_COMPOSE"
    run_in_guest test_docker.py
}

run_in_guest() {
    need_stores
    need_guest
    need_deploy_python
    if [[ -z ${THREADKEEP_BIN:-} ]]; then
        need_cargo
        # A debug build is too slow for emulation.
        cargo build --locked --release
        export THREADKEEP_BIN=${CARGO_TARGET_DIR:-target}/release/threadkeep
    fi
    pytest --capture=no --exitfirst "tests/deploy/$1"
}

suite_monitoring() {
    need_prometheus
    run_deploy test_monitoring.py
}

# The versions that the chart and the compose file name.
need_stores() {
    need_from_conda redis8 "$CONDA_REDIS8"
    need_seaweedfs
    need curl
}

run_deploy() {
    need_deploy_python
    need_binary
    pytest "${@/#/tests/deploy/}"
}

need_binary() {
    if [[ -z ${THREADKEEP_BIN:-} ]]; then
        need_cargo
        # `cargo build` would compile it again, since the dev-dependencies turn on more features.
        THREADKEEP_BIN=$(cargo test --locked --no-run --message-format=json-render-diagnostics |
            sed -n 's|.*"executable":"\([^"]*/threadkeep\)".*|\1|p')
    fi
    [[ -x $THREADKEEP_BIN ]] || fail "there is no binary to test at \"$THREADKEEP_BIN\"."
    export THREADKEEP_BIN
}
