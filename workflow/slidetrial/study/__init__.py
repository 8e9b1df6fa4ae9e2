"""The protocol, and the readers of the tables that it names."""
