"""The fixed limits. docs/limits.md explains each one."""

KB = 1000
MB = 1000 * KB

URL_LENGTH = 8192
REDIRECTS = 20
HEADER_BYTES = 256 * KB
HEADER_COUNT = 1000
CONTENT_CODINGS = 4
EXPANSION = 200  # decompressed bytes for each byte received...
EXPANSION_FROM = 64 * MB  # ...once a body is this large
HTML_BYTES = 32 * MB
HTML_TAGS = 1_500_000
HTML_NESTING = 20_000
HTML_REOPENINGS = 3_000_000  # different formatting tags that are open at once, times the page's tags
DEATHS = 4  # of the process while it reads one document, after which that is given up
CSS_BYTES = 16 * MB
SVG_BYTES = 16 * MB  # a larger one is saved, but not read for links
SCRIPT_BYTES = 16 * MB  # likewise, and for a web app's manifest too
DOCUMENT_BYTES = 200 * MB  # a larger one is saved, but its text is not read
TEXT_FILE_BYTES = 16 * MB  # likewise, for Markdown and plain text
DOCUMENT_SECONDS = 120  # for reading one...
DOCUMENT_MEMORY = 2000 * MB  # ...and the memory that this may take
SITEMAP_BYTES = 53 * MB  # the protocol's 50 MiB
ROBOTS_BYTES = 1 * MB
ROBOTS_REDIRECTS = 5
ROBOTS_SECONDS = 24 * 3600
ERROR_BODY_BYTES = 1 * MB
STREAM_SECONDS = 10  # for audio and video of no declared length
STREAM_BYTES = 200 * MB
RECORDING_SECONDS = 30 * 60  # instead of those two, for what looks like a file
RESUME_BYTES = 64 * KB  # a download that is cut off is kept from this size, and a try that adds so much is free
FETCHED_CERTIFICATES = 4  # for one origin
WAIT_SECONDS = 15 * 60  # the longest Retry-After or Crawl-delay that is waited out
OUTAGE_SECONDS = 60
GROWING_ROUNDS = 100  # of scrolling and clicking on one rendered page...
GROWING_SECONDS = 120  # ...and the time after which no more are begun
