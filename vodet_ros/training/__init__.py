"""Augmentation, the loss and the training loop."""
