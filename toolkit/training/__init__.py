"""Training a network: examples, the loss and its gradient, the optimiser and checkpoints."""
