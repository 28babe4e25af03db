add_library(warpsolve STATIC
  devices.cpp matrix_norm.cpp options.cpp solve.cpp solver.cpp summary.cpp warnings.cpp
  engines/cpu.cpp engines/factory.cpp)
add_library(warpsolve::warpsolve ALIAS warpsolve)
warpsolve_configure(warpsolve)
target_include_directories(warpsolve PUBLIC include)
set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS WARPSOLVE_VERSION="${PROJECT_VERSION}")
target_link_libraries(warpsolve PUBLIC warpsolve_core warpsolve_io PRIVATE warpsolve_cpu)
add_subdirectory(verify)
target_sources(warpsolve PRIVATE option_table.cpp)
if(WARPSOLVE_HAS_CUDA)
  target_sources(warpsolve PRIVATE engines/gpu.cu)
  target_link_libraries(warpsolve PRIVATE warpsolve_cuda)
endif()
