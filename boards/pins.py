"""A design on a board's pins."""

from typing import Any

from amaranth.build import Attrs, Pins, Resource, Subsignal
from amaranth.hdl import ClockSignal, Const, Elaboratable, Instance, Module, Mux, Signal
from amaranth.lib import io
from amaranth.lib.cdc import FFSynchronizer

from codifference.boards.catalogue import Board
from codifference.boards.pll import multiplied_clock
from codifference.rtl.export import Design
from codifference.support.errors import InputError


class Top(Elaboratable):
    """Puts a bridge or a watcher on a board's clock, UART, first LED and camera pins.

    The design runs at a `multiple` of the board's clock. A sensor gets the board's own.
    """

    def __init__(self, design: Design, board: Board, multiple: int = 1) -> None:
        self._design, self._board, self._multiple = design, board, multiple

    def elaborate(self, platform: Any) -> Module:
        uart, ports = platform.request("uart", dir="-"), self._design.ports
        camera = self._camera(platform) if any(port.name == "pclk" for port in ports) else None
        m = Module()
        reference, locked = ClockSignal(), Const(1)
        if self._multiple > 1:
            reference, locked = multiplied_clock(m, platform, self._multiple)
            m.submodules.lock = FFSynchronizer(locked, locked := Signal())
        led = platform.request("led", dir="-")
        pads = {"rx": uart.rx, "tx": uart.tx, "replying": led, "lamp": led}
        if camera is not None:
            m.submodules.xclk = xclk = io.Buffer("o", camera.xclk)
            m.d.comb += xclk.o.eq(reference)
            pads |= {
                name: getattr(camera, name) for name in ("pclk", "vsync", "href", "pixel_data")
            }
        # Not every platform's clock comes with a reset.
        age = Signal(4)
        m.d.sync += age.eq(Mux(locked, age + ~age[-1], 0))
        connections = [("i", "aclk", ClockSignal()), ("i", "aresetn", age[-1])]
        for name, direction, _ in ports:
            if name in pads:
                m.submodules[name] = buffer = io.Buffer(direction[0], pads[name])
                connections.append((direction[0], name, getattr(buffer, direction[0])))
        m.submodules.core = Instance(self._design.name, *connections)
        if ("esp32", 0) in platform.resources:
            # A ULX3S's ESP32 takes a low GPIO0 for a button press, and may reload the FPGA. It is
            # on L2 up to v3.0, and on F1, the enable of those, from v3.1. Unused pins are pulled
            # down; as inputs these are pulled up, which fights no other driver on any version.
            esp32 = platform.request("esp32", dir="-")
            m.submodules += [
                io.Buffer("i", io.SingleEndedPort(pin.io)) for pin in (esp32.gpio0, esp32.en)
            ]
        return m

    def _camera(self, platform: Any) -> Any:
        pins, bits = self._board.camera, self._design.port("pixel_data").width
        if not pins:
            raise InputError(f"{self._board.name} has no camera pins; icebreaker and ulx3s have")
        if bits > len(pins.data):
            raise InputError(
                f"{self._board.name} has {len(pins.data)} pins for pixels, and this pixel_format "
                f"takes {bits}"
            )
        inputs = {"pclk": pins.pclk, "vsync": pins.vsync, "href": pins.href}
        inputs["pixel_data"] = " ".join(pins.data[:bits])
        signals = [Subsignal(name, Pins(names, dir="i")) for name, names in inputs.items()]
        signals.append(Subsignal("xclk", Pins(pins.xclk, dir="o")))
        platform.add_resources([Resource("camera", 0, *signals, Attrs(**pins.attributes))])
        return platform.request("camera", dir="-")
