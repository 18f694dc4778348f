"""The crawl folder: crawl.db and the page files. All SQL is in this package."""
