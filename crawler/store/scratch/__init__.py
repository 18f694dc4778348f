"""The temporary tables of checks, audits and Markdown exports."""
