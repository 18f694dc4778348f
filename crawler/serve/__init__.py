"""The saved site at its original paths, so that its own scripts work.

Nothing here makes a request or changes the crawl. A path is only ever looked up in the folder's table, never on disk.
"""
