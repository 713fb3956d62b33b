"""The commands that say what is wrong: doctor, explain and torch-index. None imports torch."""
