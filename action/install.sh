#!/bin/sh
# Puts the binary of a release archive on the PATH of later steps.
set -eu
folder=$(mktemp -d "$RUNNER_TEMP/tribunal.XXXXXX")
if [ -z "$ARCHIVE" ]; then
    processor=$(uname -m | sed s/arm64/aarch64/)
    system=$(uname -s | tr '[:upper:]' '[:lower:]')
    gh release download "$VERSION" --repo "$SOURCE" --dir "$folder" \
        --pattern "tribunal-*-$processor-*-$system*.tar.gz" --pattern SHA256SUMS || {
        echo "::error::$SOURCE has no release $VERSION for this runner. Name one in the input 'version'."
        exit 1
    }
    (cd "$folder" && shasum --algorithm 256 --check --ignore-missing SHA256SUMS)
    ARCHIVE=$(ls "$folder"/*.tar.gz)
fi
tar -xzf "$ARCHIVE" -C "$folder" --strip-components=1
echo "$folder" >>"$GITHUB_PATH"
