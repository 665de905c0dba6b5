"""Exports an image model of `transformers` to ONNX. It runs in the exporter's environment."""

import sys
from typing import Any

import torch
import transformers

SHAPE = (1, 3, 224, 224)


def with_seeded_weights(model: Any) -> Any:
    """The library's own first weights would let the activations vanish, and so test nothing."""
    for module in model.modules():
        if isinstance(module, torch.nn.Conv2d | torch.nn.Linear):
            torch.nn.init.kaiming_normal_(module.weight, nonlinearity="linear")
            if module.bias is not None:
                torch.nn.init.normal_(module.bias, std=0.1)
        elif isinstance(module, torch.nn.BatchNorm2d | torch.nn.LayerNorm):
            torch.nn.init.uniform_(module.weight, 0.5, 0.9)
            torch.nn.init.normal_(module.bias, std=0.1)
            module.momentum = 1.0  # so that one batch sets the statistics
    with torch.no_grad():
        model.train()(torch.randn(2, *SHAPE[1:]))
    return model


def dinov2_small() -> Any:
    return transformers.AutoModel.from_pretrained("facebook/dinov2-small")


def convnext_tiny() -> Any:
    config = transformers.ConvNextConfig(num_labels=1000, layer_scale_init_value=0.3)
    return with_seeded_weights(transformers.ConvNextForImageClassification(config))


def efficientnet_b0() -> Any:
    config = transformers.EfficientNetConfig(
        num_labels=1000, image_size=224, width_coefficient=1, depth_coefficient=1, hidden_dim=1280
    )
    model = transformers.EfficientNetForImageClassification(config)
    # The same average, without a window larger than the image, which OpenVINO refuses.
    model.efficientnet.pooler = torch.nn.AdaptiveAvgPool2d(1)
    return with_seeded_weights(model)


def main() -> None:
    name, path = sys.argv[1:]
    makers = {make.__name__: make for make in (dinov2_small, convnext_tiny, efficientnet_b0)}
    torch.manual_seed(0)
    model = makers[name]().eval()
    torch.onnx.export(
        model, (torch.randn(SHAPE),), path, input_names=["image"], opset_version=18, dynamo=False
    )


if __name__ == "__main__":
    main()
