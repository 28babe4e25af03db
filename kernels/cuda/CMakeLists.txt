add_library(warpsolve_cuda STATIC
  blocks.cpp device.cpp device_csr.cu inspect.cu layout.cu matrix.cpp memory.cpp runtime.cpp sorting.cu spmv.cpp
  layouts/bitmap.cu layouts/cusparse.cpp layouts/diagonals.cu layouts/panel_builder.cu layouts/panel_outline.cu
  layouts/panels.cu layouts/rows.cu layouts/scatter.cu layouts/slabs.cu layouts/strips.cu layouts/two_pass.cpp)
warpsolve_configure(warpsolve_cuda)
# Not cuBLAS, which takes 130 ms to load and which nothing here needs; nor the driver, which may be absent.
target_link_libraries(warpsolve_cuda PUBLIC warpsolve_plan CUDA::cudart_static CUDA::cusparse)
