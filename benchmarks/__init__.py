"""Runs crawler and its peers side by side on loopback sites. See README.md in this folder."""
