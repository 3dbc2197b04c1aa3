"""The `widemargin` command."""
