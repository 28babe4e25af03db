target_sources(warpsolve-bench PRIVATE command.cpp contests.cpp kernels.cu rivals.cpp)
# The work that is timed is on the GPU or in the library, and these compile much faster so.
set_source_files_properties(command.cpp contests.cpp TARGET_DIRECTORY warpsolve-bench PROPERTIES COMPILE_OPTIONS -O0)
