"""Chrome JSON traces, as PyTorch and JAX write them."""
