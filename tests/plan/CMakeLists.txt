warpsolve_add_test(plan_test SOURCES plan_test.cpp shapes_test.cpp sharing_test.cpp LIBRARIES warpsolve_plan)
