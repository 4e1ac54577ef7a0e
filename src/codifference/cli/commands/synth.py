import json
from pathlib import Path

import click

from codifference.boards.flows.targets import ALL_TARGETS, XILINX, default_tuning
from codifference.cli.clock_option import clock_option, pixel_rate_option
from codifference.cli.model_options import CoreSettings, model_options
from codifference.cli.options import EXISTING_FILE, core_options, json_option


@click.command("synth")
@click.option("--target", type=click.Choice(ALL_TARGETS, case_sensitive=False), required=True)
@clock_option("Fail unless the core reaches this clock rate.")
@clock_option("The same for the sensor's clock.  [default: --clock]", name="--pixel-clock")
@pixel_rate_option
@click.option("--seed", type=click.IntRange(0, 2**31 - 9), default=1, help="For the placer.")
@click.option("--dsp/--no-dsp", default=True, help="Whether `*` may use DSP blocks.")
@click.option("--liberty", type=EXISTING_FILE, help="Cells for asic.  [default: OSU 0.18 µm]")
@json_option
@core_options
@model_options
def command(
    target: str,
    clock: float | None,
    pixel_clock: float | None,
    pixel_rate: float | None,
    seed: int,
    dsp: bool,
    liberty: Path | None,
    as_json: bool,
    settings: CoreSettings,
) -> None:
    """Synthesise, place and route a core, and report its size and clock rate.

    xilinx-7 gives cell counts only; asic gives area, and timing before layout. --tuning follows
    the target, and `generate --target` writes this flow as scripts. A core that does not fit, or
    misses --clock, exits with status 1.

    \b
    Examples:
      codifference synth --cell 32x32 --target ice40-hx8k --clock 100
      codifference synth --cell 32x32 --operator covariance --no-dsp --target ecp5-25k --json
      codifference synth --target asic --liberty cells.lib
      codifference synth --model eyes.npz --target ice40-up5k
    """
    from codifference.boards.flows.synthesis import synthesise
    from codifference.hardware import at_pixel_rate

    if (clock or pixel_clock) and target == XILINX:
        raise click.UsageError(f"--clock cannot be checked on {XILINX}, which is not placed")
    config = at_pixel_rate(settings.config(tuning=default_tuning(target)), pixel_rate, clock)
    if pixel_clock and getattr(config, "input", None) != "parallel":
        raise click.UsageError("--pixel-clock needs --input parallel")
    report = synthesise(config, target, seed=seed, dsp=dsp, liberty=liberty)
    click.echo(json.dumps(report.as_dict()) if as_json else report.summary())
    if clock or pixel_clock:
        report.check(clock, pixel_clock)
