#!/bin/sh
# Usage: watched.sh COMMAND...
# Launches a compiler for one of our own targets. `opbuilder install` learns of it, and mends nothing.

[ ! -f "$_OPBUILDER_SUPERVISOR" ] || exec /bin/sh "$_OPBUILDER_SUPERVISOR" --watch "$@"
exec "$@"
