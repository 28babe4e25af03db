find_package(ZLIB REQUIRED)

add_library(warpsolve_io STATIC
  arrange.cpp entries.cpp file_header.cpp file_reader.cpp file_writer.cpp line_source.cpp output_file.cpp
  text_cursor.cpp)
warpsolve_configure(warpsolve_io)
target_include_directories(warpsolve_io PUBLIC include)
target_link_libraries(warpsolve_io PUBLIC warpsolve_core PRIVATE ZLIB::ZLIB)
