# use_tools NAME: puts a venv with the packages of .ci/NAME.txt first on PATH.
use_tools() {
  local tools="${OPBUILDER_TEST_ENVS:-$HOME/.cache/opbuilder-tests}/$1"
  if ! cmp -s ".ci/$1.txt" "$tools/$1.txt"; then
    echo "Installing the packages of .ci/$1.txt in $tools"
    python3 -m venv --clear "$tools"
    "$tools/bin/pip" install --quiet -r ".ci/$1.txt"
    cp ".ci/$1.txt" "$tools"
  fi
  PATH="$tools/bin:$PATH"
}
