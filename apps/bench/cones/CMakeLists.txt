target_sources(warpsolve-bench PRIVATE cases.cpp command.cpp measure.cpp thread_per_cone.cu)
