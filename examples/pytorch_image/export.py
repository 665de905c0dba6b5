"""Trains a small residual network on the digits, and exports it as any PyTorch model is."""

from pathlib import Path

import numpy as np
import torch
from torch import nn

HERE = Path(__file__).parent
DIGITS = HERE.parent / "digits"


def convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs))


class Network(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.stem = nn.Sequential(convolution(1, width), nn.ReLU())
        self.block = nn.Sequential(convolution(width, width), nn.ReLU(), convolution(width, width))
        self.head = nn.Sequential(
            nn.ReLU(), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(16 * width, 10)
        )

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        features = self.stem(image)
        return self.head(features + self.block(features))


def main() -> None:
    torch.manual_seed(0)
    images = torch.from_numpy(np.load(DIGITS / "test_x.npy")).permute(0, 3, 1, 2)
    labels = torch.from_numpy(np.load(DIGITS / "test_y.npy"))
    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), 0.01)
    for _ in range(60):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(images[1:]), labels[1:]).backward()
        optimizer.step()

    image = images[:1].contiguous()  # left out of the training
    program = torch.onnx.export(
        network.eval(), (image,), input_names=["image"], output_names=["logits"]
    )
    for node in program.model.graph:
        node.metadata_props.clear()  # stack traces, with the paths of whoever exports
    program.save(HERE / "model.onnx", external_data=True)
    np.save(HERE / "input_0.npy", image.numpy())
    np.save(HERE / "output_0.npy", network(image).detach().numpy())
    rows = (" ".join(f"{round(16 * pixel):2}" for pixel in row) for row in image[0, 0].tolist())
    (HERE / "digit.pgm").write_text("P2 8 8 16\n" + "\n".join(rows) + "\n")


if __name__ == "__main__":
    main()
