add_library(warpsolve_workloads STATIC build.cpp mixtures.cpp sets.cpp shapes.cpp traits.cpp)
warpsolve_configure(warpsolve_workloads)
# The counting pass must round as the filling pass does, and may drop the values that it ignores.
target_compile_options(warpsolve_workloads PRIVATE -O2 -ffp-contract=off -fno-math-errno)
target_link_libraries(warpsolve_workloads PUBLIC warpsolve_core)
