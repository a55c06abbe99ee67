"""Questions that rebuilt runs answer: frames, the best checkpoint, a gate, and derived metrics."""
