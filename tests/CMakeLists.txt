find_package(GTest REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
include(GoogleTest)

function(warpsolve_configure_test target)
  warpsolve_configure(${target})
  # Tests spend longer compiling than running.
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  target_compile_definitions(${target} PRIVATE WARPSOLVE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endfunction()

function(warpsolve_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  warpsolve_configure_test(${name})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock GTest::gtest_main)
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
warpsolve_configure_test(warpsolve_test_support)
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
  if(WARPSOLVE_BUILD_PYTHON)
    add_subdirectory(python)
  endif()
  if(WARPSOLVE_HAS_CUDA)
    add_subdirectory(gpu)
  endif()
endif()
