find_package(GTest REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
include(GoogleTest)

# Tests spend longer compiling than running, so each kind has flags and precompiled headers of its own.
# UndefinedBehaviorSanitizer slows the compiling of Eigen most, so it checks only the library under the tests that use
# Eigen. AddressSanitizer must cover both, since Eigen changes its allocator under it.
set(PLAIN_flags -O1)
set(UNOPTIMISED_flags -O0)
set(EIGEN_flags -O1 -fno-sanitize=undefined)

function(warpsolve_set_test_flags target kind)
  warpsolve_configure(${target})
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${${kind}_flags}>")
  target_compile_definitions(${target} PRIVATE WARPSOLVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(${target} PRIVATE GTest::gmock)
  # Libraries and programs would otherwise differ in a flag, and could not share the headers.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
endfunction()

foreach(kind PLAIN UNOPTIMISED EIGEN)
  add_library(test_headers_${kind} OBJECT ${empty_source})
  warpsolve_set_test_flags(test_headers_${kind} ${kind})
  target_precompile_headers(test_headers_${kind} PRIVATE <gmock/gmock.h> <random> ${standard_headers})
endforeach()
target_precompile_headers(test_headers_EIGEN PRIVATE <Eigen/SparseCore>)
target_link_libraries(test_headers_EIGEN PRIVATE Eigen3::Eigen)

# The target's kind may follow it, and is PLAIN otherwise.
function(warpsolve_configure_test target)
  set(kind PLAIN)
  if(ARGN)
    set(kind ${ARGN})
  endif()
  warpsolve_set_test_flags(${target} ${kind})
  target_precompile_headers(${target} REUSE_FROM test_headers_${kind})
endfunction()

function(warpsolve_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  warpsolve_configure_test(${name} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gtest_main)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
endfunction()

# That case of the calling folder's mismatches.cpp must stop the compiler with a message that matches.
function(warpsolve_refuses case message)
  add_test(NAME DoesNotCompile.${case}
           COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -DCASE_${case}
                   -I${PROJECT_SOURCE_DIR}/kernels/core/include -I${PROJECT_SOURCE_DIR}/solver/include
                   ${CMAKE_CURRENT_SOURCE_DIR}/mismatches.cpp)
  set_tests_properties(DoesNotCompile.${case} PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

add_library(warpsolve_test_support STATIC support/oracle.cpp support/subject.cpp)
warpsolve_configure_test(warpsolve_test_support EIGEN)
target_link_libraries(warpsolve_test_support PUBLIC warpsolve Eigen3::Eigen GTest::gmock)

add_subdirectory(assembly)
add_subdirectory(c_api)
add_subdirectory(cones)
add_subdirectory(cpu)
add_subdirectory(io)
add_subdirectory(plan)
add_subdirectory(solver)
add_subdirectory(verify)
if(WARPSOLVE_BUILD_APPS)
  add_subdirectory(cli)
  add_subdirectory(conformance)
  add_subdirectory(package)
  add_subdirectory(service)
  add_subdirectory(workloads)
  if(WARPSOLVE_HAS_MPI)
    add_subdirectory(mpi)
  endif()
  if(WARPSOLVE_BUILD_PYTHON)
    add_subdirectory(python)
  endif()
  if(WARPSOLVE_HAS_CUDA)
    add_subdirectory(gpu)
  endif()
  add_subdirectory(release)
endif()
