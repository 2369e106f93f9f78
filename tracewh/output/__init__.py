"""Results as text, pages and files. Nothing here decides what a result is."""
