"""The fidelity check: measure what balancing changed, and decide whether that is acceptable."""
