add_library(warpsolve_cones STATIC cpu.cpp gpu/plan.cpp partition.cpp scaling_matrix.cpp)
warpsolve_configure(warpsolve_cones)
# With errno to set, every square root would branch to a call.
set_source_files_properties(cpu.cpp PROPERTIES COMPILE_OPTIONS -fno-math-errno)
target_link_libraries(warpsolve_cones PUBLIC warpsolve_cpu)
if(WARPSOLVE_HAS_CUDA)
  target_sources(warpsolve_cones PRIVATE gpu/executor.cpp gpu/kernel.cu gpu/scaling_values.cu)
  target_link_libraries(warpsolve_cones PRIVATE warpsolve_cuda)
endif()
