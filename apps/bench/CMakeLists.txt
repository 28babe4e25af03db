add_subdirectory(cpu)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_subdirectory(hypre)

if(WARPSOLVE_HAS_CUDA)
  add_executable(warpsolve-bench baselines.cu gmres_baseline.cu main.cpp measure.cpp imaging.cpp methods.cpp other_formats.cu tables.cpp)
  warpsolve_configure(warpsolve-bench)
  set_source_files_properties(main.cpp tables.cpp PROPERTIES COMPILE_OPTIONS -O0)  # Nothing timed is in these.
  target_link_libraries(warpsolve-bench PRIVATE
    warpsolve warpsolve_cuda warpsolve_workloads CUDA::cublas CUDA::cusparse CLI11::CLI11 nlohmann_json::nlohmann_json)
  add_subdirectory(assembly)
  add_subdirectory(cones)
endif()
