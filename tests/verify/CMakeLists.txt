warpsolve_add_test(verify_test SOURCES imaging_test.cpp random_test.cpp terms_test.cpp verify_test.cpp LIBRARIES warpsolve)
