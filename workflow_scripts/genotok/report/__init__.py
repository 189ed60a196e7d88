"""The page, and the figures and tables of any study."""
