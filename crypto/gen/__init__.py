"""Writes the constants and the assembly at build time, from crypto/params/parameters.json."""
