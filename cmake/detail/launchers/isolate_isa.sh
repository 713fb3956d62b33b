#!/bin/sh
# Usage: isolate_isa.sh NM OBJCOPY COMMAND...
# Launches a compile. In an object built for one instruction set, it then renames the inline
# functions and templates. The linker keeps one copy of each name, and would otherwise be free to
# give every caller the AVX-512 std::vector::resize.

nm=$1 objcopy=$2
shift 2
isa='' object='' previous=''
for word; do
  case $word in -DOPBUILDER_ISA=*) isa=${word#*=} ;; esac
  [ "$previous" = -o ] && object=$word
  previous=$word
done
[ -n "$isa" ] || exec "$@"
"$@" || exit

# Weak code, tables that point to it, and the names of their groups. Variables stay shared, and
# so does type information. A name that holds the set's own namespace is unique already.
renames='{ gsub(/ /, "") }
  index($1, length(isa) isa) || $1 ~ /^_ZTI/ { next }
  ($3 == "W" && $4 == "FUNC") || ($3 ~ /^[Vu]$/ && $7 ~ /^\.data\.rel\.ro/) || ($3 == "n" && $1 ~ /^_Z/) {
    print $1, $1 "." isa
  }'
LC_ALL=C "$nm" --defined-only --format=sysv "$object" >"$object.symbols" &&
  awk -F '|' -v isa="$isa" "$renames" "$object.symbols" >"$object.renames" &&
  "$objcopy" --redefine-syms="$object.renames" "$object" "$object.isolated" &&
  mv -f "$object.isolated" "$object"
status=$?
rm -f "$object.symbols" "$object.renames" "$object.isolated"
[ "$status" = 0 ] || rm -f "$object"
exit "$status"
