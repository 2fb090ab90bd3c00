"""Thread pools, Dask, BLAS limits, Numba options and ONNX Runtime."""
