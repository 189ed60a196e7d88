"""Each figure's function gives the figure and its caption."""
