"""One box, as each labelling tool lays it out and spells it."""

import json
import sys

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from vodet_ros.core.errors import VodetError
from vodet_ros.datasets.exports import find_export
from vodet_ros.datasets.formats import read_labelled
from vodet_ros.media.image_file import read_image, read_size

PHOTO = PIL.Image.new("RGB", (200, 100))
BOX = (20, 10, 80, 50)
ON_ITS_SIDE = (30, 0, 70, 60)
"""A quarter turn about its centre makes it BOX."""
ROW, NAMES = "0 0.25 0.3 0.3 0.4", "names: [cone]\n"


def voc(box=BOX, size=(200, 100), more="", shape=None):
    left, top, right, bottom = box
    sides = f"<xmin>{left + 1}</xmin><ymin>{top + 1}</ymin><xmax>{right}</xmax><ymax>{bottom}</ymax>"
    thing = f"<object><name>cone</name>{shape or f'<bndbox>{sides}</bndbox>'}{more}</object>"
    return f"<annotation><size><width>{size[0]}</width><height>{size[1]}</height></size>{thing}</annotation>"


def coco(name="a.jpg", box=BOX, size=(200, 100), others=(), **more):
    left, top, right, bottom = box
    objects = [{"bbox": [left, top, right - left, bottom - top]} | more, *others]
    images = [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}]
    annotations = [{"image_id": 1, "category_id": 1} | one for one in objects]
    return json.dumps({"images": images, "categories": [{"id": 1, "name": "cone"}], "annotations": annotations})


def cvat(shape):
    image = f'<image name="a.jpg" width="200" height="100">{shape}<tag label="day"/></image>'
    return {"images/a.jpg": PHOTO, "annotations.xml": f"<annotations><version>1.1</version>{image}</annotations>"}


def studio(**value):
    done = {"result": [{"original_width": 200, "original_height": 100, "value": value}]}
    tasks = [{"data": {"image": "/data/upload/4/0a1b2c3d-my%20a.jpg"}, "annotations": [done]}]
    return {"my a.jpg": PHOTO, "p.json": json.dumps([*tasks, {"data": {"image": "unseen.jpg"}, "annotations": []}])}


def yolo(row=ROW, index=NAMES, name="data.yaml"):
    return {"images/val/a.jpg": PHOTO, "labels/val/a.txt": row, name: index}


