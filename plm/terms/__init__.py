"""From a frame's variables to blocks of columns, rich enough to stand in for every candidate."""
