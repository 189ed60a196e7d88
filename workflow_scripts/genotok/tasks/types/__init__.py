"""One file for each kind of label, with its `DECLARATION` and its `TaskType` as `TYPE`."""
