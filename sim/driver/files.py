"""Fills the templates of the driver, the wrapper and the datasheet's pages on the camera."""

from typing import Any

from codifference.golden.pixel_formats import crop_steps, edges_per_pixel, sensor_bits
from codifference.rtl.camera.sensor_port import UNCLOCKED_GAP_CLOCKS
from codifference.rtl.export import Design
from codifference.support.text import render


def driver_files(core: Any, design: Design, name: str, stamp: str) -> dict[str, str]:
    """The text of each file by its name. A core without registers has none."""
    registers = getattr(core, "registers", None)
    if not registers:
        return {}
    values = {"name": name, "NAME": design.macro_prefix, "stamp": stamp, "registers": registers}
    values["ports"] = {port.name: port for port in design.ports}
    files = {"driver.h": "driver.h.jinja", "litex.py": "litex.py.jinja"}
    if "weight_data" in registers:
        from codifference.golden.network.weights import weight_image

        values["weights"] = weight_image(core.config)
        files["weights.h"] = "weights.h.jinja"
    return {f"{name}_{file}": render(__package__, text, **values) for file, text in files.items()}


def camera_sections(core: Any, name: str = "codifference") -> str:
    """Markdown on the core's pixel format, parallel input, registers and crop, if it has any."""
    if not hasattr(core, "datapath"):
        return ""
    config = getattr(core.config, "video", core.config)
    return render(
        __package__,
        "camera.md.jinja",
        name=name,
        config=config,
        registers=core.registers,
        edges_per_pixel=edges_per_pixel(config),
        sensor_bits=sensor_bits(config),
        steps=crop_steps(config),
        unclocked_gap=UNCLOCKED_GAP_CLOCKS,
    ).strip()
