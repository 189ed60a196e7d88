"""Config files, checked and resolved into a study. Nothing here knows of jobs, or imports torch."""
