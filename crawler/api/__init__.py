"""Every job, as a function. The package `crawler` names the public ones, and the commands call the same code.

The library installs no signal handler, changes no global setting and shows no progress. Each module here is
imported only by the job that needs it, so that a small job starts quickly.
"""
