"""Image models of timm, each with a planted fault. bench/answers.ini has the truth."""

from typing import Any

import choose
import timm  # type: ignore[import]
import torch  # type: ignore[import]
from PIL import Image  # type: ignore[import]


class Photos:
    def __init__(self, count: int) -> None:
        self.count, self.photo = count, Image.effect_noise((320, 320), 64).convert("RGB")
        self.transform = timm.data.create_transform(224, is_training=True, use_prefetcher=True)

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: int) -> tuple[Any, int]:
        return self.transform(self.photo), index % 10


def train(name: str, loader: Any) -> None:
    model = timm.create_model(name, num_classes=10).cuda().bfloat16()
    optimiser = torch.optim.SGD(model.parameters(), 0.01, fused=True)
    for photos, labels in loader:
        photos = photos.cuda(non_blocking=True).bfloat16() / 255
        loss = torch.nn.functional.cross_entropy(model(photos), labels.cuda(non_blocking=True))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    torch.cuda.synchronize()


def unfed(fixed: bool) -> None:
    """The training process prepares its own photos. The fix gives it workers."""
    photos, workers = Photos(128 * 24), 10 if fixed else 0
    loader = torch.utils.data.DataLoader(photos, 128, num_workers=workers, pin_memory=True)
    train("vit_base_patch16_224", loader)


def bursts(fixed: bool) -> None:
    """Three workers are too few, and deliver together."""
    loader = torch.utils.data.DataLoader(Photos(128 * 36), 128, num_workers=3, pin_memory=True)
    train("resnet18", loader)


def graded(fixed: bool) -> None:
    """The guess for each photo is read back by itself. The fix counts on the GPU."""
    model = timm.create_model("convnext_tiny", num_classes=10).cuda().half().eval()
    photos, right = torch.rand(256, 3, 224, 224, device="cuda").half(), 0
    with torch.no_grad():
        for _ in range(35):
            scores = model(photos)
            if fixed:
                right += (scores.argmax(1) == 3).sum()
            else:
                right += sum(row.argmax().item() == 3 for row in scores)
    print(int(right))


choose.run(unfed, bursts, graded)
