find_package(ZLIB REQUIRED)

add_library(warpsolve_io STATIC
  arrange.cpp compress.cpp entries.cpp file_header.cpp file_reader.cpp file_writer.cpp input_file.cpp line_source.cpp
  market_header.cpp market_part.cpp npy_array.cpp npy_header.cpp npz_file.cpp numpy_writer.cpp output_file.cpp file_content.cpp
  recognise.cpp table.cpp table_cells.cpp table_layout.cpp text_cursor.cpp text_writer.cpp zip_reader.cpp zip_writer.cpp)
warpsolve_configure(warpsolve_io)
target_include_directories(warpsolve_io PUBLIC include)
target_link_libraries(warpsolve_io PUBLIC warpsolve_core PRIVATE ZLIB::ZLIB)
