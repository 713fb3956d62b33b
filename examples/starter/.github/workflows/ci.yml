# OpBuilder is not on PyPI yet. Until it is, write its git address after its name, here and in
# pyproject.toml, as in 'opbuilder[publish] @ git+URL'.
name: CI

on:
  push:
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: uv venv
      - run: uv pip install --torch-backend=cpu torch
      - run: uv pip install '.[test]'
      - run: .venv/bin/pytest

  wheel:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
      - run: >-
          uvx --from 'opbuilder[publish]' opbuilder wheel . --provision
          --torch 2.10.0 --torch 2.11.0 -w dist
      - run: uvx twine check --strict dist/*
      - uses: actions/upload-artifact@v4
        with:
          name: wheel
          path: dist
