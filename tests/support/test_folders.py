from codifference.support.folders import find_images


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


def relative(files, root):
    return [str(file.relative_to(root)) for file in files]


def test_pictures_come_in_natural_order_without_clutter(tmp_path):
    pictures = ["a/1.jfif", "a/F2.PNG", "a/f10.png", "b.mp4"]
    make(tmp_path, *pictures, "a/._f10.png", "a/notes.txt", "__MACOSX/a/1.png", ".git/1.png")
    assert relative(find_images([tmp_path]), tmp_path) == pictures


def test_foreign_pictures_count_unless_twins_and_drawn_ones_only_alone(tmp_path):
    make(tmp_path, "1.jpg", "1.dng", "2.heic", "3.boxes.png", "f/1.boxes.png", "f/detections.csv")
    assert relative(find_images([tmp_path]), tmp_path) == ["1.jpg", "2.heic", "3.boxes.png"]
    assert relative(find_images([tmp_path / "f"]), tmp_path) == ["f/1.boxes.png"]


def test_links_are_followed_but_not_in_circles(tmp_path):
    make(tmp_path, "elsewhere/1.png", "top/2.png")
    (tmp_path / "top/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "top")
    (tmp_path / "top/3.png").symlink_to("gone.png")
    found = relative(find_images([tmp_path / "top"]), tmp_path)
    assert found == ["top/2.png", "top/3.png", "top/linked/1.png"]
