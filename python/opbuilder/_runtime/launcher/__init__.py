"""Goes before each compiler, to make it finish sooner: docs/concepts/speed.md."""
