"""A faster 3x3 convolution for small boards on a CPU."""
