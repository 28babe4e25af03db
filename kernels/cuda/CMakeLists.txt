add_library(warpsolve_cuda STATIC
  blocks.cpp choice.cpp codebook.cu context.cpp cooperation.cu device.cpp device_csr.cu entries.cu inner_products.cu inspect.cu layout.cu matrix.cpp
  memory.cpp optional_library.cpp ordering.cu row_loop.cu runtime.cpp sorted_product.cu sorting.cu sparse_product.cu spmm.cpp spmv.cpp summed.cu trial_sweep.cu
  layouts/bitmap.cu layouts/cusparse.cpp layouts/diagonal_builder.cu layouts/diagonals.cu
  layouts/bundles.cu layouts/bundle_builder.cu layouts/panel_builder.cu layouts/panel_outline.cu
  layouts/panels.cu layouts/patch_builder.cu layouts/patches.cu layouts/reordered.cu layouts/rows.cu layouts/scatter.cu layouts/slabs.cu layouts/stacked.cpp
  layouts/strips.cu layouts/two_pass.cpp
  many/cusparse.cpp many/dense.cu many/interleaved.cu many/shared_matrix.cpp many/slice_builder.cu many/slices.cu)
warpsolve_configure(warpsolve_cuda)
set_source_files_properties(optional_library.cpp PROPERTIES
  COMPILE_DEFINITIONS WARPSOLVE_CUDA_LIBRARIES="${CUDAToolkit_LIBRARY_DIR}")
# Not cuSPARSE or cuBLAS, which are opened at first need; nor the driver, which may be absent.
target_link_libraries(warpsolve_cuda PUBLIC warpsolve_plan CUDA::cudart_static ${CMAKE_DL_LIBS})