def lay_out(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        content.save(root / name) if isinstance(content, PIL.Image.Image) else (root / name).write_text(content)
    return root


def the_box(root, format, split):
    ((frame,),) = read_labelled(format, root, split, []).values()
    assert frame.labels.names.tolist() == ["cone"]
    return frame.labels.xyxy[0]


DARKNET = {"obj.names": "cone\n", "obj_train_data/a.jpg": PHOTO, "obj_train_data/a.txt": ROW}
DARKNET |= {"obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names\n"}
DARKNET |= {"train.txt": "data/obj_train_data/a.jpg\n"}
ROBOFLOW = {"valid/images/a.jpg": PHOTO, "valid/labels/a.txt": ROW, "data.yaml": NAMES + "val: ../valid/images\n"}
CVAT_TURN = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
POLYGON = "<polygon><x1>20</x1><y1>10</y1><x2>80</x2><y2>30</y2><x3>40</x3><y3>50</y3></polygon>"
TURNED = "<robndbox><cx>50</cx><cy>30</cy><w>40</w><h>60</h><angle>1.5707963</angle></robndbox>"
TRACK = '<box frame="3" outside="0" xtl="20" ytl="10" xbr="80" ybr="50"/><box frame="4" outside="1"/>'
EXPORTS = {
    "a YAML file of another name": ("yolo", "images/val", yolo(name="cones.yml") | {"ci.yaml": "a: b"}),
    "a key of data.yaml": ("yolo", "val", yolo(index="names: {0: cone}\npath: ../sets/x\nval: [images/val]")),
    "another machine's path": ("yolo", "val", yolo(index=NAMES + "val: C:\\Users\\me\\x\\images\\val")),
    "CVAT's Ultralytics": ("yolo", "val", yolo(index=NAMES + "Validation: v.txt") | {"v.txt": "data/images/val/a.jpg"}),
    "Roboflow's YOLO": ("yolo", "val", ROBOFLOW),
    "Roboflow's, by its folder": ("yolo", "valid", ROBOFLOW),
    "Darknet's folder": ("yolo", "obj_train_data", DARKNET),
    "Darknet's list": ("yolo", "train", DARKNET),
    "LabelImg's YOLO": ("yolo", ".", {"classes.txt": "cone", "a.JPG": PHOTO, "A.txt": ROW, "README.txt": "Cones"}),
    "names among the labels": ("yolo", "images/val", yolo(index="cone", name="labels/val/classes.txt")),
    "Label Studio's YOLO": ("yolo", "images", {"classes.txt": "cone", "images/a.jpg": PHOTO, "labels/a.txt": ROW}),
    "a polygon": ("yolo", "images/val", yolo("0 0.1 0.1 0.4 0.3 0.2 0.5")),
    "a score": ("yolo", "images/val", yolo(ROW + " 0.87")),
    "a track": ("yolo", "images/val", yolo(ROW + " 12")),
    "a score and a track": ("yolo", "images/val", yolo(ROW + " 0.87 1")),
    "keypoints": ("yolo", "images/val", yolo(ROW + " 0.9 0.9 2 0.8 0.8 1", NAMES + "kpt_shape: [2, 3]")),
    "an empty YOLO box": ("yolo", "images/val", yolo(ROW + "\n0 0.5 0.5 0 0")),
    "VOC without lists": ("voc", "val", {"images/a.jpg": PHOTO, "annotations/a.xml": voc()}),
    "VOC in two folders": ("voc-folder", ".", {"images/a.jpg": PHOTO, "Annotations/a.xml": voc()}),
    "VOC of no size": ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(size=(0, ""))}),
    "VOC at another size": ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc([4 * v for v in BOX], (800, 400))}),
    "VOC turned by CVAT": ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(ON_ITS_SIDE, more=CVAT_TURN)}),
    "VOC turned by roLabelImg": ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(shape=TURNED)}),
    "a VOC polygon": ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(shape=POLYGON)}),
    "CVAT's COCO": (
        "coco",
        "x_val.json",
        {"images/val/a.jpg": PHOTO, "images/train/a.jpg": PHOTO, "x_val.json": coco()},
    ),
    "Roboflow's COCO": ("coco", "valid/c.json", {"valid/a.jpg": PHOTO, "train/a.jpg": PHOTO, "valid/c.json": coco()}),
    "COCO from Windows": ("coco", "c.json", {"images/a.jpg": PHOTO, "c.json": coco("images\\a.jpg")}),
    "COCO from a server": ("coco", "c.json", {"images/a.jpg": PHOTO, "c.json": coco("../../upload/4/a.png")}),
    "COCO at another size": ("coco", "c.json", {"a.jpg": PHOTO, "c.json": coco(box=(10, 5, 40, 25), size=(100, 50))}),
    "COCO turned": ("coco", "c.json", {"a.jpg": PHOTO, "c.json": coco(box=ON_ITS_SIDE, attributes={"rotation": 270})}),
    "empty COCO boxes": ("coco", "c.json", {"a.jpg": PHOTO, "c.json": coco(others=[{"bbox": [0] * 4}, {"bbox": []}])}),
    "a COCO polygon": ("coco", "c.json", {"a.jpg": PHOTO, "c.json": coco(bbox=[], segmentation=[[20, 10, 80, 50]])}),
    "CVAT's box": (
        "cvat",
        "annotations.xml",
        cvat('<box label="cone" xtl="30" ytl="0" xbr="70" ybr="60" rotation="90"/>'),
    ),
    "CVAT's polygon": ("cvat", "annotations.xml", cvat('<polygon label="cone" points="20,10;80,30;40,50"/>')),
    "CVAT's ellipse": ("cvat", "annotations.xml", cvat('<ellipse label="cone" cx="50" cy="30" rx="30" ry="20"/>')),
    "CVAT's mask": ("cvat", "annotations.xml", cvat('<mask label="cone" left="20" top="10" width="60" height="40"/>')),
    "CVAT's track": (
        "cvat",
        "a.xml",
        {"images/frame_000003.PNG": PHOTO, "a.xml": f'<annotations><track label="cone">{TRACK}</track></annotations>'},
    ),
    "Label Studio's box": ("label-studio", "p.json", studio(x=10, y=10, width=30, height=40, rectanglelabels=["cone"])),
    "Label Studio's turned box": (
        "label-studio",
        "p.json",
        studio(x=40, y=10, width=20, height=60, rotation=90, rectanglelabels=["cone"]),
    ),
    "Label Studio's polygon": ("label-studio", "p.json", studio(points=[[10, 10], [40, 50]], polygonlabels=["cone"])),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_box(tmp_path, name):
    format, split, files = EXPORTS[name]
    np.testing.assert_allclose(the_box(lay_out(tmp_path, files), format, split), BOX, atol=1e-4)
    assert find_export(tmp_path).format.removesuffix("-folder") == format.removesuffix("-folder")


