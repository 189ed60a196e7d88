# Applied to every run. A job's settings are one of its inputs, so an upgrade that rewords a rule or
# renews a conda lock is no reason to train again.
rerun-triggers: [mtime, input, params]
