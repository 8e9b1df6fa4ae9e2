"""What each command does. `cli` only parses arguments, so that `--help` imports none of this."""
