"""From pixels to coordinates in the least logic, for about 14 clocks a pixel or more."""
