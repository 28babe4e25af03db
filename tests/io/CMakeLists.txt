find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)

warpsolve_add_test(io_test
  SOURCES binary_test.cpp corpus_test.cpp reading_test.cpp table_test.cpp writing_test.cpp
  LIBRARIES warpsolve_io nlohmann_json::nlohmann_json ZLIB::ZLIB)

# Built on request; docs/files.md has the commands.
if(WARPSOLVE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzz_reader EXCLUDE_FROM_ALL fuzz_reader.cpp)
  warpsolve_configure(fuzz_reader)
  target_link_libraries(fuzz_reader PRIVATE warpsolve_io)
  target_link_options(fuzz_reader PRIVATE -fsanitize=fuzzer LINKER:--wrap=crc32_z)
endif()
