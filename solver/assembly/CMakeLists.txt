target_sources(warpsolve PRIVATE assembler.cpp checks.cpp)
# It only checks and forwards, for many types, and compiles much faster so.
set_source_files_properties(assembler.cpp TARGET_DIRECTORY warpsolve PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(warpsolve PRIVATE warpsolve_assembly)
