"""Crawl folders as tools for a coding agent, over the Model Context Protocol. It only reads, and asks no site."""
