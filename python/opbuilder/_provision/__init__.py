"""opbuilder provision: a toolkit or a compiler from conda-forge, in the cache."""
