"""The commands: arguments in, text out. Each imports its work lazily, so that `--help` is quick."""
