"""The stages of AutoCluster. Arrays in, typed results out."""
