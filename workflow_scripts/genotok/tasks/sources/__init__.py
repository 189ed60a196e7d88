"""One file a source of tasks, named for its key in the config, with `DECLARATION` and `read`."""
