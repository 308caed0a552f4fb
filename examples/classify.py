"""Trains an image classifier for 40 steps, slowly. docs/tutorial.md makes it fast."""

import torch  # type: ignore[import]
from torchvision import datasets, models, transforms  # type: ignore[import]

prepare = transforms.Compose([transforms.RandomResizedCrop(224), transforms.PILToTensor()])
photos = datasets.FakeData(32 * 40, (3, 400, 400), transform=prepare)
loader = torch.utils.data.DataLoader(photos, batch_size=32, pin_memory=True)
model = models.vit_b_16(num_classes=10).cuda()
optimiser = torch.optim.SGD(model.parameters(), 0.01)

for pictures, labels in loader:
    guesses = model(pictures.cuda() / 255)
    loss = torch.nn.functional.cross_entropy(guesses, labels.cuda())
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
    print(loss.item())
