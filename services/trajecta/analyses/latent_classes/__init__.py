"""The `latent_classes` analysis: mixtures of curves, fitted to the visits as they are."""
