cmake_minimum_required(VERSION 3.22)
project(warpsolve VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Sparse iterative solving on GPUs and CPUs")

set(WARPSOLVE_CUDA AUTO CACHE STRING "Build the GPU back ends: ON, OFF, or AUTO for wherever nvcc is found")
set(WARPSOLVE_CUDA_ARCHITECTURES "" CACHE STRING "Narrow the GPU build for development, for example to 90")
set(WARPSOLVE_SANITIZE "" CACHE STRING "Sanitizers for host code, for example address,undefined")
option(WARPSOLVE_BUILD_APPS "Build the command line and the benchmark" ${PROJECT_IS_TOP_LEVEL})
option(WARPSOLVE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WARPSOLVE_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/cuda.cmake)
include(cmake/compiler.cmake)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(kernels)
add_subdirectory(io)
add_subdirectory(solver)
if(WARPSOLVE_BUILD_APPS)
  add_subdirectory(apps)
endif()
if(WARPSOLVE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
