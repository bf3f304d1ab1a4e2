"""Writes what `transformers` makes of these inputs, for `test_siglip.py`.

Run it with a Python that has torch, transformers, pillow, sentencepiece and protobuf.
"""

from pathlib import Path

import numpy as np

REFERENCE = Path(__file__).with_suffix(".npy")
TEXTS = "a red car", "Someone with a BACKPACK, at the café's door!", "word " * 100


def pictures():
    """In RGB: one of the model's size, one to enlarge and one to shrink."""
    for height, width, colour in (224, 224, (220, 30, 20)), (150, 70, (250, 240, 30)), (450, 800, (0, 0, 90)):
        y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]
        picture = np.stack((60 + 80 * x, 140 - 60 * y, 110 + 60 * np.sin(20 * x + 9 * y)), axis=-1)
        picture[(x - 0.4) ** 2 + (y - 0.55) ** 2 < 0.07] = colour
        yield picture.astype(np.uint8)


if __name__ == "__main__":
    import torch
    from PIL import Image
    from transformers import AutoModel, AutoProcessor

    name, revision = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"
    inputs = AutoProcessor.from_pretrained(name, revision=revision)(
        text=list(TEXTS),
        images=[Image.fromarray(each) for each in pictures()],
        padding="max_length",
        truncation=True,
        return_tensors="pt",
    )
    with torch.no_grad():
        out = AutoModel.from_pretrained(name, revision=revision)(**inputs)
    np.save(REFERENCE, torch.stack((out.image_embeds, out.text_embeds)).numpy().astype(np.float16))
