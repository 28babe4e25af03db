find_package(nlohmann_json REQUIRED)

add_library(warpsolve_conformance OBJECT
  many.cpp methods.cpp minimal_residual.cpp multigrid.cpp multigrid_by_default.cpp
  factors.cpp least_squares_by_default.cpp saddles_and_waves.cpp
  pitfalls.cpp preconditioners.cpp published.cpp scales.cpp shapes.cpp
  images.cpp image_methods.cpp image_terms.cpp silent.cpp statuses.cpp terms.cpp
  ../differential/cases.cpp ../differential/differential.cpp ../differential/extended.cpp)
warpsolve_configure_test(warpsolve_conformance EIGEN)
target_link_libraries(warpsolve_conformance PUBLIC warpsolve_test_support warpsolve_workloads nlohmann_json::nlohmann_json)

# Registered in a few groups, not one by one, so that the oracles' answers are computed once.
add_executable(test_conformance on_cpu.cpp)
warpsolve_configure_test(test_conformance EIGEN)
target_link_libraries(test_conformance PRIVATE warpsolve_conformance warpsolve_cpu)
set(conformance */Conformance.*)
if(WARPSOLVE_SANITIZE)
  # The whole would take ten minutes, and tests/cpu gives each layout the other scalars.
  set(conformance */Conformance.*/cpu_*:*/Conformance.*_complex64)
  set(too_slow -*.LargeShapes*/dense_*:*.TheAutomaticStep*/dense_*:*.IllConditioned*:*.WideMatches*:*.LsqrKeeps*)
endif()
add_test(NAME Cpu.Conformance COMMAND test_conformance --gtest_brief --gtest_filter=${conformance}${too_slow})
add_test(NAME Cpu.Amg COMMAND test_conformance --gtest_brief --gtest_filter=*/Amg.*)
add_test(NAME Cpu.Imaging COMMAND test_conformance --gtest_brief --gtest_filter=*/Imaging.*)
add_test(NAME Cpu.Inverses COMMAND test_conformance --gtest_brief --gtest_filter=*/Inverses.*)
add_test(NAME Cpu.Differential COMMAND test_conformance --gtest_brief --gtest_filter=*/Differential.*)
add_test(NAME Cpu.Published COMMAND test_conformance --gtest_brief --gtest_filter=*/Published*${too_slow})
set_tests_properties(Cpu.Published PROPERTIES SKIP_RETURN_CODE 77)
