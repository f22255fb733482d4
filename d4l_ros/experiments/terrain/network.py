"""Features from a pretrained network. Only this module needs the `network` extra."""

from __future__ import annotations

import cv2
import numpy as np
import torch
from scipy.ndimage import map_coordinates
from transformers import AutoModel

from d4l_ros.values import PATCH, Array

NAME = 'facebook/dinov2-small'
_MEAN, _DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])  # of its training images


class Network:
    """It sees the whole image, so unlike the other methods it knows a patch's place and surroundings."""

    def __init__(self) -> None:
        """Downloads the weights on first use; raises OSError if they cannot be had."""
        torch.set_num_threads(1)
        self._model = AutoModel.from_pretrained(NAME).eval()

    def describe(self, image: Array, corners: Array) -> Array:
        """The last layer's tokens (n, 384), interpolated at the centres of the patches."""
        side = self._model.config.patch_size
        rows, columns = (round(length / side) for length in image.shape[:2])
        pixels = (cv2.resize(image, (columns * side, rows * side)) / 255 - _MEAN) / _DEVIATION
        with torch.inference_mode():
            output = self._model(pixel_values=torch.from_numpy(pixels).float().permute(2, 0, 1)[None])
        tokens = output.last_hidden_state[0, 1:].numpy()  # the first stands for the whole image
        places = ((corners + PATCH / 2) / image.shape[:2] * (rows, columns) - 0.5).T
        layers = tokens.T.reshape(-1, rows, columns)
        return np.column_stack([map_coordinates(layer, places, order=1, mode='nearest') for layer in layers])
