#!/bin/sh
# Usage: under_run.sh COMMAND...
# Launches a tool of a CMake project that `opbuilder run` configured, and that may outlive it.

launcher=${_OPBUILDER_RUN_CHOICES%/*}/launcher.sh
[ -z "$_OPBUILDER_RUN_CHOICES" ] || [ ! -f "$launcher" ] || exec /bin/sh "$launcher" "$@"
exec "$@"
