"""What a saved edit means: where its lines went, and how live code can follow it."""
