"""What runs inside someone else's build, under `opbuilder run` and `opbuilder install`.

`supervise` stands before each compiler, and `site/sitecustomize.py` starts `hooks` in each Python.
Both read the `plan`, and report to its log.
"""
