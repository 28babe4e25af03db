find_package(Eigen3 REQUIRED NO_MODULE)

add_library(warpsolve STATIC
  driver/agreement.cpp driver/assessment.cpp driver/constraints.cpp driver/devices.cpp driver/doubts.cpp
  driver/error_estimate.cpp driver/factory.cpp driver/findings.cpp driver/handover.cpp driver/judge.cpp
  driver/memory_needs.cpp driver/kept_inverse.cpp driver/remedies.cpp driver/method_run.cpp driver/null_probe.cpp
  driver/operand_checks.cpp driver/pace.cpp driver/preconditioning.cpp
  driver/prepared_matrix.cpp driver/probes.cpp driver/problem.cpp driver/products.cpp driver/report.cpp
  driver/solve.cpp driver/solver.cpp driver/spectrum.cpp driver/strategy.cpp driver/subsets.cpp driver/summary.cpp driver/system.cpp
  driver/views.cpp driver/warnings.cpp driver/weights.cpp driver/workspace.cpp
  driver/reformulation/call.cpp driver/reformulation/counts.cpp driver/reformulation/hybrid.cpp
  driver/reformulation/penalty.cpp driver/reformulation/projected.cpp driver/reformulation/real.cpp
  options/combinations.cpp options/spelling.cpp options/table.cpp options/validation.cpp
  preconditioners/callback.cpp preconditioners/on_cpu.cpp
  preconditioners/factors/factors.cpp preconditioners/factors/matching.cpp preconditioners/factors/ordering.cpp
  preconditioners/inverse/independent_set.cpp preconditioners/inverse/on_cpu.cpp
  preconditioners/multigrid/coarsest.cpp preconditioners/multigrid/on_cpu.cpp
  survey/geometric.cpp survey/on_cpu.cpp)
warpsolve_configure(warpsolve)
target_include_directories(warpsolve PUBLIC include)
set_source_files_properties(driver/devices.cpp PROPERTIES COMPILE_DEFINITIONS WARPSOLVE_VERSION="${PROJECT_VERSION}")
# Their loops gather, and gain nothing from the vectorising that would take a third of the time to compile.
set_source_files_properties(preconditioners/multigrid/on_cpu.cpp preconditioners/inverse/on_cpu.cpp
  preconditioners/factors/factors.cpp preconditioners/factors/ordering.cpp PROPERTIES COMPILE_OPTIONS -O2)
target_link_libraries(warpsolve PUBLIC warpsolve_core warpsolve_io PRIVATE warpsolve_cpu Eigen3::Eigen)
if(WARPSOLVE_HAS_CUDA)
  target_sources(warpsolve PRIVATE preconditioners/on_gpu.cu preconditioners/inverse/on_gpu.cu
    preconditioners/multigrid/on_gpu.cu survey/on_gpu.cu)
  target_link_libraries(warpsolve PRIVATE warpsolve_cuda)
endif()
add_subdirectory(engines)
add_subdirectory(verify)
add_subdirectory(cones)
if(WARPSOLVE_HAS_MPI)
  add_subdirectory(mpi)
endif()
add_subdirectory(assembly)
