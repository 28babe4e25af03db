set(WARPSOLVE_BENCH_EIGEN_ARCH native CACHE STRING
    "The -march of the Eigen baseline alone, for example x86-64-v4 for a benchmark that runs on another machine")

find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(STATUS "warpsolve-bench-cpu is left out: its Eigen baseline needs OpenMP")
  return()
endif()

add_executable(warpsolve-bench-cpu comparison.cpp main.cpp report.cpp eigen_loop.cpp)
warpsolve_configure(warpsolve-bench-cpu)
target_link_libraries(warpsolve-bench-cpu PRIVATE
  warpsolve warpsolve_workloads CLI11::CLI11 Eigen3::Eigen nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX)
set_source_files_properties(eigen_loop.cpp PROPERTIES COMPILE_OPTIONS
  "-O3;-DNDEBUG;-march=${WARPSOLVE_BENCH_EIGEN_ARCH};-fcx-limited-range")
set_source_files_properties(main.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
