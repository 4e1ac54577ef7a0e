"""What a processor needs beside a core: a C driver, a LiteX wrapper, and pages of the datasheet."""

from codifference.sim.driver.files import camera_sections, driver_files

__all__ = ["camera_sections", "driver_files"]
