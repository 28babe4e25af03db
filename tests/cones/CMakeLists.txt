add_library(cones_oracle STATIC oracle.cpp samples.cpp)
warpsolve_configure_test(cones_oracle)
target_link_libraries(cones_oracle PUBLIC warpsolve)

# The work is in the library and the oracle.
add_library(cones_suite OBJECT accuracy.cpp blocks.cpp identities.cpp pitfalls.cpp)
warpsolve_configure_test(cones_suite UNOPTIMISED)
target_link_libraries(cones_suite PUBLIC cones_oracle GTest::gtest)

warpsolve_add_test(cones_test UNOPTIMISED
  SOURCES mismatches.cpp on_cpu.cpp plan_test.cpp LIBRARIES cones_suite warpsolve_cones)
if(WARPSOLVE_BUILD_APPS)
  target_sources(cones_test PRIVATE example_test.cpp)
  target_compile_definitions(cones_test PRIVATE WARPSOLVE_CONE_EXAMPLE="$<TARGET_FILE:cone_least_squares>")
  add_dependencies(cones_test cone_least_squares)
endif()

warpsolve_refuses(FLOAT_POINT "error[^\n]*differs from the solver's")
warpsolve_refuses(FLOAT_GRADIENT "error[^\n]*differs from the solver's")
warpsolve_refuses(CONST_GRADIENT "error[^\n]*output operand must not be const")
warpsolve_refuses(COMPLEX_CONES "error[^\n]*cones hold float or double")

if(WARPSOLVE_HAS_CUDA)
  add_executable(cones_gpu_test on_gpu.cpp ../gpu/main.cpp)
  warpsolve_configure_test(cones_gpu_test UNOPTIMISED)
  target_link_libraries(cones_gpu_test PRIVATE cones_suite CUDA::cudart_static)
  add_test(NAME Gpu.Cones COMMAND cones_gpu_test --gtest_brief)
  set_tests_properties(Gpu.Cones PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK gpu)
endif()
