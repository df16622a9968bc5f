"""One small unit for each fault: apply, undo, and proof that it took effect."""
