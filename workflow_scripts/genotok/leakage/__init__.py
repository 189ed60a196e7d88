"""Finding copies, for the splits and for the audit."""
