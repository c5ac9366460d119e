from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from vodet_ros.training.augment import View
from vodet_ros.training.teacher import Teacher

WHOLE = View(np.array([320.0, 128.0]), np.ones(2), (640, 256))


@pytest.fixture
def photo(clip, tmp_path):
    cv2.imwrite(str(tmp_path / "photo.png"), clip[0].rgb[:256])
    return tmp_path / "photo.png"


def teacher(folder):
    return Teacher("kitti-fast", 640 * 256, folder, torch.device("cpu"))


def as_state(features):
    return torch.cat([features, torch.ones_like(features[:, :1])], dim=1)


def test_a_lesson_follows_the_crop_and_stops_at_the_image(photo, tmp_path):
    like, one = torch.zeros(1, 1, 16, 40), teacher(tmp_path)
    whole = one.lesson(photo, WHOLE, like)
    mirrored = one.lesson(photo, replace(WHOLE, zoom_xy=np.array([-1.0, 1.0])), like)
    moved = one.lesson(photo, replace(WHOLE, centre_xy=WHOLE.centre_xy + [48, 0]), like)
    assert whole[:-1].std(2).min() > 0
    torch.testing.assert_close(mirrored, whole.flip(2), atol=1e-4, rtol=0)
    torch.testing.assert_close(moved[..., :-3], whole[..., 3:], atol=1e-4, rtol=0)
    assert not moved[-1, :, -3:].any()
    assert len(list(tmp_path.glob("*.npy"))) == 1


def test_the_loss_is_the_share_that_the_state_cannot_explain(photo, tmp_path):
    torch.manual_seed(0)
    lesson = teacher(tmp_path).lesson(photo, WHOLE, torch.zeros(1, 1, 16, 40))[None, :-1]
    assert teacher(tmp_path).loss(as_state(3 - 50 * lesson.flip(1)), [(photo, WHOLE)]) < 0.01
    noise, one, losses = torch.randn(1, 8, 16, 40, requires_grad=True), teacher(tmp_path), []
    optimizer = torch.optim.Adam([noise], 0.3)
    for _ in range(40):
        optimizer.zero_grad()
        (loss := one.loss(as_state(noise), [(photo, WHOLE)])).backward()
        optimizer.step()
        losses.append(loss.item())
    assert losses[0] == pytest.approx(1, abs=0.05)
    assert losses[-1] < 0.85
