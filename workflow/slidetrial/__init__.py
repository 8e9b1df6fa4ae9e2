"""The whole validation study of a pathology model, from one protocol file."""

__version__ = "0.1.0"
