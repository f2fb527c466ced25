#!/bin/sh
# Continues a thread at $URL with $KEY. If $WORKSPACES is true, it also stores a file.
# Each call has its own connection, so it may reach any replica.
set -eu

# call METHOD PATH [BODY]
call() {
    reply=$(curl --silent --show-error --fail-with-body --max-time 30 --request "$1" \
        --header "Authorization: Bearer $KEY" ${3+--data-binary "$3"} "$URL$2") ||
        fail "$1 $2 failed"
}

fail() {
    echo "$1: $reply" >&2
    exit 1
}

field() {
    printf '%s\n' "$reply" | sed -n "s/.*\"$1\":\"\([^\"]*\)\".*/\1/p"
}

# A network policy can take a moment to admit a new pod.
curl --silent --show-error --fail --max-time 5 --retry 20 --retry-delay 2 --retry-all-errors \
    --output /dev/null "$URL/readyz"

call POST /v1/threads '{"title":"helm test","ttl":"5m"}'
thread=/v1/threads/$(field continuation_id)
call POST "$thread/turns" '{"role":"user","content":"Are you there?"}'
call POST "$thread/turns" '{"role":"assistant","content":"Still here.","expected_seq":1}'
call GET "$thread/history"
case $reply in
    *'Are you there?'*'Still here.'*) ;;
    *) fail "The history lacks a turn" ;;
esac
call DELETE "$thread"
echo "Continued a thread."

if [ "$WORKSPACES" = true ]; then
    call POST /v1/sessions '{"ttl":"5m"}'
    session=/v1/sessions/$(field session_id)
    call PUT "$session/artifacts/test.txt" "$thread"
    call GET "$session/artifacts/test.txt"
    [ "$reply" = "$thread" ] || fail "The file came back changed"
    call POST "$session/close" '{}'
    echo "Stored a file."
fi
