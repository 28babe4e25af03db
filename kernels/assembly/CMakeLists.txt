add_library(warpsolve_assembly STATIC
  refusals.cpp segments.cpp stencil_shapes.cpp cpu/dense.cpp cpu/host.cpp cpu/operations.cpp cpu/triplets.cpp)
warpsolve_configure(warpsolve_assembly)
# Fused multiply-adds would round differently on the CPU and the GPU.
target_compile_options(warpsolve_assembly PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off -O2>
                                                  $<$<COMPILE_LANGUAGE:CUDA>:--fmad=false>)
target_link_libraries(warpsolve_assembly PUBLIC warpsolve_cpu)
if(WARPSOLVE_HAS_CUDA)
  target_sources(warpsolve_assembly PRIVATE
    gpu/copies.cu gpu/dense.cu gpu/device.cpp gpu/operations.cu gpu/triplets.cu)
  target_link_libraries(warpsolve_assembly PUBLIC warpsolve_cuda)
endif()
