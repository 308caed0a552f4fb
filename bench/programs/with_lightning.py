"""Training under Lightning, with a planted fault. bench/answers.ini has the truth."""

import tempfile
from typing import Any

import choose
import lightning  # type: ignore[import]
import torch  # type: ignore[import]
from lightning.fabric.plugins.environments import LightningEnvironment  # type: ignore[import]


class Encoder(lightning.LightningModule):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
        self.words = torch.nn.Embedding(1000, 1024)
        self.layers = torch.nn.TransformerEncoder(layer, 3)

    def training_step(self, batch: Any) -> Any:
        return self.layers(self.words(batch)).float().square().mean()

    def configure_optimizers(self) -> Any:
        return torch.optim.AdamW(self.parameters(), 1e-4, fused=True)


def checkpoints(fixed: bool) -> None:
    """A checkpoint is written after every 10th step."""
    loader = torch.utils.data.DataLoader(torch.randint(1000, (64 * 60, 512)), 64, pin_memory=True)
    with tempfile.TemporaryDirectory() as folder:
        saver = lightning.pytorch.callbacks.ModelCheckpoint(folder, every_n_train_steps=10)
        trainer = lightning.Trainer(
            max_epochs=1,
            precision="bf16-true",
            logger=False,
            enable_progress_bar=False,
            enable_checkpointing=not fixed,
            callbacks=[] if fixed else [saver],
            plugins=[LightningEnvironment()],
        )
        trainer.fit(Encoder(), loader)


class Sentences:
    def __len__(self) -> int:
        return 64 * 45

    def __getitem__(self, index: int) -> Any:
        words = " ".join(str(index * place) for place in range(8192)).split()
        return torch.tensor([hash(word) % 1000 for word in words[::16]])


def tokenised(fixed: bool) -> None:
    """The training process splits its own text. The fix gives it workers."""
    loader = torch.utils.data.DataLoader(Sentences(), 64, num_workers=6 * fixed, pin_memory=True)
    trainer = lightning.Trainer(
        max_epochs=1, precision="bf16-true", barebones=True, plugins=[LightningEnvironment()]
    )
    trainer.fit(Encoder(), loader)


choose.run(checkpoints, tokenised)
