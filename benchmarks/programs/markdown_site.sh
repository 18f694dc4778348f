# From a site's URL to a Markdown file for each page: `sh markdown_site.sh CRAWLER URL CONCURRENCY`.
set -e
"$1" crawl "$2" -o crawl --no-assets --concurrency "$3"
exec "$1" export crawl --format markdown -o out
