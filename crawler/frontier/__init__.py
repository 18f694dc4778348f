"""What may be fetched next, and what each answer changes."""
