"""Users' tables, from the file as it was saved to typed columns."""
