"""A study folder: append-only records, the files they name, and a catalog built from them."""
