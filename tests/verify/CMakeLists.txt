warpsolve_add_test(verify_test SOURCES verify_test.cpp LIBRARIES warpsolve)
