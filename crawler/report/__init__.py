"""Explaining a site: one URL's story, broken links, the audit and the HTML report. Nothing here knows the engine."""
