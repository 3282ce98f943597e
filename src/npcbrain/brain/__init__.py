"""The trained artefact: its record, rules, file format and NumPy inference."""
