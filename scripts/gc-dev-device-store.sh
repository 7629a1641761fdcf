#!/bin/sh
# Drops the bindings of deleted folders from a development store, whatever their age.
set -eu
usage="Usage: $(basename -- "$0") [--dry-run]
Sweeps \$OUTL_DEVICE_DIR, else this checkout's .dev-device-store, after a backup."

for argument in "$@"; do
    case $argument in
    --dry-run) ;;
    -h | --help) printf '%s\n' "$usage" && exit 0 ;;
    *) printf 'Unknown argument: %s\n%s\n' "$argument" "$usage" >&2 && exit 2 ;;
    esac
done

top=$(CDPATH='' cd -- "$(dirname -- "$0")/.." && pwd -P)
export OUTL_DEVICE_DIR="${OUTL_DEVICE_DIR:-$top/.dev-device-store}"
"$top/scripts/setup"
exec "$top/.venv/bin/python" -P -m outl_fs.cli.sweep "$@"
