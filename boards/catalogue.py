"""The boards that `board` knows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from codifference.boards.flows.targets import TARGETS, Kit, default_tuning
from codifference.golden.config import Config
from codifference.support.errors import InputError


class CameraPins(NamedTuple):
    """On the board's connectors, as amaranth_boards names them."""

    pclk: str
    vsync: str
    href: str
    xclk: str
    data: tuple[str, ...]
    attributes: dict[str, str]


_PMOD_PINS = (1, 2, 3, 4, 7, 8, 9, 10)
_PMOD_1A, _PMOD_1B = (tuple(f"pmod_{pmod}:{pin}" for pin in _PMOD_PINS) for pmod in (0, 1))
_GP, _GN = (tuple(f"gpio_0:{pin}{side}" for pin in range(8)) for side in "+-")


def _camera(clocks: tuple[str, ...], data: tuple[str, ...], **attributes: str) -> CameraPins:
    """From two rows of 8 pins. Deeper pixels go on in the second half of the first row."""
    pclk, vsync, href, xclk, *rest = clocks
    return CameraPins(pclk, vsync, href, xclk, (*data, *rest), attributes)


@dataclass(frozen=True)
class Board:
    name: str
    platform: str  # in amaranth_boards
    target: str
    loader: str  # openFPGALoader's name for it
    core: str = "video"
    max_frame: str = "1920x1080"
    camera: CameraPins | None = None
    # Behind a camera, its PLL can give the core up to so many clocks for each of the board's.
    clock_multiple: int = 1

    @property
    def kit(self) -> Kit:
        return TARGETS[self.target].family.kit

    @property
    def bitstream(self) -> str:
        return self.name + self.kit.suffix

    @property
    def defaults(self) -> dict[str, Any]:
        """The fields of `Config` that suit the board, for those that the user leaves open."""
        tuning = default_tuning(self.target)
        return {"core": self.core, "max_frame": self.max_frame, "tuning": tuning}

    def defaults_for(self, model: Any) -> dict[str, Any]:
        """The same for a model's core. Spare clocks shrink one that has running means."""
        running = getattr(getattr(model, "config", None), "running", False)
        return self.defaults | ({"clocks_per_pixel": self.clock_multiple} if running else {})

    def config(self, **fields: Any) -> Config:
        defaults = self.defaults
        if fields.get("core", self.core) == "region":
            del defaults["max_frame"]
        return Config.of(**(defaults | fields))


def _ulx3s(name: str, size: int, max_frame: str = "1920x1080") -> Board:
    platform = f"ulx3s.ULX3S_{size}F_Platform"
    camera = _camera(_GP, _GN, IO_TYPE="LVCMOS33")
    return Board(name, platform, f"ecp5-{size}k", "ulx3s", max_frame=max_frame, camera=camera)


BOARDS = {
    board.name: board
    for board in (
        Board(
            "icebreaker",
            "icebreaker.ICEBreakerPlatform",
            "ice40-up5k",
            "ice40_generic",
            core="region",
            max_frame="640x480",
            camera=_camera(_PMOD_1B, _PMOD_1A, IO_STANDARD="SB_LVCMOS"),
            clock_multiple=4,
        ),
        _ulx3s("ulx3s", 85),
        _ulx3s("ulx3s-45f", 45),
        _ulx3s("ulx3s-25f", 25, "1280x720"),
        _ulx3s("ulx3s-12f", 12, "640x480"),
        Board(
            "tang-nano-9k",
            "tang_nano_9k.TangNano9kPlatform",
            "gowin-9k",
            "tangnano9k",
            max_frame="640x480",
        ),
    )
}


def find_board(name: str) -> Board:
    if name not in BOARDS:
        raise InputError(f"board must be one of {', '.join(BOARDS)}, not {name!r}")
    return BOARDS[name]
