#!/usr/bin/env bash
# Programs that some tests drive: a real MT engine and a browser. Without them, those tests skip.
set -uo pipefail

missing=()
[[ -e /usr/share/apertium/modes/eng-spa.mode ]] || missing+=(apertium apertium-eng-spa)
command -v chromium >/dev/null || missing+=(chromium)
((${#missing[@]})) || exit 0

if ((EUID == 0)) && command -v apt-get >/dev/null; then
    echo "Installing ${missing[*]} for the tests."
    export DEBIAN_FRONTEND=noninteractive
    apt-get update -qq && apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null && exit 0
fi
echo "Some tests will be skipped. To run them: sudo apt-get install ${missing[*]}"
