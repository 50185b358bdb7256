"""The `objdisco` command."""
