"""Give the kernels of CUDA and HIP graphs the ops under which they were captured."""
