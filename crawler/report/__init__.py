"""Explaining a crawl folder: one URL's story, broken links, and the HTML report. Nothing here knows the engine."""
