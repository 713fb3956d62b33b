#!/bin/sh
# Usage: nvcc.sh THREADS_FILE [-allow-unsupported-compiler] COMMAND...
# Launches nvcc with the host compiler and the threads that were chosen at configure time.
# A -ccbin in these variables would beat ours (append) or draw a warning (prepend).

without_ccbin() {
  printf '%s\n' "$1" | sed -E "s/(^| )(-ccbin|--compiler-bindir)(=| +)(\"[^\"]*\"|'[^']*'|[^ ]+)//g"
}

case "$NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS" in
  *-ccbin* | *--compiler-bindir*)
    NVCC_PREPEND_FLAGS=$(without_ccbin "$NVCC_PREPEND_FLAGS")
    NVCC_APPEND_FLAGS=$(without_ccbin "$NVCC_APPEND_FLAGS")
    export NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS
    ;;
esac

threads=1
[ -f "$1" ] && read -r threads <"$1"
shift
case " $* $NVCC_PREPEND_FLAGS $NVCC_APPEND_FLAGS" in
  *" --threads"* | *" -t"[0-9\ =]*) ;;
  *) [ "$threads" -gt 1 ] && export NVCC_APPEND_FLAGS="$NVCC_APPEND_FLAGS --threads=$threads" ;;
esac

if [ "$1" = -allow-unsupported-compiler ]; then
  export NVCC_APPEND_FLAGS="$NVCC_APPEND_FLAGS $1"
  shift
fi

# When one of its steps is killed, only nvcc's messages show it.
{ errors=$("$@" 2>&1 >&3); } 3>&1
status=$?
[ -z "$errors" ] || printf '%s\n' "$errors" >&2
if [ $status != 0 ]; then
  if [ $status = 137 ] || printf '%s\n' "$errors" | grep -Eq '^Killed$|Killed signal|signal 9'; then
    echo "OpBuilder: nvcc was killed, which usually means that memory ran out." >&2
    echo "Fix: build one file at a time, with cmake --build -j1, or MAX_JOBS=1 for pip and JIT" >&2
  fi
fi
exit $status
