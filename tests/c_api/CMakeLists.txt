warpsolve_add_test(c_api_test SOURCES c_api_test.cpp LIBRARIES warpsolve_c)
