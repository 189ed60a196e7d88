"""Our results beside what each paper prints."""
