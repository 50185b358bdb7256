"""Other tools' label formats, in and out, and the report."""
