// One process runs many GPU tests, since starting CUDA takes longer than most of them.
#include <gtest/gtest.h>

#include <iostream>
#include <warpsolve/devices.hpp>

int main(int argc, char** argv) {
  ::testing::InitGoogleTest(&argc, argv);
  const warpsolve::Devices devices = warpsolve::find_devices();
  if (devices.gpus.empty() && !GTEST_FLAG_GET(list_tests)) {
    constexpr int skipped = 77;
    std::cout << "skipped: " << devices.why_no_gpu << '\n';
    return skipped;
  }
  return RUN_ALL_TESTS();
}
