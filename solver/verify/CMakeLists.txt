# Linked against neither the methods nor the executors, so it cannot borrow their arithmetic.
add_library(warpsolve_verify STATIC
  column_options.cpp dense_factors.cpp direct.cpp optimality.cpp penalties.cpp problem.cpp proximal.cpp
  reference_matrix.cpp replay.cpp replay_by_subsets.cpp summary.cpp verify.cpp)
warpsolve_configure(warpsolve_verify)
target_include_directories(warpsolve_verify PRIVATE ../include)
target_link_libraries(warpsolve_verify PRIVATE warpsolve_core Eigen3::Eigen)
# -O3 buys Eigen nothing here but compile time.
target_compile_options(warpsolve_verify PRIVATE $<$<CONFIG:Release>:-O2>)
target_link_libraries(warpsolve PRIVATE warpsolve_verify)
