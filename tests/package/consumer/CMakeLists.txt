# A user's project, which consume.sh copies out of the checkout and gives its sources.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES C CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(warpsolve GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(warpsolve)
else()
  find_package(warpsolve 0.1 REQUIRED OPTIONAL_COMPONENTS mpi)
endif()

# Every example, so that none comes to need a header that is not installed.
file(GLOB sources RELATIVE ${PROJECT_SOURCE_DIR} *.c *.cpp)
list(REMOVE_ITEM sources mpi_rows.cpp)
if(CMAKE_CUDA_COMPILER AND NOT REPOSITORY)
  set(CMAKE_CUDA_ARCHITECTURES 75-virtual)
  # CMake up to 3.25.1 does not know that nvcc has C++20.
  string(APPEND CMAKE_CUDA_FLAGS " -std=c++20 --extended-lambda")
  enable_language(CUDA)
  file(GLOB cuda_sources RELATIVE ${PROJECT_SOURCE_DIR} *.cu)
endif()
foreach(source IN LISTS sources cuda_sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE warpsolve::warpsolve)
endforeach()

if(TARGET warpsolve::mpi)
  add_executable(mpi_rows mpi_rows.cpp)
  target_link_libraries(mpi_rows PRIVATE warpsolve::mpi)
endif()
