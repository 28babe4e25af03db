#include "kernels/core/thread_pool.hpp"

#include <gtest/gtest.h>

#include <latch>
#include <stdexcept>
#include <string>

namespace warpsolve::detail {
namespace {

TEST(ThreadPool, RunsEachTaskOnceInEveryRun) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int run = 0; run < 2000; ++run) {
      std::vector<int> calls(run % 11);
      pool.run(run % 11, [&](int k) { ++calls[k]; });
      ASSERT_EQ(calls, std::vector<int>(run % 11, 1));
    }
  }
}

TEST(ThreadPool, DefaultsToTheAvailableCores) { EXPECT_EQ(ThreadPool(0).threads(), available_cores()); }

TEST(ThreadPool, RunsALoneTaskOnTheCaller) {
  ThreadPool pool(4);
  std::thread::id runner;
  pool.run(1, [&](int) { runner = std::this_thread::get_id(); });
  EXPECT_EQ(runner, std::this_thread::get_id());
}

TEST(ThreadPool, WakesEverySleepingThread) {
  ThreadPool pool(4);
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  std::latch together(4);
  pool.run(4, [&](int) { together.arrive_and_wait(); });
  EXPECT_TRUE(together.try_wait());
}

TEST(ThreadPool, LetsOthersFinishTheShareOfAStalledThread) {
  ThreadPool pool(2);
  std::latch the_rest(9);
  pool.run(10, [&](int k) { k == 0 ? the_rest.wait() : the_rest.count_down(); });
  EXPECT_TRUE(the_rest.try_wait());
}

TEST(ThreadPool, RethrowsTheLowestTasksExceptionAndCarriesOn) {
  ThreadPool pool(3);
  try {
    pool.run(20, [](int k) {
      if (k % 7 == 5) throw std::runtime_error(std::to_string(k));
    });
    ADD_FAILURE() << "nothing was thrown";
  } catch (const std::runtime_error& error) {
    EXPECT_STREQ(error.what(), "5");
  }
  std::atomic<int> calls = 0;
  pool.run(20, [&](int) { ++calls; });
  EXPECT_EQ(calls, 20);
}

}  // namespace
}  // namespace warpsolve::detail
