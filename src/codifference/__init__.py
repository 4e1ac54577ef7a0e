"""Multiplier-less image region descriptors, in software and in hardware.

Describing and searching:

    import codifference as cd

    image = cd.read_image("photo.png")
    cells = cd.describe_cells(image, "16x16")  # .matrices, .regions and .coordinates
    windows = cd.scan(image, window=(16, 16), stride=4)  # (rows, columns, 5, 5)
    likeness = cd.distance(windows, cells.matrices[0, 0])

Training, for any folder of pictures:

    model = cd.train("parts", masks="masks").model
    scores = model.scores(image)  # the chip's own integers
    model.save("cracks.npz")

Hardware, from a `Config`, a model, or the file of either:

    config = cd.Config(core="video", max_frame="1280x720", lanes=2)
    cd.generate(config, "ip", name="cells")
    print(cd.simulate("cracks.npz", image).summary())
    print(cd.synthesise(config, "ecp5-25k").summary())
    assert cd.verify(config).passed

Colour arrays are RGB. OpenCV's are BGR, and nothing in an array says so: pass `frame[..., ::-1]`.
Cells that the right or bottom edge cuts are kept, smaller, except by networks, which score whole
cells only. Bad input raises `InputError`. Names load on first use.
"""

from importlib.util import find_spec

import lazy_loader

__version__ = "0.3.0"

if find_spec(f"{__name__}.golden") is None:
    raise ImportError("this clone has no symbolic links; clone it again, in WSL on Windows")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
