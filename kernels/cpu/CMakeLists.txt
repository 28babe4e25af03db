add_library(warpsolve_cpu STATIC
  buffer.cpp callbacks.cpp combine.cpp context.cpp dense.cpp diagonals.cpp entries.cpp huge_pages.cpp
  inner_products.cpp layout.cpp matrix.cpp one_pass.cpp planner.cpp processor.cpp runs.cpp simd.cpp
  spacing.cpp sparse_product.cpp statistics.cpp summed.cpp tiles.cpp windows.cpp)
warpsolve_configure(warpsolve_cpu)
# Wide vectors pass only between inlined functions, so the warning about their calling convention is moot.
target_compile_options(warpsolve_cpu PRIVATE -ffp-contract=fast -Wno-psabi)
# g++ 12 may rewrite a prefetching loop's addresses as offsets from null, then take the kernel for one that
# crashes at once and delete the call to it.
target_compile_options(warpsolve_cpu PRIVATE -fno-delete-null-pointer-checks)
target_link_libraries(warpsolve_cpu PUBLIC warpsolve_core)
