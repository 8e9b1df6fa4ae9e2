"""The whole validation study of a pathology model, from one protocol file."""
