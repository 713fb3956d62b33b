#!/bin/sh
# Usage: add_architectures.sh [--if-device-link] PAIR+... strict|lenient|guess SETTING OLDEST COMMAND...
# Launches the CUDA compiler so that its code runs on each chosen architecture, whichever ones the
# project has fixed. The compiler is asked what it would make, so no spelling of them escapes.
#
# A PAIR is like 90/sm_90, SETTING is what chose them, and OLDEST is the first that the toolkit has.
# Where the source does not compile for them, `strict` fails and the others warn. `guess` also adds
# none before the project's own oldest. Exit status 3 says that it compiles for those alone.

if [ "$1" = --if-device-link ]; then
  shift
  case " $* " in
    *" -dlink "*) ;;
    *) shift 4 && exec "$@" ;;
  esac
fi
pairs=$(printf '%s\n' "$1" | tr + ' ') mode=$2 setting=$3 oldest=$4
shift 4

# Tells `opbuilder run`, if that is what started the build.
note() {
  [ -n "$_OPBUILDER_RUN_LOG" ] && printf 'note %s\n' "$*" 2>/dev/null >>"$_OPBUILDER_RUN_LOG"
}

warn() {
  note "warning: $*" || printf 'OpBuilder: warning: %s\n' "$*" >&2
}

number_of() {
  number=${1#*_}
  number=${number%%[!0-9]*}
}

# Sets $codes to what the command would make, as in "compute_80 sm_80".
ask() {
  for word do
    shift
    case $word in
      ccache | sccache | */ccache | */sccache) ;;
      *) set -- "$@" "$word" ;;
    esac
  done
  plan=$("$@" --dryrun 2>&1 </dev/null) || return
  # As nvcc and Clang name them to fatbinary, to nvlink, and to Clang's own packager.
  codes=$(
    printf '%s\n' "$plan" |
      grep -oE -e '--image3=kind=[a-z]+,sm=[0-9]+[af]?' -e ',arch=sm_[0-9]+[af]?,kind=cuda' \
        -e '(--image=profile| --arch)=(sm|compute|lto)_[0-9]+[af]?' |
      sed -e 's/elf,sm=/sm_/; s/ptx,sm=/compute_/; s/nvvm,sm=/lto_/; s/,kind=cuda//; s/.*=//' |
      sort -u
  )
}

# Whether the code $1 runs on the GPU $2. tests/rules holds this to CMake's rule.
runs_on() {
  number_of "$1"
  [ "$number" -le "$2" ] || return
  case $1/$2 in
    # Machine code does not carry over to or from a Tegra.
    *a/* | sm_*/53 | sm_*/62 | sm_*/72 | sm_*/87 | sm_87/* | sm_*/101) [ "$number" = "$2" ] ;;
    sm_* | *f/*) [ $((number / 10)) = $(($2 / 10)) ] ;;
  esac
}

# Whether one of $codes does the work of the chosen code $1. PTX does not do for machine code,
# since it needs a driver as new as the toolkit.
is_served() {
  number_of "$1"
  gpu=$number
  for code in $codes; do
    case $code/$1 in
      "$1/$1") ;;
      */*a | *a/*f) continue ;;
      # The device link makes machine code of it, unless it may be taking the other code.
      lto_*) case $codes in *sm_*) continue ;; esac ;;
      sm_*/sm_* | compute_*/compute_*) ;;
      # A source that is written for one chip or family has no portable PTX to give.
      *[af]/compute_*[0-9]) ;;
      *) continue ;;
    esac
    runs_on "$code" "$gpu" && return
  done
  return 1
}

# Whether the project builds for the code $1 or an older one, with no feature of a single chip.
is_within_reach() {
  for code in $own; do
    number_of "$1"
    case $code in *[0-9]) [ "${code#*_}" -gt "$number" ] || return 0 ;; esac
  done
  return 1
}

add_missing() {
  for pair in $pairs; do
    chosen=${pair#*/}
    case "$added $skipped " in *" $chosen "*) continue ;; esac
    if is_served "$chosen"; then
      continue
    elif [ "$mode" = guess ] && ! is_within_reach "$chosen"; then
      skipped="$skipped $chosen"
    else
      added="$added $chosen" flags="$flags -gencode=arch=compute_${pair%/*},code=$chosen"
    fi
  done
}

option=
for word do
  shift
  [ -z "$option" ] || word=$option=$word
  option=
  case $word in
    # This source has architectures of its own.
    -D_OPBUILDER_OWN_GPUS) pairs= ;;
    -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code)
      option=$word
      continue
      ;;
    -gencode=*_[0-9]* | --generate-code=*_[0-9]* | -arch=*_[0-9]* | --gpu-architecture=*_[0-9]* | \
      -code=*_[0-9]* | --gpu-code=*_[0-9]*)
      number_of "$word"
      if [ -n "$number" ] && [ "$number" -lt "$oldest" ]; then
        note "left out sm_$number, which this toolkit no longer knows"
        continue
      fi
      ;;
  esac
  set -- "$@" "$word"
done

if ! ask "$@"; then
  "$@" || exit
  printf '%s\n' "$plan" "OpBuilder: the compiler did not say which GPUs that code is for." \
    "Fix: build without the launcher or the wrapper that fails on --dryrun" >&2
  exit 1
fi
own=$codes added= skipped= flags=
[ -z "$own" ] || add_missing
# The first flag takes the place of the compiler's default, which may have served one.
# shellcheck disable=SC2086
[ -z "$added" ] || { ask "$@" $flags && add_missing; }
[ -z "$skipped" ] || warn "the project's own architectures leave out$skipped. To insist, set $setting"
[ -n "$added" ] || exec "$@"

# shellcheck disable=SC2086
if "$@" $flags; then
  note "added$added to the project's own architectures"
  exit 0
elif [ "$mode" != strict ]; then
  "$@" || exit
  warn "a source does not compile with$added added, and has the project's own architectures alone"
  exit 0
fi

# Elsewhere, or make would take the output for a good one.
scratch=$(mktemp -d) || exit
status=1
if "$@" -o "$scratch/output" >/dev/null 2>&1; then
  own=$(printf '%s\n' "$own" | sed -E 's/.*_([0-9]+)([0-9])/\1.\2/' | sort -u | paste -sd ';' -)
  printf '%s\n' \
    "OpBuilder: this source compiles for the project's own architectures ($own), but not with the chosen$added." \
    "If its kernels are never run there, OPBUILDER_SKIP_ARCH_CHECK=1 builds it for its own alone." \
    "Fix: set $setting to '$own'" >&2
  status=3
fi
rm -rf "$scratch"
exit $status
