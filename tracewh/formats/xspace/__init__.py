"""XSpace, the protobuf that the profilers of JAX and TensorFlow write."""
