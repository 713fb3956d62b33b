#!/bin/sh
# Usage: clang.sh nvidia|sdk ,ARCHITECTURE_FLAG,... COMMAND...
# Launches Clang with flags that were written for nvcc. Those with no counterpart are left out.
# The architecture flags serve a command that has none.
maker=$1 defaults=$2
shift 2

option= targeted=no
for word do
  shift
  [ -z "$option" ] || word=$option=$word
  option=
  case $word in
    -Xcompiler | --compiler-options | -Xptxas | --ptxas-options | -Xcudafe | -Xfatbin | -Xnvlink | \
      -gencode | --generate-code | -arch | --gpu-architecture | -code | --gpu-code | -ccbin | \
      --compiler-bindir | --threads | -t | --fmad | -fmad | --ftz | -ftz | --prec-div | -prec-div | \
      --prec-sqrt | -prec-sqrt | -maxrregcount | --maxrregcount | --diag-suppress | -diag-suppress | \
      -rdc | --relocatable-device-code | --default-stream | --std | -std | --split-compile)
      option=$word
      continue
      ;;
    -Xcompiler=* | --compiler-options=*)
      set -f
      for part in $(printf '%s\n' "${word#*=}" | tr -d "\"'" | tr , ' '); do
        set -- "$@" "$part"
      done
      set +f
      continue
      ;;
    -gencode=* | --generate-code=* | -arch=* | --gpu-architecture=* | -code=* | --gpu-code=*)
      [ "$maker" = nvidia ] || continue
      case $word in
        -arch=* | --gpu-architecture=*) codes="$word compute_${word#*_}" ;;
        *) codes=$(printf '%s\n' "$word" | sed 's/arch=[^,]*//') ;;
      esac
      for code in $(printf '%s\n' "$codes" | grep -oE '(sm|compute)_[0-9]+[af]?'); do
        targeted=yes
        set -- "$@" "--cuda-gpu-arch=sm_${code#*_}"
        case $code in compute_*) set -- "$@" "--cuda-include-ptx=sm_${code#*_}" ;; esac
      done
      continue
      ;;
    --dryrun) word=-### ;;
    --cuda-gpu-arch=* | --offload-arch=* | --amdgpu-target=*) targeted=yes ;;
    -Xptxas=* | --ptxas-options=* | -maxrregcount=* | --maxrregcount=*)
      [ "$maker" = nvidia ] || continue
      set -- "$@" -Xcuda-ptxas
      case $word in -X* | --ptxas*) word=${word#*=} ;; esac
      ;;
    --use_fast_math | -use_fast_math) set -- "$@" -Xarch_device && word=-ffast-math ;;
    -fmad=false | --fmad=false) word=-ffp-contract=off ;;
    -ftz=true | --ftz=true) word=-fgpu-flush-denormals-to-zero ;;
    -lineinfo | --generate-line-info) word=-gline-tables-only ;;
    --default-stream=per-thread) word=-fgpu-default-stream=per-thread ;;
    --expt-* | -expt-* | --extended-lambda | -extended-lambda | -Xcudafe=* | -Xfatbin=* | -Xnvlink=* | \
      -ccbin=* | --compiler-bindir=* | --threads=* | -t=* | -t[0-9]* | \
      -fmad=* | --fmad=* | -ftz=* | --ftz=* | -prec-* | --prec-* | -diag-suppress=* | \
      --diag-suppress=* | -rdc=* | --relocatable-device-code=* | --default-stream=* | \
      --split-compile=* | -Wno-deprecated-gpu-targets | -allow-unsupported-compiler | \
      --allow-unsupported-compiler | -forward-unknown-* | --forward-unknown-* | -res-usage | \
      --resource-usage | -G | --device-debug)
      continue
      ;;
  esac
  set -- "$@" "$word"
done

if [ $targeted = no ]; then
  # shellcheck disable=SC2046
  set -- "$@" $(printf '%s\n' "$defaults" | tr , ' ')
fi
exec "$@"
