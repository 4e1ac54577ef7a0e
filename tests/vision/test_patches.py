import numpy as np
import pytest

from codifference import InputError
from codifference.support.images import write_image
from codifference.support.sizes import Size
from codifference.vision.methods import training_data
from codifference.vision.patches.stacks import read_classes, read_patches

STACK = np.random.default_rng(0).integers(0, 256, (3, 4, 5), np.uint8)


def classes_in(paths):
    return read_classes(training_data(paths, method="theta").several_classes())


def write_class(folder, patches):
    for index, patch in enumerate(patches):
        write_image(folder / f"{index}.png", patch)


def test_folders_and_stacks_give_the_same_classes(tmp_path):
    write_class(tmp_path / "œil droit", STACK)
    np.save(tmp_path / "stack.npy", np.asfortranarray(STACK))
    (tmp_path / ".thumbnails").mkdir()
    (tmp_path / "notes.txt").write_text("not a class")
    for paths in ([tmp_path], [tmp_path / "stack.npy", tmp_path / "œil droit"]):
        classes = classes_in(paths)
        assert list(classes) == ["stack", "œil droit"]
        assert all(np.array_equal(stack, STACK) for stack in classes.values())


def test_depths_and_colour_mix_on_one_scale(tmp_path):
    deep = STACK * np.uint16(257)
    write_class(tmp_path, [STACK[0], deep[1], np.stack([STACK[2]] * 3, axis=2)])
    assert np.array_equal(read_patches([tmp_path]), deep)


def test_a_model_settles_what_a_two_dimensional_file_is(tmp_path):
    np.save(tmp_path / "a.npy", STACK[0])
    np.save(tmp_path / "b.npy", STACK[1:].reshape(2, 20))
    assert np.array_equal(read_patches([tmp_path], Size(5, 4)), STACK)
    with pytest.raises(InputError, match="one patch or many"):
        read_patches([tmp_path])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: None, "at least two classes"),
        (lambda path: (path / "b").mkdir(), "b holds no pictures"),
        (lambda path: np.save(path / "b.npy", STACK[:0]), "b.npy: there are no patches"),
        (lambda path: write_class(path / "b", STACK[:, 1:]), "0.png is 5x4 and .*0.png is 5x3"),
        (lambda path: np.save(path / "a.npy", STACK), "two classes are named 'a'"),
        (lambda path: np.save(path / "b.npy", np.arange(9)), r"must be \(n, height, width\)"),
        (lambda path: np.save(path / "b.npy", np.array([{}])), "not a whole .npy file"),
        (lambda path: (path / "b.npy").touch(), "not a whole .npy file"),
    ],
)
def test_bad_classes_name_their_cause(tmp_path, make, message):
    write_class(tmp_path / "a", STACK)
    make(tmp_path)
    with pytest.raises(InputError, match=message):
        classes_in([tmp_path])
