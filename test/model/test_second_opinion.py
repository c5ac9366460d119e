"""How DETR's proposals change the network's answer."""

import pytest
import torch

from vodet_ros.core.config import ModelConfig
from vodet_ros.model.detr import second_opinion
from vodet_ros.model.detr.head import COCO_NAMES

pytestmark = pytest.mark.quick
CLASSES = ("Car", "Pedestrian", "Cyclist", "cone")
LEFT, RIGHT, WHEELS = [10, 10, 30, 60], [200, 10, 220, 60], [8, 35, 32, 62]


@pytest.fixture
def joined(monkeypatch):
    """For two cells that each score 0.5 for all classes, and carry the values 1 and 2: boxes, and scores by class."""
    monkeypatch.setattr(second_opinion, "DetrBackbone", torch.nn.Identity)
    module = second_opinion.SecondOpinion(ModelConfig(CLASSES))

    def join(*proposals):
        names, xyxy = zip(*proposals, strict=True)
        chances = torch.tensor([[float(name == coco) for name in names] for coco in COCO_NAMES])
        cells, proposed = torch.tensor([[*LEFT, 1], [*RIGHT, 2]]).float().T, torch.tensor(xyxy).float().T
        boxes, scores = module.joined(cells[None], torch.zeros(1, 4, 2), proposed[None], chances[None])
        return boxes[0].T.tolist(), dict(zip(CLASSES, scores[0].tolist(), strict=True))

    return join


def test_a_score_rises_where_detr_agrees_and_falls_elsewhere_unless_coco_lacks_the_class(joined):
    _, scores = joined(("person", LEFT))
    assert scores["Pedestrian"][0] > 0.55 > 0.2 > scores["Pedestrian"][1] == scores["Car"][0]
    assert scores["cone"] == [0.5, 0.5, 0]


def test_a_proposal_is_a_box_of_its_own_with_the_values_of_the_cell_that_is_most_like_it(joined):
    boxes, scores = joined(("car", [190, 0, 300, 80]))
    assert boxes == [[*LEFT, 1], [*RIGHT, 2], [190, 0, 300, 80, 2]]
    assert [name for name in CLASSES if scores[name][2] > 0.3] == ["Car"]


def test_a_person_over_a_bicycle_supports_a_cyclist_and_adds_no_pedestrian(joined):
    _, scores = joined(("person", LEFT), ("bicycle", WHEELS), ("person", RIGHT))
    assert scores["Cyclist"][0] > 0.5 > 0.4 > scores["Cyclist"][1]
    assert scores["Pedestrian"][2] == 0 < scores["Pedestrian"][4]


def test_a_box_that_fills_a_large_frame_overflows_no_float16():
    whole = torch.tensor([0, 0, 4096, 2304]).half().view(1, 4, 1)
    assert [overlap.item() for overlap in second_opinion._overlaps(whole, whole)] == [1, 1]
