"""One run of a crawl, or of an extraction. Not named `run`, as that would hide the function `crawler.run`."""
