import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from codifference.boards.catalogue import BOARDS
from codifference.cli.model_options import CoreSettings, model_options
from codifference.cli.options import (
    EXISTING_FILE,
    EXISTING_PATH,
    OUTPUT_FOLDER,
    core_options,
    deciding_options,
    json_option,
    print_written,
)
from codifference.cli.runs import Results, result_options
from codifference.rtl.uart.protocol import DEFAULT_BAUD

_board = click.argument("board", type=click.Choice(list(BOARDS), case_sensitive=False))
_baud = click.option(
    "--baud",
    type=click.IntRange(300, 12_000_000),
    metavar="N",
    default=DEFAULT_BAUD,
    help=f"The UART's rate, which is fixed when the board is built.  [default: {DEFAULT_BAUD}]",
)
_port = click.option("--port", required=True, help="The board's UART: /dev/ttyUSB1 or COM4, say.")


@click.group("board")
def command() -> None:
    """Put a core on an FPGA board, and send it pictures over the UART.

    \b
    Examples:
      codifference board build icebreaker -o build
      codifference board program icebreaker build
      codifference board run photo.png --port /dev/ttyUSB1 -o cells.npz
    """


@command.command()
@_board
@click.option("-o", "--output", type=OUTPUT_FOLDER, default="build", show_default=True)
@_baud
@click.option("--seed", type=click.IntRange(0, 2**31 - 9), default=1, help="For the placer.")
@json_option
@core_options
@model_options
def build(
    board: str, output: Path, baud: int, seed: int, as_json: bool, settings: CoreSettings
) -> None:
    """Make a bitstream of a core behind a UART bridge.

    The default core is the board's own: region on the iCEBreaker, video on the ULX3S (`ulx3s` is
    the 85F), and 640x480 video on the Tang Nano 9K. A design that does not fit, or misses the
    board's clock, exits with status 1.

    With --input parallel there is no bridge: a sensor's pins go in, the alarm lights an LED, and
    the UART prints events.

    \b
    Examples:
      codifference board build ulx3s-25f --features plate --cell 32x32 -o build
      codifference board build ulx3s --model cracks.npz --input parallel --pixel-format yuyv
    """
    from codifference.boards.bitstream import build_bitstream

    built = build_bitstream(
        board, settings.config(**BOARDS[board].defaults_for(settings.model)), baud=baud, seed=seed
    )
    written = built.save(output)
    if as_json:
        click.echo(json.dumps(built.as_dict()))
        return
    click.echo(built.report.summary(pixel_rate=False))
    click.echo(f"It meets the board's {built.clock_mhz:g} MHz.")
    print_written(written)


@command.command()
@_board
@click.argument("bitstream", type=EXISTING_PATH, default="build")
@click.option("--flash", is_flag=True, help="Write the flash, so that it survives power-off.")
def program(board: str, bitstream: Path, flash: bool) -> None:
    """Load a bitstream with openFPGALoader.

    BITSTREAM is the file, or the folder that `build` wrote. An iCEBreaker can only be programmed
    through its flash.

    \b
    Example:
      codifference board program tang-nano-9k build --flash
    """
    from codifference.boards.bitstream import program_board

    click.echo(program_board(board, bitstream, flash=flash), nl=False)


@command.command()
@click.argument("picture", metavar="IMAGE", type=EXISTING_PATH)
@_port
@_baud
@click.option(
    "--model", type=EXISTING_FILE, help="The model that the board was built from, if any."
)
@deciding_options
@result_options
def run(picture: Path, port: str, baud: int, model: Path | None, **options: Any) -> None:
    """Send pictures, and check what comes back against the golden model.

    IMAGE is a picture, a folder of frames or a multi-frame file. The configuration is read from the
    board. A mismatch exits with status 1.

    \b
    Example:
      codifference board run photo.png --port /dev/ttyUSB1 -o cells.csv
      codifference board run part.png --port /dev/ttyUSB1 --model cracks.npz --draw heat.png
    """
    from codifference.analysis.feeding import fit_core
    from codifference.boards.host import run_on_board
    from codifference.boards.link import open_link
    from codifference.vision.model_files import deciding_model

    deciding = options.pop("threshold"), options.pop("least_cells")
    if not model and deciding != (None, None):
        raise click.UsageError("--threshold and --least-cells need --model")
    results, trained = Results(**options), deciding_model(model, *deciding) if model else None
    with open_link(port, baud) as link:
        built: Any = link.read_config(trained)
        source, _ = fit_core(picture, lambda **_: built, None if model else built.pixel_bits)
        results.report(source, built, partial(run_on_board, link))


@command.command()
@_port
@_baud
def info(port: str, baud: int) -> None:
    """Print the configuration that a board was built with, as --config takes it.

    \b
    Example:
      codifference board info --port /dev/ttyUSB1 > board.toml
    """
    from codifference.boards.link import open_link

    with open_link(port, baud) as link:
        click.echo(link.identify(), nl=False)


@command.command()
@_board
@_baud
@core_options
@model_options
def simulate(board: str, baud: int, settings: CoreSettings) -> None:
    """Stand in for a board: print a serial port for `run`, and serve it until Ctrl-C.

    \b
    Example:
      codifference board simulate icebreaker
    """
    import signal

    from codifference.boards.bitstream import simulated_board

    with simulated_board(
        board, settings.config(**BOARDS[board].defaults_for(settings.model)), baud=baud
    ) as port:
        click.echo(port)
        signal.pause()
