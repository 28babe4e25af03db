target_sources(warpsolve-bench PRIVATE cases.cpp command.cpp measure.cpp thread_per_cone.cu)
# The work that is timed is the library's, and these compile much faster so.
set_source_files_properties(command.cpp TARGET_DIRECTORY warpsolve-bench PROPERTIES COMPILE_OPTIONS -O0)
set_source_files_properties(cases.cpp measure.cpp TARGET_DIRECTORY warpsolve-bench PROPERTIES COMPILE_OPTIONS -O1)
