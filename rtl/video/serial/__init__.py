"""Line order for a camera that is slower than the clock: totals pass one by one."""