@pytest.mark.parametrize(
    ("format", "split", "files", "words"),
    [
        ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(size=(100, 200))}, r"a\.xml: labelled at 100x200.*200x100"),
        ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(size=(416, 416))}, "labelled at 416x416"),
        ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(size=(40, 20))}, "labelled at 40x20"),
        ("voc-folder", ".", {"a.jpg": PHOTO, "a.xml": voc(size=(400, 200))}, "labelled at 400x200"),  # or shrunk too?
        ("coco", "c.json", {"x/a.jpg": PHOTO, "y/a.jpg": PHOTO, "c.json": coco()}, r"a\.jpg may be .*x/a\.jpg or"),
        ("coco", "c.json", {"x/b.jpg": PHOTO, "y/a.jpg": PHOTO, "c.json": coco("x/a.jpg")}, r"x/a\.jpg is missing"),
        ("yolo", "val", yolo(index=NAMES + "val: valid/images"), r"data\.yaml: val: there is no valid/images"),
        ("yolo", "images/val", yolo(name="a.yaml") | {"b.yaml": "names: [cube]"}, r"a\.yaml and b\.yaml both name"),
        ("yolo", "images/val", yolo(name="notes.md"), "nothing names the classes"),
        ("yolo", "images/val", yolo(index="names: cone, cube"), "names: expected a list"),
        ("auto", "train", {"a.jpg": PHOTO, "a.csv": "a.jpg,cone"}, "no labels of a known kind"),
    ],
)
def test_what_is_ambiguous_is_refused_by_name(tmp_path, format, split, files, words):
    with pytest.raises(VodetError, match=words):
        read_labelled(format, lay_out(tmp_path, files), split, [])


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", range(1, 10))
def test_the_size_from_the_header_is_that_of_the_pixels(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    PHOTO.save(path := tmp_path / f"a.{suffix}", exif=exif)
    assert read_size(path) == read_image(path).shape[:2] == ((200, 100) if 5 <= orientation <= 8 else (100, 200))


@pytest.mark.parametrize("orientation", range(5, 9))
def test_boxes_drawn_on_a_photo_as_stored_turn_with_it(tmp_path, orientation):
    photo, exif = PHOTO.copy(), PIL.Image.Exif()
    photo.paste("white", BOX)
    exif[0x0112] = orientation
    photo.save(tmp_path / "a.png", exif=exif)
    shown = PIL.ImageOps.exif_transpose(PIL.Image.open(tmp_path / "a.png")).getbbox()
    assert tuple(the_box(lay_out(tmp_path, {"a.xml": voc()}), "voc-folder", ".")) == shown


def test_names_stay_as_they_are_written(tmp_path):
    assert find_export(lay_out(tmp_path, yolo(index="names: [007, true, 1.10]"))).names == ("007", "true", "1.10")


def test_a_label_file_whose_image_was_deleted_is_named_and_left_out(tmp_path, caplog):
    the_box(lay_out(tmp_path, yolo() | {"labels/val/gone.txt": ROW}), "yolo", "images/val")
    assert "gone.txt" in caplog.text


def test_the_pictures_of_a_run_in_the_sets_folder_are_not_its_images(tmp_path):
    run = {"runs/x/batch-1.png": PHOTO, "runs/x/events.out.tfevents.1": ""}
    the_box(lay_out(tmp_path, {"a.jpg": PHOTO, "a.xml": voc()} | run), "voc-folder", ".")


def many(root, count, index="", folder="train"):
    files = {f"{folder}/labels/{n:04d}.txt": ROW for n in range(count)} | {"data.yaml": NAMES + index}
    return lay_out(root, files | {f"{folder}/images/{n:04d}.png": PIL.Image.new("L", (8, 8)) for n in range(count)})


@pytest.mark.parametrize("val", ["", "val: train/images", "val: ../valid/images", "val:"])
def test_a_set_with_no_validation_images_of_its_own_holds_some_out(tmp_path, val):
    many(tmp_path, 70, f"train: ../train/images\n{val}")
    train, held = (read_labelled("auto", tmp_path / "data.yaml", split, []) for split in ("train", "val"))
    assert (len(train), len(held), len(train | held)) == (60, 10, 70)


def test_a_sets_own_splits_are_kept(tmp_path):
    many(many(tmp_path, 3), 2, folder="valid")
    assert [len(read_labelled("auto", tmp_path, split, [])) for split in ("train", "val")] == [3, 2]


@pytest.mark.parametrize("listed", [False, True])
def test_the_work_grows_as_the_set_does(tmp_path, listed):
    def calls(count):
        root, counted = tmp_path / str(count), []
        # Every video has a frame of this name, and the list was made on another machine.
        files = {"data.yaml": NAMES, "all.txt": "".join(f"D:\\set\\images\\{n}\\0.png\n" for n in range(count))}
        for n in range(count):
            files |= {f"images/{n}/0.png": PIL.Image.new("L", (8, 8)), f"labels/{n}/0.txt": ROW}
        lay_out(root, files)
        sys.setprofile(lambda *_: counted.append(1))
        try:
            assert len(read_labelled("yolo", root, "all.txt" if listed else "images", [])) == count
        finally:
            sys.setprofile(None)
        return len(counted)

    assert calls(100) <= 11 * calls(10)


def test_visdrone_with_aliases(tmp_path):
    rows = "20,10,60,40,1,5,1,2,\n1,1,9,9,0,0,0,0\n1,1,9,9,1,11,0,0\n1,1,9,9,1,1,0,0\n5,5,4,0,1,4,0,0\n"
    files = {"images/a.jpg": PHOTO, "images/b.jpg": PHOTO, "annotations/a.txt": rows, "ImageSets/fit.txt": "a\n"}
    aliases = {"VAN": "car", "pedestrian": "person"}
    ((frame,),) = read_labelled("visdrone", lay_out(tmp_path, files), "fit", ["Pedestrian"], None, aliases).values()
    assert frame.labels.names.tolist() == ["car", "DontCare", "DontCare", "Pedestrian"]
    assert (tuple(frame.labels.xyxy[0]), frame.labels.truncation[0], frame.labels.occlusion[0]) == (BOX, 1, 2)
    assert len(read_labelled("visdrone", tmp_path, "all", [])) == 2
    assert len(read_labelled("auto", tmp_path, "fit", [])) == 1
    for row, words in (("1,1,9,9,1,12,0,0", "a category from 0 to 11"), ("1,1,9,9,1,,0,0", "the 8 numbers")):
        with pytest.raises(VodetError, match=rf"a\.txt:1: expected {words}"):
            read_labelled("visdrone", lay_out(tmp_path, {"annotations/a.txt": row}), "all", [])


def boxes_by_image(root, split="all", format="auto"):
    frames = (frame for (frame,) in read_labelled(format, root, split, []).values())
    return {str(f.path.relative_to(root)): (f.labels.names.tolist(), f.labels.xyxy.round().tolist()) for f in frames}


CONE = (["cone"], [list(BOX)])


@pytest.mark.parametrize(("more", "name"), [({"attributes": {"occluded": False}}, "cone"), ({}, "DontCare")])
def test_a_mask_from_cvat_is_an_object_and_no_crowd(tmp_path, more, name):
    files = {"a.jpg": PHOTO, "c.json": coco(iscrowd=1, segmentation={"counts": [1], "size": [100, 200]}, **more)}
    assert boxes_by_image(lay_out(tmp_path, files)) == {"a.jpg": ([name], [list(BOX)])}


@pytest.mark.parametrize("format", ["cvat", "voc"])
def test_the_subsets_of_a_cvat_project_are_its_splits(tmp_path, format, caplog):
    subsets = {"train": "Train", "val": "Validation", "test": "Test"}
    if format == "cvat":
        box = '<box label="cone" xtl="20" ytl="10" xbr="80" ybr="50"/>'
        images = {split: f"images/{subset}/a.jpg" for split, subset in subsets.items()}
        entries = "".join(f'<image name="a.jpg" subset="{subset}">{box}</image>' for subset in subsets.values())
        files = {"annotations.xml": f"<annotations>{entries}</annotations>"}
    else:
        images = {split: f"JPEGImages/{split}1.jpg" for split in subsets}
        files = {f"ImageSets/Main/{subset}.txt": f"{split}1" for split, subset in subsets.items()}
        files |= {f"Annotations/{split}1.xml": voc() for split in subsets}
    lay_out(tmp_path, files | dict.fromkeys(images.values(), PHOTO))
    for split, image in images.items():
        assert boxes_by_image(tmp_path, split) == {image: CONE}
    assert (len(boxes_by_image(tmp_path)), caplog.text) == (3, "")


def test_holding_out_is_said(tmp_path, caplog):
    assert [len(boxes_by_image(many(tmp_path, 7), split)) for split in ("val", "all")] == [1, 7]
    assert "`val` is 1 of its 7 images" in caplog.text


def test_each_folder_of_labelimg_has_its_own_order_of_classes(tmp_path):
    files = {"x/classes.txt": "cone\ncube", "x/a.txt": ROW, "y/classes.txt": "cube\ncone", "y/a.txt": f"1{ROW[1:]}"}
    lay_out(tmp_path, files | {"x/a.jpg": PHOTO, "y/a.jpg": PHOTO})
    assert boxes_by_image(tmp_path) == {"x/a.jpg": CONE, "y/a.jpg": CONE}


def test_a_triangle_on_the_bottom_edge_is_no_box_with_a_track(tmp_path):
    files = yolo("0 0.1 0.1 0.4 0.3 0.2 1") | {"images/val/b.jpg": PHOTO, "labels/val/b.txt": "0 .1 .1 .4 .3 .2 .5"}
    assert boxes_by_image(lay_out(tmp_path, files))["images/val/a.jpg"] == (["cone"], [[20, 10, 80, 100]])


def test_names_that_differ_only_in_case_keep_their_own_labels(tmp_path):
    files = {"classes.txt": "cone", "ab.txt": ROW, "aB.txt": ""} | dict.fromkeys(("ab.jpg", "aB.jpg", "AB.jpg"), PHOTO)
    assert boxes_by_image(lay_out(tmp_path, files)) == {"ab.jpg": CONE, "aB.jpg": ([], []), "AB.jpg": ([], [])}


def test_a_deleted_object_of_labelme_is_left_out(tmp_path):
    files = {"a.jpg": PHOTO, "a.xml": voc(more="<deleted>1</deleted>")}
    assert boxes_by_image(lay_out(tmp_path, files)) == {"a.jpg": ([], [])}


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"c.json": coco(box=(0.1, 0.1, 0.4, 0.5))}, "not shares"),
        ({"a.xml": voc(box=(-0.9, -0.9, 0.4, 0.5))}, "not shares"),
        ({"c.json": coco(others=[{"bbox": [100 + n, 10, 180, 50]} for n in range(6)])}, "6 of the 7 boxes run past"),
        (
            studio(x=10, y=10, width=30, height=40, rectanglelabels=["cone"])
            | {"my a.jpg": PHOTO.rotate(90, expand=True)},
            "labelled at 200x100",
        ),
    ],
)
def test_boxes_in_another_convention_are_refused(tmp_path, files, words):
    with pytest.raises(VodetError, match=words):
        boxes_by_image(lay_out(tmp_path, {"a.jpg": PHOTO} | files))
