warpsolve_add_test(solver_test EIGEN
  SOURCES error_estimate_test.cpp operators_test.cpp pace_test.cpp projected_test.cpp solver_test.cpp sparse_product_test.cpp strategy_test.cpp
  LIBRARIES warpsolve_test_support warpsolve_cpu)
add_test(NAME Includes.PointOneWay COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -P ${CMAKE_CURRENT_SOURCE_DIR}/includes_test.cmake)

set(names_both "complex<float>.*float.*error[^\n]*differs from the solver's|error[^\n]*differs from the solver's.*complex<float>, float")
warpsolve_refuses(REAL_RHS "${names_both}")
warpsolve_refuses(REAL_DEVICE_RHS "${names_both}")
warpsolve_refuses(REAL_MATRIX "${names_both}")
warpsolve_refuses(REAL_VERIFIED_RHS "${names_both}")
warpsolve_refuses(REAL_COLUMNS "${names_both}")
warpsolve_refuses(REAL_NEW_VALUES "${names_both}")
warpsolve_refuses(COMPLEX_WEIGHTS "error[^\n]*weights and bounds are float or double")
warpsolve_refuses(CONST_SOLUTION "error[^\n]*output operand must not be const")
warpsolve_refuses(RAW_POINTER "error[^\n]*Wrap a pointer to GPU memory")
warpsolve_refuses(MIXED_MEMORY "error[^\n]*all on the host or all on the device")
# With no case chosen it compiles, so each refusal is that case's doing.
add_library(mismatches OBJECT mismatches.cpp)
warpsolve_configure_test(mismatches)
target_link_libraries(mismatches PRIVATE warpsolve)
