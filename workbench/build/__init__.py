"""Compile, read what the compiler said, and pack the result."""
