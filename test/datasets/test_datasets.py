import numpy as np
import pytest

from vodet_ros.core.errors import DataError
from vodet_ros.datasets.kitti import FRAME_NS, read_kitti, read_labels
from vodet_ros.datasets.labelled import Labels
from vodet_ros.datasets.voc_street import read_street_labels

CAR = "Car 0.25 1 1.85 387.5 181.5 423.5 203.0 1.67 1.87 3.69 -16.53 2.39 58.49 1.57\n"


def test_stills_sort_into_drives(kitti_labels):
    train, val = (read_kitti(kitti_labels, split) for split in ("train", "val"))
    assert [sum(map(len, drives.values())) for drives in (train, val)] == [3712, 3769]
    assert (len(train | val), set(train) & set(val)) == (141, set())
    gaps = np.concatenate([np.diff([frame.stamp_ns for frame in frames]) for frames in val.values()])
    assert (gaps.min(), (gaps == FRAME_NS).sum()) == (FRAME_NS, 1406)


@pytest.mark.parametrize("text", [CAR, "\ufeff\r\n" + CAR.replace("\n", "  \r\n\r\n"), CAR.upper().replace(" ", "\t")])
def test_labels_as_people_save_them(tmp_path, text):
    (tmp_path / "0.txt").write_bytes(text.encode())
    columns = {name: value.tolist() for name, value in vars(read_labels(tmp_path / "0.txt")).items()}
    assert columns == {"names": ["Car"], "xyxy": [[387.5, 181.5, 423.5, 203]], "occlusion": [1], "truncation": [0.25]}


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Car 0 0", "15 columns"),
        (CAR.replace("Car", "Cra"), "unknown type 'Cra'"),
        (CAR.replace("387.5", "387,5"), "'387,5'"),
        (CAR.replace("387.5", "500"), "not a box"),
        (CAR.replace("387.5", "nan"), "not a box"),
    ],
)
def test_a_bad_label_is_named_by_file_and_line(tmp_path, line, cause):
    (tmp_path / "0.txt").write_text(CAR + line)
    with pytest.raises(DataError, match=rf"0\.txt:2: .*{cause}"):
        read_labels(tmp_path / "0.txt")


def test_voc_objects_take_kittis_names(tmp_path):
    def box(*sides):
        tags = zip(("xmin", "ymin", "xmax", "ymax"), sides, strict=True)
        return "<bndbox>" + "".join(f"<{tag}>{side}</{tag}>" for tag, side in tags) + "</bndbox>"

    objects = [
        ("person", f"<part><name>head</name>{box(5, 1, 9, 9)}</part>" + box(1, 1, 20, 60)),
        ("person", box(101, 1, 120, 50)),
        ("bicycle", box(91, 30, 140, 70)),
        ("person", box(201, 1, 260, 60)),
        ("bicycle", box(301, 1, 360, 60)),
        ("car", box(1, 101, 50.5, 130)),
        ("person", box(20, 104, 30, 114)),  # its driver
        ("car", "<difficult>1</difficult>" + box(1, 201, 9, 209)),
    ]
    body = "".join(f"<object><name>{name}</name>{rest}</object>" for name, rest in objects)
    (tmp_path / "a.xml").write_text(f"<annotation>{body}</annotation>")
    labels = Labels.of(read_street_labels(tmp_path / "a.xml"))
    assert labels.names.tolist() == ["Pedestrian", "Cyclist", "Pedestrian", "Bike", "Car", "DontCare"]
    assert labels.occlusion[[0, 2]].tolist() == [0, 2]  # one who is not standing is never aimed at
    assert labels.xyxy[[0, 1, 4]].tolist() == [[0, 0, 20, 60], [90, 0, 140, 70], [0, 100, 50.5, 130]]
