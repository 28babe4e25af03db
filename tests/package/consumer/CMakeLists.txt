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

foreach(source readme.cpp cone_least_squares.cpp fit_line.c)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE warpsolve::warpsolve)
endforeach()

if(TARGET warpsolve::mpi)
  add_executable(mpi_rows mpi_rows.cpp)
  target_link_libraries(mpi_rows PRIVATE warpsolve::mpi)
endif()
